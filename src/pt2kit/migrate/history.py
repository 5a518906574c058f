"""The frozen schema of each release, and where a program's JSON does not fit one."""

import importlib
import math
from collections.abc import Callable, Mapping
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING, Any

from pt2kit.migrate.releases import RELEASES, Feature, Release
from pt2schema import SCHEMA_VERSION, DecodeError
from pt2schema._errors import Path, path_text
from pt2schema._validator import Shape, Tables, Validator

if TYPE_CHECKING:
    from _pt2history_torch import TypeDef


def _history(release: Release | None) -> tuple[ModuleType, tuple[int, int]]:
    """Imported on first use: most reads need none. None is the current schema."""
    family = release.family if release else "torch"
    version = release.schema_version if release else SCHEMA_VERSION
    return importlib.import_module(f"_pt2history_{family}"), version


@cache
def tables_of(release: Release | None) -> Tables:
    history, version = _history(release)
    tables: Tables = history.tables(version)
    return tables


@cache
def schema_of(release: Release | None) -> Mapping[str, "TypeDef"]:
    history, version = _history(release)
    types: Mapping[str, TypeDef] = history.types(version)
    return types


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
    collector.check(tree, ("ref", "ExportedProgram"))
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
