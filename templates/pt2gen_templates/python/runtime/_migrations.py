"""Takes plain JSON values through the versions of a history, a step at a time."""

import contextlib
import functools
import importlib
import itertools
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ._conversion import (
    Conversion,
    Counterparts,
    Function,
    references,
    with_references,
)
from ._errors import DecodeError, Path, describe, literal, path_text
from ._stated import Version, dotted
from ._step_names import FUNCTION_NAME, function_name
from ._table_format import Shape, Tables, shape_text
from ._validator import Validator

HandWritten = Mapping[tuple[Version, str], Callable[[Any], Any]]
"""The functions of one direction, by the newer version and a type's name in it."""

Stamp = Callable[[Any, Shape, Tables, Version], None]
"""Makes a value state a version, if its type has a field for that."""


def functions_of(module: str, *, must_exist: bool) -> tuple[HandWritten, HandWritten]:
    """Those up and those down, found by their names."""
    try:
        names = vars(importlib.import_module(module))
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise  # the module is there, and something that it imports is not
        if must_exist:
            raise ModuleNotFoundError(
                f"{__package__} reads and writes other versions with the hand-written"
                f" steps of the module {module}, which is not installed;"
                " it must ship with the package",
                name=error.name,
            ) from None
        names = {}
    ups, downs = {}, {}
    for name, function in names.items():
        if match := FUNCTION_NAME.fullmatch(name):
            up, down, major, minor = match.groups()
            if up:
                ups[(int(major), int(minor)), up] = function
            else:
                downs[(int(major), int(minor)), down] = function
    return ups, downs


class _Leg(NamedTuple):
    """A step, with the shape of the whole value on each side."""

    older: Version
    newer: Version
    old_shape: Shape
    new_shape: Shape
    alias: str | None  # if the whole value is of an alias that changed


class _Output(Validator):
    """Drops a removed field that has outlived its step in a copy that a function made."""

    def __init__(self, tables: Tables, conversion: Conversion) -> None:
        super().__init__(tables)
        self.removed = conversion.removed

    def unknown_key(self, tree: Any, name: str, owner: Shape, path: Path) -> None:
        if (owner, name) not in self.removed:
            super().unknown_key(tree, name, owner, path)


class Migrations:
    """`history` is a module with `VERSIONS`, `PLANS` and `tables`.

    A shape that is passed in is one of its newest version. Trees are changed in place.
    """

    def __init__(
        self,
        history: Any,
        ups: HandWritten,
        downs: HandWritten,
        stamp: Stamp = lambda *_: None,
    ) -> None:
        self.versions: Sequence[Version] = history.VERSIONS
        self.plans, self.stamp = history.PLANS, stamp
        self.functions = {True: ups, False: downs}
        self.tables: Callable[[Version], Tables] = functools.cache(history.tables)
        self.conversion = functools.cache(self._conversion)
        self.legs = functools.cache(self._legs)

    def shape_in(self, version: Version, shape: Shape) -> Shape:
        legs = self.legs(version, shape)
        return legs[0].old_shape if legs else shape

    def checked(
        self,
        tree: Any,
        shape: Shape,
        version: Version,
        validator: Callable[[Tables], Validator],
    ) -> Any:
        """A copy of a version's values, in their usual form."""
        old_shape = self.shape_in(version, shape)
        with errors_in(f"in version {dotted(version)}"):
            return validator(self.tables(version)).check(tree, old_shape)

    def upgrade(self, tree: Any, shape: Shape, version: Version) -> Any:
        """A version's checked values as the newest has them."""
        for leg in self.legs(version, shape):
            tree = self._take(leg, tree, is_up=True)
        return tree

    def downgrade(self, tree: Any, shape: Shape, version: Version) -> Any:
        """The newest version's values as an older one has them, without what it lacks."""
        for leg in reversed(self.legs(version, shape)):
            tree = self._take(leg, tree, is_up=False)
        return tree

    def _take(self, leg: _Leg, tree: Any, *, is_up: bool) -> Any:
        shapes = leg.old_shape, leg.new_shape
        source, target = shapes if is_up else shapes[::-1]
        version = leg.newer if is_up else leg.older
        conversion = self.conversion(leg.newer, is_up)
        tree = conversion.run(tree, source)
        whole = None
        if leg.alias and source != ("ref", leg.alias):
            whole = self._function(leg.newer, leg.alias, is_up)
            tree = whole(tree, None) if whole else tree
        self.stamp(tree, target, self.tables(version), version)
        is_by_hand = bool(whole or conversion.functions)
        if is_up and not is_by_hand:
            return tree  # a derived step up gives what the newer version reads
        step = f", after the step {'to' if is_up else 'from'} {dotted(leg.newer)}"
        with errors_in(f"in version {dotted(version)}{step * is_by_hand}"):
            return _Output(self.tables(version), conversion).check(tree, target)

    def _legs(self, version: Version, shape: Shape) -> list[_Leg]:
        versions = self.versions[self.versions.index(version) :]
        legs = []
        for older, newer in reversed(list(itertools.pairwise(versions))):
            plan, tables = self.plans[newer], self.tables(older)
            alias = next((k for k, x in plan.aliases.items() if x[1] == shape), None)
            earlier = {("ref", new): ("ref", old) for old, new in plan.types.items()}
            before = _renamed(shape, earlier)
            before = plan.aliases[alias][0] if alias else before
            for key in references(before):
                if key not in tables:
                    found = f"{shape_text(key)}, which came with {dotted(newer)}"
                    expected = f"a type of version {dotted(version)}"
                    raise DecodeError("$", expected, found)
            legs.append(_Leg(older, newer, before, shape, alias))
            shape = before
        return legs[::-1]

    def _conversion(
        self, newer: Version, is_up: bool, by_hand: bool = True, drops: bool = True
    ) -> Conversion:
        """Between a version and the one before it. Without `by_hand`, only what is derived."""
        plan = self.plans[newer]
        old = self.tables(self.versions[self.versions.index(newer) - 1])
        source, target = (old, self.tables(newer))[:: 1 if is_up else -1]
        earlier = _inverse(plan.types)
        if is_up:
            parts = {earlier.get(name, name): x for name, x in plan.parts.items()}
        else:
            parts = {name: _inverse(x) for name, x in plan.parts.items()}
        functions = {}
        for _, name in source if by_hand else ():
            new_name = plan.types.get(name, name) if is_up else name
            if function := self._function(newer, new_name, is_up):
                functions[name] = function
        return Conversion(
            source,
            target,
            Counterparts(plan.types if is_up else earlier, parts),
            functions,
            is_up=is_up,
            drops=drops,
        )

    def _function(self, newer: Version, type_name: str, is_up: bool) -> Function | None:
        name = function_name(type_name, newer, is_up=is_up)
        if function := self.functions[is_up].get((newer, type_name)):
            return functools.partial(_call, function, name)
        plan = self.plans[newer]
        if not is_up or type_name not in plan.by_hand:
            return None
        is_enum = self.tables(newer).get(("ref", type_name), ("",))[0] == "enum"
        derived = tuple(plan.parts.get(type_name, ())) if is_enum else ()

        def refuse(value: Any, path: Path) -> Any:
            if value in derived:
                return value
            expected = f"a hand-written step to version {dotted(newer)}"
            found = f"no function {name}; `pt2gen migration` starts one"
            raise DecodeError(path_text(path), expected, found)

        return refuse


