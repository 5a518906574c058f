"""What `[tool.pt2gen]` of a project's pyproject.toml says."""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pt2gen.compat.rules import break_kinds
from pt2gen.diagnostics import Diagnostic, Refusal, did_you_mean, quoted
from pt2gen.emit.registry import EmitterName, name_problem
from pt2gen.files import read_file, shown

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

FILE_NAME = "pyproject.toml"

_SLASHES = "write paths with /, which works on Windows too"
_PATH_KEYS = ("schema", "history", "annotations", "out", "templates")
_OUTPUT_KEYS = dict.fromkeys(_PATH_KEYS, str) | {
    "emit": str,
    "only": list,
    "options": dict,
    "migrations": str,
    "version-field": (str, list),
    "fail-on": (str, list),
}
_TOP_KEYS = _OUTPUT_KEYS | {"outputs": list, "regen-command": str, "bump-command": str}


@dataclass(frozen=True)
class SchemaPaths:
    """A schema and its history. Without the first, the newest frozen one stands in."""

    schema: Path | None
    history: Path | None = None
    annotations: Path | None = None
    migrations: str | None = None  # the module of hand-written steps; turns gate 4 on
    version_fields: tuple[str, ...] = ()
    fail_on: tuple[str, ...] = ()
    # Of all its outputs, since each may add diff rules.
    emitters: tuple[EmitterName, ...] = field(default=(), compare=False)

    @property
    def origin(self) -> Path | None:
        return self.schema or self.history


@dataclass(frozen=True)
class Output:
    paths: SchemaPaths
    folder: Path
    emit: EmitterName
    only: tuple[str, ...] = ()
    options: Mapping[str, object] = field(default_factory=dict)
    templates: Path | None = None


@dataclass(frozen=True)
class Settings:
    schemas: tuple[SchemaPaths, ...] = ()  # the project's own schema first
    outputs: tuple[Output, ...] = ()
    regen_command: str = ""
    bump_command: str = ""
    templates: Path | None = None

    def paths_of(self, schema: Path | None) -> SchemaPaths | None:
        """That schema with the history named for it alone; for None, the project's own."""
        if schema is None:
            return next(iter(self.schemas), None)
        named = (
            x
            for x in self.schemas
            if x.schema and x.schema.resolve() == schema.resolve()
        )
        return next(named, SchemaPaths(schema))


def settings_for(schema: Path | None) -> Settings:
    """Those of the pyproject.toml nearest to a schema, or else to the current folder."""
    folder = (schema.parent if schema else Path()).resolve()
    path = next(
        (p for x in (folder, *folder.parents) if (p := x / FILE_NAME).is_file()), None
    )
    return read_settings(path) if path else Settings()


def projects_in(top: Path) -> Iterator[Path]:
    """The folders at or below `top` whose settings name an output."""
    for folder, folders, files in os.walk(top):
        if "pyvenv.cfg" in files:
            folders.clear()
        folders[:] = sorted(x for x in folders if x[0] != "." and x != "node_modules")
        try:
            if FILE_NAME in files and read_settings(Path(folder, FILE_NAME)).outputs:
                yield Path(folder)
        except Refusal:
            yield Path(
                folder
            )  # its turn reports the mistake, and the others get theirs


def read_settings(path: Path) -> Settings:
    data = read_file(path)
    # Another tool's mistakes are not ours to report.
    is_ours = "pt2gen" in data.decode(json.detect_encoding(data), "replace")
    return parse_settings(path, data) if is_ours else Settings()


def parse_settings(path: Path, data: bytes) -> Settings:
    try:
        tool = tomllib.loads(data.decode("utf-8-sig")).get("tool")
        table = tool.get("pt2gen") if isinstance(tool, dict) else None
        return Settings() if table is None else _settings(table, path.parent)
    except UnicodeDecodeError:
        raise Refusal(
            Diagnostic("the file is not UTF-8", shown(path), fix="save it as UTF-8")
        ) from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        fix = _SLASHES if "\\" in str(error) else ""
        raise Refusal(
            Diagnostic(f"not valid TOML: {error}", shown(path), fix=fix)
        ) from None
    except _BadSetting as error:
        message, fix = error.args
        raise Refusal(
            Diagnostic(f"[tool.pt2gen]: {message}", shown(path), fix=fix)
        ) from None


