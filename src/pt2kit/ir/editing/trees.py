"""Add and remove the leaves of tree specs, and of the values that they describe."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pt2kit.errors import Error
from pt2kit.messages import quoted
from pt2kit.syntax.treespec import LEAF, TreeSpec

_SEQUENCES = "builtins.tuple", "builtins.list"
_DICTS = "builtins.dict", "collections.OrderedDict"
REMOVE: Any = object()


def flat_tuple(count: int) -> TreeSpec:
    return TreeSpec("builtins.tuple", "null", (LEAF,) * count)


def positional_call(count: int) -> TreeSpec:
    """The `in_spec` of a call with so many plain arguments."""
    keywords = TreeSpec("builtins.dict", "[]")
    return replace(flat_tuple(0), children=(flat_tuple(count), keywords))


def with_leaf(spec: TreeSpec, key: str | None) -> TreeSpec:
    """One more leaf at the end: of a dict under `key`, and else of a sequence.

    What is no sequence becomes the first of a pair.
    """
    if key is None:
        outer = (
            spec
            if spec.type in _SEQUENCES
            else replace(flat_tuple(0), children=(spec,))
        )
        return replace(outer, children=(*outer.children, LEAF))
    if spec.type not in _DICTS:
        raise Error(f"there is no dict to take the key {quoted(key)}")
    if key in (keys := spec.keys or []):
        raise Error(f"the key {quoted(key)} is taken")
    if not key.isidentifier():
        raise Error(f"the key {quoted(key)} is no identifier")
    return TreeSpec(spec.type, json.dumps([*keys, key]), (*spec.children, LEAF))


def route_to(spec: TreeSpec, position: int) -> list[int]:
    """The child to take at each level, to reach the leaf at a flat position."""
    route = []
    while not spec.is_leaf:
        for index, child in enumerate(spec.children):
            if position < (count := child.num_leaves):
                route.append(index)
                spec = child
                break
            position -= count
        else:
            raise Error("the tree spec has fewer leaves than the signature")
    return route


def without_leaf(spec: TreeSpec, route: list[int]) -> TreeSpec:
    if not route:
        return flat_tuple(0)
    index, children = route[0], list(spec.children)
    if len(route) > 1:
        children[index] = without_leaf(children[index], route[1:])
        return replace(spec, children=tuple(children))
    if spec.type not in (*_SEQUENCES, *_DICTS):
        raise Error(f"it is a field of {quoted(spec.type or '')}, which has to keep it")
    del children[index]
    keys = spec.keys
    context = json.dumps(keys[:index] + keys[index + 1 :]) if keys else spec.context
    return TreeSpec(spec.type, context, tuple(children))


def with_changed_leaf(
    value: Any, spec: TreeSpec, route: list[int], change: Callable[[Any], Any]
) -> Any:
    """A copy of nested containers with one leaf changed, or gone if it becomes `REMOVE`.

    Raises `LookupError` if the way leads through anything else, such as a pickled object.
    """
    if not route:
        return change(value)
    keys = spec.keys
    if not isinstance(value, dict if keys else list | tuple):
        raise LookupError
    items: Any = dict(value) if keys else list(value)
    key = keys[route[0]] if keys else route[0]
    items[key] = with_changed_leaf(
        items[key], spec.children[route[0]], route[1:], change
    )
    if items[key] is REMOVE:
        del items[key]
    return type(value)(items)
