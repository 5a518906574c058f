"""The files that start a new project."""

import re
from importlib import resources
from pathlib import Path

from pt2gen.diagnostics import Diagnostic, Refusal
from pt2gen.emit.python.package import emit
from pt2gen.emit.request import Request
from pt2gen.files import Edits, read_file, shown
from pt2gen.folder import compare_folder
from pt2gen.frontend import parse_schema
from pt2gen.history import LOCK
from pt2gen.settings import FILE_NAME, parse_settings

_SETTINGS = """\
[tool.pt2gen]
schema = "schema.yaml"
out = "{out}"
history = "schemas"
migrations = "{package}_migrations"
"""


def default_package(folder: Path) -> str:
    words = re.findall(r"[a-z][a-z0-9]*", folder.resolve().name.lower())
    return "_".join([*words, "schema"])


def _package_folder(project: Path, package: str) -> Path:
    """A subpackage goes where its parent is, which may be under `src`."""
    parts = package.split(".")
    is_under_src = len(parts) > 1 and (project / "src" / parts[0]).is_dir()
    return Path("src", *parts) if is_under_src else Path(*parts)


def starter_files(folder: Path, package: str) -> Edits:
    """A sample schema, its settings, an empty history and its package."""
    out = _package_folder(folder, package)
    schema_path, settings_path = folder / "schema.yaml", folder / FILE_NAME
    settings = read_file(settings_path) if settings_path.exists() else b""
    if parse_settings(settings_path, settings).schemas:
        message = "[tool.pt2gen] is there already, and init overwrites nothing"
        raise Refusal(Diagnostic(message, shown(settings_path)))
    if schema_path.exists():
        message = "a schema is there already, and init overwrites nothing"
        fix = f"run `pt2gen generate {shown(schema_path)} --out {shown(folder / out)} --restamp`"
        raise Refusal(Diagnostic(message, shown(schema_path), fix=fix))
    sample = resources.files("pt2gen_templates").joinpath("starter/schema.yaml")
    file = parse_schema(shown(schema_path), sample.read_bytes()).stamped()
    added = (
        "\n" * bool(settings)
        + "\n" * (settings[-1:] not in b"\n")
        + _SETTINGS.format(package=package, out=out.as_posix())
    )
    settings += added.replace("\n", "\r\n" if b"\r\n" in settings else "\n").encode()
    parse_settings(settings_path, settings)  # refuses a file that the table cannot join
    lock = folder / "schemas" / LOCK
    return {
        schema_path: file.source.encode(),
        settings_path: settings,
        **({} if lock.exists() else {lock: b""}),
        **compare_folder(folder / out, emit(Request(file.schema, out.name))).edits(),
    }