class _BadSetting(Exception):
    """Its arguments are the message and the fix."""


def _settings(table: Any, root: Path) -> Settings:
    _check_keys(table, _TOP_KEYS)
    main = _schema_paths({"schema": "schema.yaml"} | table, root)
    templates = root / table["templates"] if "templates" in table else None
    outputs = [_output(table, main, root, templates)] if "out" in table else []
    for entry in table.get("outputs", ()):
        _check_keys(entry, _OUTPUT_KEYS)
        paths = _schema_paths(entry, root)
        if paths.schema == main.schema or not (paths.schema or paths.history):
            paths = replace(
                main,
                history=paths.history or main.history,
                annotations=paths.annotations or main.annotations,
                migrations=paths.migrations or main.migrations,
                version_fields=paths.version_fields or main.version_fields,
                fail_on=paths.fail_on or main.fail_on,
            )
        outputs.append(_output(entry, paths, root, templates))
    if len({output.folder.resolve() for output in outputs}) < len(outputs):
        raise _BadSetting("two outputs have the same `out`", "give each its own folder")

    def with_emitters(paths: SchemaPaths) -> SchemaPaths:
        own = (x.emit for x in outputs if x.paths.origin == paths.origin)
        return replace(paths, emitters=tuple(dict.fromkeys(own)))

    outputs = [replace(x, paths=with_emitters(x.paths)) for x in outputs]
    schemas = tuple(dict.fromkeys([with_emitters(main), *(x.paths for x in outputs)]))
    regen, bump = table.get("regen-command", ""), table.get("bump-command", "")
    return Settings(schemas, tuple(outputs), regen, bump, templates)


def _schema_paths(table: dict[str, Any], root: Path) -> SchemaPaths:
    schema, history, annotations = (
        root / table[key] if key in table else None for key in _PATH_KEYS[:3]
    )
    module = table.get("migrations")
    if module is not None and (
        module.endswith(".py") or not all(map(str.isidentifier, module.split(".")))
    ):
        fix = "write it as it is imported, such as `shapes_migrations` or `app.steps`"
        raise _BadSetting(
            f"`migrations` must name a module, found {quoted(module)}", fix
        )
    fields, kinds = (_texts(table.get(x, [])) for x in ("version-field", "fail-on"))
    try:
        return SchemaPaths(
            schema, history, annotations, module, fields, break_kinds(kinds)
        )
    except ValueError as error:
        raise _BadSetting(f"`fail-on`: {error}", "") from None


def _texts(value: str | list[Any]) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(map(str, value))


def _output(
    table: dict[str, Any], paths: SchemaPaths, root: Path, templates: Path | None
) -> Output:
    if "out" not in table:
        raise _BadSetting("an entry of `outputs` has no `out`", "name its folder")
    emit = table.get("emit", "python")
    if problem := name_problem(emit):
        raise _BadSetting(problem.message, problem.fix)
    only = tuple(map(str, table.get("only", ())))
    return Output(
        paths,
        root / table["out"],
        EmitterName(emit, str(root)),
        only,
        table.get("options", {}),
        root / table["templates"] if "templates" in table else templates,
    )


def _check_keys(table: Any, allowed: dict[str, Any]) -> None:
    if not isinstance(table, dict):
        raise _BadSetting(f"expected a table, found {quoted(str(table))}", "")
    for key, value in table.items():
        if key not in allowed:
            fix = did_you_mean("out" if key == "output" else key, allowed)
            keys = f"the keys are {', '.join(allowed)}"
            raise _BadSetting(f"unknown key {quoted(key)}", fix or keys)
        if not isinstance(value, allowed[key]) or "\0" in value:
            kinds = {str: "text", list: "a list", dict: "a table"}
            kind = kinds.get(allowed[key], "text or a list")
            fix = "start each with [[tool.pt2gen.outputs]]" if key == "outputs" else ""
            raise _BadSetting(f"`{key}` must be {kind}", fix)
        if key in _PATH_KEYS and ("\\" in value or not value.isprintable()):
            raise _BadSetting(f"`{key}` holds a backslash", _SLASHES)
