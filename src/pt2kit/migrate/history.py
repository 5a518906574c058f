"""The frozen schema of each release, from the generated tables."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from pt2kit.migrate.releases import RELEASES, Release

if TYPE_CHECKING:
    from _pt2history_torch import TypeDef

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
    if release.family == "torch":
        import _pt2history_torch

        return _pt2history_torch.types(release.schema_version)
    import _pt2history_executorch

    return _pt2history_executorch.types(release.schema_version)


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
