"""The frozen schema of each release, and where a program's JSON does not fit one."""

import importlib
import math
from collections.abc import Callable, Mapping
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING, Any

from pt2kit.migrate.releases import RELEASES, Family, Feature, Release
from pt2schema import SCHEMA_VERSION, DecodeError
from pt2schema._errors import Path, path_text
from pt2schema._table_format import Shape, Tables
from pt2schema._validator import Validator

if TYPE_CHECKING:
    from pt2schema._history import TypeDef
    from pt2schema._migrations import Migrations

ROOT = "ref", "ExportedProgram"
# The generated history, and the module of hand-written steps that gate 4 checks.
_MODULES = {
    "torch": ("pt2schema._history", "pt2kit.migrate.steps"),
    "executorch": ("_pt2history_executorch", "pt2kit.migrate.steps.executorch"),
}


def history_of(family: Family) -> ModuleType:
    """Imported on first use: most reads need none."""
    return importlib.import_module(_MODULES[family][0])


@cache
def migrations_of(family: Family) -> "Migrations":
    from pt2schema._migrations import Migrations, functions_of

    steps = functions_of(_MODULES[family][1], must_exist=True)
    return Migrations(history_of(family), *steps)


def tables_of(release: Release | None) -> Tables:
    """None is the current schema."""
    migrations = migrations_of(release.family if release else "torch")
    return migrations.tables(release.schema_version if release else SCHEMA_VERSION)


@cache
def schema_of(release: Release | None) -> Mapping[str, "TypeDef"]:
    history = history_of(release.family if release else "torch")
    return dict(history.types(release.schema_version if release else SCHEMA_VERSION))


def first_release(type_name: str, has: Callable[["TypeDef"], bool]) -> Release | None:
    """The oldest release in which a type `has` something; torch's come first."""
    for release in RELEASES:
        found = schema_of(release).get(type_name) if release.writable else None
        if found and has(found):
            return release
    return None


def mismatches(
    tree: Any, release: Release | None, *, allows_unknown_fields: bool
) -> list[DecodeError]:
    """Every place where a program's JSON values break the schema of a release."""
    collector = _Collector(tables_of(release), allows_unknown_fields)
    if release and not release.has(Feature.STRICT_INTS):
        collector.checks["int"] = collector.loose_int
    collector.check(tree, ROOT)
    return collector.found


class _Collector(Validator):
    unknown_keys_first = False

    def __init__(self, tables: Tables, allows_unknown_fields: bool) -> None:
        super().__init__(tables)
        self.allows_unknown_fields = allows_unknown_fields
        self.found: list[DecodeError] = []

    def report(self, path: Path, expected: str, found: str) -> None:
        self.found.append(DecodeError(path_text(path), expected, found))

    def unknown_key(self, tree: Any, name: str, owner: Shape, path: Path) -> None:
        if not self.allows_unknown_fields or self.tables[owner][0] == "union":
            super().unknown_key(tree, name, owner, path)

    def loose_int(self, value: Any, shape: Shape, path: Path, depth: int) -> Any:
        """Early releases break their own schemas in this way."""
        if isinstance(value, bool) or value in (math.inf, -math.inf):
            return value
        return self.scalar(value, shape, path, depth)
