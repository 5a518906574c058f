"""The frozen schema of each release, from the generated tables."""

import importlib
import json
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

import pt2schema
from pt2kit.migrate.releases import EXECUTORCH_RELEASES, RELEASES, Release

if TYPE_CHECKING:
    from _pt2history_torch import Field, TypeDef

Schema = Mapping[str, "TypeDef"]
_JSON_TYPES: dict[str, type | tuple[type, ...]] = {
    "struct": dict,
    "union": dict,
    "dict": dict,
    "list": list,
    "str": str,
    "int": (int, float),
}


@cache
def schema_of(release: Release) -> Schema:
    """The tables are imported on first use: most reads need none."""
    tables = importlib.import_module(f"_pt2history_{release.family}")
    schema: Schema = tables.types(release.schema_version)
    return schema


@cache
def newest_field(type_name: str, name: str) -> "Field | None":
    """As the head has it, or else the newest ExecuTorch."""
    import _pt2history_torch

    head = _pt2history_torch.types(pt2schema.SCHEMA_VERSION)
    found = head.get(type_name) or schema_of(EXECUTORCH_RELEASES[-1]).get(type_name)
    return found.fields.get(name) if found else None


def first_release(type_name: str, has: Callable[["TypeDef"], bool]) -> Release | None:
    """The oldest release in which a type `has` something; torch's come first."""
    for release in RELEASES:
        found = schema_of(release).get(type_name) if release.writable else None
        if found and has(found):
            return release
    return None


def misfits(
    value: Any, kind: tuple[Any, ...], schema: Schema, path: str = "$"
) -> Iterator[str]:
    """Where a tree lacks the structure of a frozen schema. Numbers are not judged."""
    form = kind[0]
    definition = schema[kind[1]] if form == "ref" else None
    expected = _JSON_TYPES.get(definition.kind if definition else form)
    if form == "optional" and value is not None:
        yield from misfits(value, kind[1], schema, path)
    elif expected and not isinstance(value, expected):
        found = "null" if value is None else type(value).__name__
        yield f"{path}: expected {kind[1] if definition else form}, found {found}"
    elif form in ("list", "dict"):
        for key, item in enumerate(value) if form == "list" else value.items():
            yield from misfits(item, kind[1], schema, f"{path}[{json.dumps(key)}]")
    elif definition:
        for name, field in definition.fields.items():
            if name in value:
                yield from misfits(value[name], field.type, schema, f"{path}.{name}")
            elif definition.kind == "struct" and field.default is None:
                yield f"{path}.{name}: expected a value, found none"