def _call(function: Callable[[Any], Any], name: str, value: Any, path: Path) -> Any:
    try:
        return function(value)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".removesuffix(": ")
        found = f"{describe(value)}, for which it raised {literal(cause, 200)}"
        raise DecodeError(path_text(path), f"what {name} takes", found) from error


def _renamed(shape: Shape, keys: Mapping[Shape, Shape]) -> Shape:
    return with_references(shape, lambda key: keys.get(key, key))


def _inverse(mapping: Mapping[Any, Any]) -> dict[Any, Any]:
    return {new: old for old, new in mapping.items()}


@contextlib.contextmanager
def errors_in(place: str) -> Iterator[None]:
    try:
        yield
    except DecodeError as error:
        expected = f"{error.expected} {place}"
        raise DecodeError(error.path, expected, error.found) from None


def require_same(wanted: Any, read: Any, version: Version, path: Path = None) -> None:
    """Raises DecodeError where a value would not come back from an older version."""
    if type(wanted) is type(read) is dict and wanted.keys() == read.keys():
        for key, item in wanted.items():
            require_same(item, read[key], version, (path, key, True))
    elif type(wanted) is type(read) is dict:
        key = next(k for k in wanted | read if (k in wanted) != (k in read))
        absent = "an absent field"
        texts = (_brief(x[key]) if key in x else absent for x in (wanted, read))
        raise _inexact((path, key, True), version, *texts)
    elif type(wanted) is type(read) is list and len(wanted) == len(read):
        for place, item in enumerate(wanted):
            require_same(item, read[place], version, (path, place, False))
    elif repr(wanted) != repr(read):  # in Python 1 equals True, and NaN nothing
        raise _inexact(path, version, _brief(wanted), _brief(read))


def _inexact(path: Path, version: Version, wanted: str, read: str) -> DecodeError:
    expected = f"a value that version {dotted(version)} can hold"
    found = f"{wanted}, which would come back as {read}"
    return DecodeError(path_text(path), expected, found)


def _brief(value: Any) -> str:
    text = json.dumps(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


class OmittingValidator(Validator):
    """Leaves out each field of a tree that has its default, outside untagged unions."""

    def __init__(self, tables: Tables) -> None:
        super().__init__(tables)
        self.in_full = Validator(tables)

    def struct(self, value: Any, owner: Shape, path: Path, depth: int) -> Any:
        out = super().struct(value, owner, path, depth)
        for name, _, shape, default in self.tables[owner][1]:
            if default and name in out:
                usual = self.in_full.check(json.loads(default), shape)
                if usual == value[name] and repr(usual) == repr(value[name]):
                    del out[name]
        return out

    def untagged(self, value: Any, owner: Shape, path: Path, depth: int) -> Any:
        return value
