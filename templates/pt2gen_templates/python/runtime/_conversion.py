"""One direction of the step between two neighbouring versions, on plain JSON values."""

import functools
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from ._errors import Path
from ._table_format import Shape, Tables, options_of
from ._validator import Validator

Function = Callable[[Any, Path], Any]
"""From a value whose insides are converted, and its path, to the target's value."""

_Fill = tuple[
    str, Any, bool
]  # a key, its default, and whether that is given as JSON text


class Leftover(NamedTuple):
    """A field that the target lacks."""

    owner: str  # the struct's name in the source
    key: str
    value: Any
    is_default: bool
    path: Path


class Counterparts(NamedTuple):
    """What the source's names are in the target, where that is not just the same."""

    types: Mapping[str, str]
    parts: Mapping[str, Mapping[Any, Any]]
    """By a type's name in the source: its renamed keys, or each enum value that lives on."""


class Conversion:
    """Renames, renumbers, fills in defaults, calls functions, and drops removed fields.

    It works in place, checks nothing, and enters only the types that need it.
    """

    def __init__(
        self,
        source: Tables,
        target: Tables,
        counterparts: Counterparts,
        functions: Mapping[str, Function],
        *,
        is_up: bool,
        drops: bool = True,
    ) -> None:
        """`functions` are by a type's name in the source.

        Without `drops`, the fields that the target lacks stay.
        """
        self.source, self.functions, self.is_up = source, functions, is_up
        self.types = {
            key: _Difference(
                entry,
                target.get(("ref", counterparts.types.get(key[1], key[1]))),
                counterparts.parts.get(key[1]),
                drops,
            )
            for key, entry in source.items()
        }
        held = {key: set(_held_by(entry)) for key, entry in source.items()}
        holders = defaultdict[Shape, set[Shape]](set)
        for key, inner in held.items():
            for each in inner:
                holders[each].add(key)
        called = [key for key in source if key[1] in functions]
        # A function sees every field, at any depth, even if the data left it out.
        self.filled = _closure(called, held)
        changed = [
            key
            for key, each in self.types.items()
            if each.has_work or (key in self.filled and each.defaults)
        ]
        self.entered = _closure([*changed, *called], holders)
        self.removed = {
            (("ref", counterparts.types.get(owner[1], owner[1])), key)
            for owner, each in self.types.items()
            for key in each.leftovers
        }
        self.enters = functools.cache(self._enters)
        self.work_on = functools.cache(self._work_on)

    def _enters(self, shape: Shape) -> bool:
        return not self.entered.isdisjoint(references(shape))

    def _work_on(self, struct: Shape) -> tuple[list[_Fill], dict[str, Shape]]:
        """The defaults to fill in, and the fields to enter."""
        type_, fills = self.types[struct], []
        entered = {key: x for key, x in type_.shapes.items() if self.enters(x)}
        for key, text in type_.defaults.items():
            if struct in self.filled or key in type_.changed_defaults or key in entered:
                usual = self._validator.check(json.loads(text), type_.shapes[key])
                is_mutable = isinstance(usual, (list, dict))
                fills.append(
                    (key, json.dumps(usual) if is_mutable else usual, is_mutable)
                )
        return fills, entered

    @functools.cached_property
    def _validator(self) -> Validator:
        return Validator(self.source)

    def run(
        self,
        tree: Any,
        shape: Shape,
        on_leftover: Callable[[Leftover], object] | None = None,
    ) -> Any:
        walk = _Walk(self)
        tree = walk.convert(tree, shape, None, 1) if self.enters(shape) else tree
        # Only now, so that a function may move a field out of an inner value.
        for holder, leftover in walk.leftovers:
            if holder.get(leftover.key, walk) is leftover.value:
                del holder[leftover.key]
                if on_leftover:
                    on_leftover(leftover)
        return tree


class _Difference:
    """Between a type's table in the source and in the target."""

    def __init__(
        self,
        source: tuple[Any, ...],
        target: tuple[Any, ...] | None,
        parts: Mapping[Any, Any] | None,
        drops: bool,
    ) -> None:
        self.kind, rows = source[:2]
        self.options = options_of(source)
        self.shapes = {name: shape for name, _, shape, _ in rows}
        self.defaults = {name: text for name, _, _, text in rows if text}
        self.successors = parts or {}
        self.extra = self.options.get("extra", (None, "json"))[1]
        self.leftovers: dict[str, Any] = {}  # each with its default, or else `...`
        self.changed_defaults: set[str] = set()
        self.target_has_extra = bool(target and "extra" in options_of(target))
        if target and self.kind == target[0] == "struct":
            theirs = {name: text for name, _, _, text in target[1]}
            for name, _, _, text in rows:
                if (key := self.successors.get(name, name)) not in theirs:
                    if drops:
                        self.leftovers[name] = json.loads(text) if text else ...
                elif text and text != theirs[key]:
                    self.changed_defaults.add(name)
        is_renamed = any(old != new for old, new in self.successors.items())
        self.has_work = bool(is_renamed or self.leftovers or self.changed_defaults)


