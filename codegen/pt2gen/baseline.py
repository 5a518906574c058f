"""Read the schema to compare with, from a file or from git."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from pt2gen.diagnostics import Diagnostic, Refusal, quoted
from pt2gen.files import shown
from pt2gen.frontend import SchemaFile, Source, parse_schema, read_schema
from pt2gen.history import frozen_annotations
from pt2gen.settings import settings_for


def read_baseline(against: str, schema: Path) -> SchemaFile | None:
    """`against` is a file, a git ref, or `REF:PATH`. None if the ref predates the schema."""
    if Path(against).is_file():
        return read_schema(Path(against), _annotations_of(Path(against)))
    ref, _, path = against.partition(":")
    if not _is_ref(ref, schema):
        fix = "check the spelling; in a shallow clone, fetch the ref first"
        raise Refusal(
            Diagnostic(f"{quoted(against)} is neither a file nor a git ref", fix=fix)
        )
    name = against if path else f"{ref}:./{schema.resolve().name}"
    data = _git(schema, "cat-file", "blob", name)
    if data is None and path:
        raise Refusal(Diagnostic(f"{quoted(ref)} has no file {quoted(path)}"))
    if data is None:
        return None
    file = parse_schema(name.replace(":./", ":"), data)
    # A schema from another path is not the one that those annotations describe.
    return file if path else file.annotated(_annotations_in(ref, schema))


def _is_ref(ref: str, schema: Path) -> bool:
    if not ref or ref.startswith("-"):
        return False
    return _git(schema, "cat-file", "-e", f"{ref}^{{tree}}") is not None


def _annotations_of(schema: Path) -> Path | None:
    paths = settings_for(schema).paths_of(schema)
    return (paths and paths.annotations) or frozen_annotations(schema)


def _annotations_in(ref: str, schema: Path) -> Source | None:
    """The schema's annotations as a git ref has them, if it does."""
    if (path := _annotations_of(schema)) is None:
        return None
    name = Path(os.path.relpath(path.resolve(), schema.resolve().parent)).as_posix()
    data = _git(schema, "cat-file", "blob", f"{ref}:./{name}")
    return None if data is None else Source.decode(f"{ref}:{name}", data)


def read_side(name: str, schema: Path, frozen: Sequence[SchemaFile]) -> SchemaFile:
    """One side of a diff: what `read_baseline` takes, or a frozen version."""
    versions = {str(each.schema.version): each for each in frozen}
    is_version = re.fullmatch(r"\d+\.\d+", name) and not Path(name).exists()
    if frozen and is_version and name not in versions and not _is_ref(name, schema):
        fix = f"the history has {', '.join(versions)}"
        raise Refusal(Diagnostic(f"version {name} was never frozen", fix=fix))
    if found := versions.get(name) or read_baseline(name, schema):
        return found
    fix = f"name its path there as {name}:PATH"
    raise Refusal(Diagnostic(f"this file is not in {name}", shown(schema), fix=fix))


def _git(schema: Path, *arguments: str) -> bytes | None:
    import subprocess  # slow to import, and most runs name no ref

    try:
        done = subprocess.run(
            ["git", *arguments], cwd=schema.resolve().parent, capture_output=True
        )
    except OSError:
        return None
    return None if done.returncode else done.stdout
