"""Versions as callers give them, and as data states its own."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ._table_format import Shape, Tables, options_of

Version = tuple[int, int]

_DOTTED = re.compile(r"([0-9]{1,9})\.([0-9]{1,9})")


def dotted(version: Sequence[int]) -> str:
    return ".".join(map(str, version))


def numbers_of(stated: Any) -> tuple[int, ...]:
    """Of "1.2", [1, 2], a major and a minor by name, or a major alone. Else nothing."""
    if isinstance(stated, str):
        match = _DOTTED.fullmatch(stated)
        return (int(match[1]), int(match[2])) if match else ()
    if isinstance(stated, (list, tuple)):
        numbers = tuple(stated) if len(stated) == 2 else ()
    elif isinstance(stated, Mapping):
        numbers = stated.get("major"), stated.get("minor")
    elif hasattr(stated, "major"):
        numbers = stated.major, getattr(stated, "minor", None)
    else:
        numbers = (stated,)
    return numbers if all(type(x) is int and 0 <= x < 10**9 for x in numbers) else ()


def version_row(
    tree: Any, shape: Shape, tables: Tables, keys: Sequence[str]
) -> tuple[Any, ...] | None:
    """That of the field with one of `keys`, in a struct or a tagged union's variant."""
    if shape not in tables or not isinstance(tree, dict):
        return None
    kind, rows = tables[shape][:2]
    if kind == "struct":
        return next((row for row in rows if row[0] in keys), None)
    tag = options_of(tables[shape]).get("tag")
    held = next((row[2] for row in rows if tag in tree and row[0] == tree[tag]), None)
    return held and version_row(tree, held, tables, keys)


def inside(shape: Shape) -> Shape | None:
    """What a list, a dict or an Optional holds."""
    is_wrapper = isinstance(shape, tuple) and shape[0] in ("list", "dict", "optional")
    return shape[1] if is_wrapper else None


def stamp(
    keys: Sequence[str],
    tree: Any,
    shape: Shape,
    tables: Tables,
    version: Version,
    stays: Callable[[tuple[int, ...]], bool] = lambda _: False,
) -> None:
    """Make a value, or each of a list or dict, state a version, unless its own `stays`."""
    if keys and (inner := inside(shape)):
        items = tree.values() if isinstance(tree, dict) else tree
        if shape[0] == "optional" or not isinstance(tree, (list, dict)):
            items = [tree]
        for item in items:
            stamp(keys, item, inner, tables, version, stays)
    row = version_row(tree, shape, tables, keys)
    if row is None or stays(numbers_of(tree.get(row[0]))):
        return
    key, _, held, _ = row
    if isinstance(held, tuple) and held[0] == "optional":
        held = held[1]
    if held in tables:
        others = tree[key] if isinstance(tree.get(key), dict) else {}
        tree[key] = others | {"major": version[0], "minor": version[1]}
    else:
        scalar = dotted(version) if held == "str" else version[0]
        tree[key] = scalar if isinstance(held, str) else [*version]