class _Walk:
    def __init__(self, conversion: Conversion) -> None:
        self.conversion, self.enters = conversion, conversion.enters
        self.leftovers: list[tuple[dict[str, Any], Leftover]] = []

    @functools.cached_property
    def validator(self) -> Validator:
        return Validator(self.conversion.source)

    def convert(self, value: Any, shape: Shape, path: Path, depth: int) -> Any:
        if shape[0] == "optional":
            if value is None:
                return None
            shape = shape[1]
        wrapper, inner = shape
        if wrapper != "ref":
            for key in value if wrapper == "dict" else range(len(value)):
                item = inner[key] if wrapper == "tuple" else inner
                if wrapper != "tuple" or self.enters(item):
                    at = path, key, False
                    value[key] = self.convert(value[key], item, at, depth + 1)
            return value
        type_ = self.conversion.types[shape]
        if type_.kind == "struct":
            return self.struct(value, shape, path, depth)
        function = self.conversion.functions.get(inner)
        if type_.kind == "union":
            value = self.union(value, shape, path, depth)
            return function(value, path) if function else value
        if function and (result := function(value, path)) != value:
            return result
        return type_.successors.get(value, value)

    def struct(self, value: Any, owner: Shape, path: Path, depth: int) -> Any:
        conversion = self.conversion
        type_, (fills, entered) = conversion.types[owner], conversion.work_on(owner)
        for key, default, is_mutable in fills:
            if key not in value:
                value[key] = json.loads(default) if is_mutable else default
        at_default = []
        for key, default in type_.leftovers.items():
            if key in value:
                at_default.append((key, value[key] == default))
        if self.enters(type_.extra):
            entered = entered | {x: type_.extra for x in value if x not in type_.shapes}
        for key, shape in entered.items():
            if key in value:
                at = path, key, True
                value[key] = self.convert(value[key], shape, at, depth + 1)
        for old, new in type_.successors.items():
            if old in value and new not in value:
                value[new] = value.pop(old)
        # Going down, a new field may be what was a further key.
        keeps = type_.target_has_extra and not conversion.is_up
        leftovers = [
            Leftover(owner[1], key, value[key], is_default, (path, key, True))
            for key, is_default in at_default
            if is_default or not keeps
        ]
        if function := conversion.functions.get(owner[1]):
            value = function(value, path)
        if leftovers and isinstance(value, dict):
            self.leftovers += ((value, each) for each in leftovers)
        return value

    def union(self, value: Any, owner: Shape, path: Path, depth: int) -> Any:
        type_ = self.conversion.types[owner]
        tag, item = type_.options.get("tag"), value
        if "untagged" in type_.options:
            name = self.validator.chooser.choice(value, owner, path, depth + 1).name
        elif tag is not None:
            name = value.pop(tag)
        elif len(value) == 1:
            [(name, item)] = value.items()
            path, depth = (path, name, True), depth + 1
        else:
            return value
        if self.enters(shape := type_.shapes.get(name, "json")):
            item = self.convert(item, shape, path, depth)
        if "untagged" in type_.options:
            return item
        if tag is None:
            return {type_.successors.get(name, name): item}
        if isinstance(item, dict):
            item[tag] = type_.successors.get(name, name)
        return item


def references(shape: Shape) -> Iterator[Shape]:
    """The keys of the tables that a history's shape mentions."""
    if isinstance(shape, tuple) and shape[0] == "ref":
        yield shape
    elif isinstance(shape, tuple):
        for inner in shape[1] if shape[0] == "tuple" else shape[1:]:
            yield from references(inner)


def with_references(shape: Shape, replace: Callable[[Shape], Shape]) -> Shape:
    """The shape with each class or `("ref", name)` in it replaced."""
    if isinstance(shape, str):
        return shape
    if isinstance(shape, type) or shape[0] == "ref":
        return replace(shape)
    if shape[0] == "tuple":
        return "tuple", tuple(with_references(x, replace) for x in shape[1])
    return shape[0], with_references(shape[1], replace)


def _held_by(entry: tuple[Any, ...]) -> Iterator[Shape]:
    for _, _, shape, _ in entry[1]:
        yield from references(shape)
    yield from references(options_of(entry).get("extra", (None, None))[1])


def _closure(start: Iterable[Shape], edges: Mapping[Shape, set[Shape]]) -> set[Shape]:
    found = set(start)
    pending = list(found)
    while pending:
        fresh = edges[pending.pop()] - found
        found |= fresh
        pending += fresh
    return found
