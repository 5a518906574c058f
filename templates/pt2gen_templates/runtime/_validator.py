"""The one walk that checks data against a schema's tables.

It runs after the generated code has met a mismatch, and names the place and the cause.
If there is none (a subclass of str, an unknown field that may be dropped), it gives the
data as plain JSON values in their usual form. It walks a history's tables as well.
"""

import functools
import json
import math
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from ._base import Record
from ._errors import DecodeError, Path, describe, literal, path_text
from ._primitives import NONFINITE
from ._text import MAX_DEPTH, too_deep

Shape = Any
"""A primitive's name, a key of the tables, or ("list" | "dict" | "optional", Shape)."""

Row = tuple[str, str, Shape, str | None]
"""The name on the wire, the name in Python, the shape, and the default as JSON text.

An enum's member has its number in place of a shape.
"""

Tables = Mapping[Any, tuple[str, tuple[Row, ...]]]
"""Each type's kind ("struct", "union" or "enum") and rows.

The key is its class or, in a history, which has no classes, ("ref", name).
"""

Check = Callable[[Any, Shape, Path, int], Any]
"""From a value, its shape, its path and its depth, to the value in its usual form."""

_SCALARS = "int", "float", "bool", "str", "bytes", "json"
_NESTING = list, dict, tuple, Record


def shape_text(shape: Shape) -> str:
    match shape:
        case type():
            return shape.__name__
        case ("ref", str(name)):
            return name
        case (wrapper, inner):
            key = "str, " if wrapper == "dict" else ""
            return f"{wrapper.capitalize()}[{key}{shape_text(inner)}]"
    return "Tuple[()]" if shape == "unit" else str(shape)


class _Mismatch(Exception):
    """The value at hand is not of the shape at hand."""


class Validator:
    """Checks JSON values, and raises DecodeError at the first mismatch.

    A subclass changes that through `report`, `unknown_key` and `unknown_number`, and
    treats a type or a primitive in its own way by replacing its entry of `checks`.
    """

    # A misspelled key explains a missing one, so it comes first if only one is told.
    unknown_keys_first: ClassVar[bool] = True
    unit_type: ClassVar[type] = list
    # A value of exactly this class is in its usual form, and needs no call.
    usual: ClassVar[Mapping[Shape, type]] = {"str": str, "bool": bool, "int": int}

    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        kinds = {"struct": self.struct, "union": self.union, "enum": self.member}
        self.checks: dict[Shape, Check] = {
            **dict.fromkeys(_SCALARS, self.scalar),
            **{"unit": self.unit, "list": self.items, "dict": self.entries},
            **{key: kinds[kind] for key, (kind, _) in tables.items()},
        }
        self.fields = functools.cache(self._fields)
        self.numbers = functools.cache(lambda enum: {x[2] for x in tables[enum][1]})

    def report(self, path: Path, expected: str, found: str) -> None:
        """If this returns, the walk goes on, and keeps the value as it is."""
        raise DecodeError(path_text(path), expected, found) from None

    def unknown_key(self, tree: Any, name: str, owner: Shape, path: Path) -> None:
        """For a field or variant that the tables lack. If this returns, it is dropped."""
        part = "field" if self.tables[owner][0] == "struct" else "variant"
        expected = f"a {part} of {shape_text(owner)}"
        self.report(path, expected, f"unknown {part} {literal(name)}")

    def unknown_number(self, number: int, enum: Shape, path: Path) -> None:
        """For a member that the tables lack. If this returns, the number is kept."""
        expected = f"a number of enum {shape_text(enum)}"
        self.report(path, expected, f"unknown number {literal(number)}")

    def check(self, value: Any, shape: Shape, path: Path = None, depth: int = 1) -> Any:
        declared = shape
        if (check := self.checks.get(shape)) is None:
            if shape[0] == "optional":
                if value is None:
                    return None
                shape = shape[1]
            check = self.checks.get(shape) or self.checks[shape[0]]
        if depth > MAX_DEPTH and shape != "json" and isinstance(value, _NESTING):
            raise too_deep(path_text(path))
        try:
            return check(value, shape, path, depth + 1)
        except _Mismatch as mismatch:
            self.report(path, shape_text(declared), str(mismatch) or describe(value))
            return value

    def scalar(self, value: Any, name: Shape, path: Path, depth: int) -> Any:
        is_int = isinstance(value, int) and not isinstance(value, bool)
        try:
            if name == "str" and isinstance(value, str):
                return str.__str__(value)
            if name == "bool" and isinstance(value, bool):
                return value
            if name == "int" and is_int:
                return int(int.__repr__(value))
            if name == "float" and (is_int or isinstance(value, float)):
                number = float(value)
                return number if math.isfinite(number) else json.dumps(number)
            if name == "json":
                return json.loads(json.dumps(value))
            return self.text_scalar(value, name)
        except UnicodeError:
            raise _Mismatch(f"{type(value).__name__} that is not UTF-8") from None
        except (ValueError, TypeError, OverflowError):
            raise _Mismatch from None

    def text_scalar(self, value: Any, name: str) -> Any:
        """What JSON holds in a string, although it is none."""
        if name == "bytes" and isinstance(value, str):
            return value.encode().decode()
        if name == "float" and isinstance(value, str) and value in NONFINITE:
            return value
        raise _Mismatch

    def unit(self, value: Any, shape: Shape, path: Path, depth: int) -> Any:
        if not isinstance(value, self.unit_type) or value:
            raise _Mismatch
        return []

    def items(self, value: Any, shape: Shape, path: Path, depth: int) -> Any:
        if not isinstance(value, list):
            raise _Mismatch
        inner, usual = shape[1], self.usual.get(shape[1])
        return [
            x if type(x) is usual else self.check(x, inner, (path, i, False), depth)
            for i, x in enumerate(value)
        ]

    def entries(self, value: Any, shape: Shape, path: Path, depth: int) -> Any:
        inner, usual = shape[1], self.usual.get(shape[1])
        return {
            k: x if type(x) is usual else self.check(x, inner, (path, k, False), depth)
            for k, x in _with_text_keys(value).items()
        }

    def member(self, value: Any, enum: Shape, path: Path, depth: int) -> Any:
        if type(value) is not int:
            value = self.scalar(value, "int", path, depth)
        if value not in self.numbers(enum):
            self.unknown_number(value, enum, path)
        return value

    def struct(self, value: Any, owner: Shape, path: Path, depth: int) -> Any:
        fields = self.fields(owner)
        if self.unknown_keys_first:
            value = self._known(value, owner, path)
        elif type(value) is not dict:
            value = _with_text_keys(value)
        out = {}
        for name, (shape, usual, is_required) in fields.items():
            if name in value:
                if type(item := value[name]) is not usual:
                    item = self.check(item, shape, (path, name, True), depth)
                out[name] = item
            elif is_required:
                expected = f"field {literal(name)} of {shape_text(owner)}"
                self.report(path, expected, "it missing")
        if len(out) < len(value):
            self._known(value, owner, path)
        return out

    def union(self, value: Any, owner: Shape, path: Path, depth: int) -> Any:
        fields, known = self.fields(owner), value
        if type(value) is not dict or not value.keys() <= fields.keys():
            known = self._known(value, owner, path)
        if len(known) > 1 or not value:
            self.not_one_variant(known, len(known), owner, path)
        out = {}
        for name, item in known.items():
            shape, usual, _ = fields[name]
            if type(item) is not usual:
                item = self.check(item, shape, (path, name, True), depth)
            out[name] = item
        return out

    def not_one_variant(
        self, tree: Any, count: int | str, union: Shape, path: Path
    ) -> None:
        names = ", ".join(map(literal, list(tree)[:4]))
        expected = f"exactly one variant of {shape_text(union)}"
        self.report(path, expected, f"{count}: {names}" if tree else "none")

    def _fields(self, owner: Shape) -> dict[str, tuple[Shape, type | None, bool]]:
        return {
            name: (shape, self.usual.get(shape), default is None)
            for name, _, shape, default in self.tables[owner][1]
        }

    def _known(self, value: Any, owner: Shape, path: Path) -> dict[str, Any]:
        tree, fields, known = _with_text_keys(value), self.fields(owner), {}
        for name, item in tree.items():
            if name in fields:
                known[name] = item
            else:
                self.unknown_key(tree, name, owner, path)
        return known


class DroppingValidator(Validator):
    """Drops each unknown field, after a call of `notify` with its path."""

    def __init__(self, tables: Tables, notify: Callable[[str], object]) -> None:
        super().__init__(tables)
        self.notify = notify

    def unknown_key(self, tree: Any, name: str, owner: Shape, path: Path) -> None:
        self.notify(path_text((path, name, True)))

    def union(self, value: Any, owner: Shape, path: Path, depth: int) -> Any:
        known = super().union(value, owner, path, depth)
        if not known:
            self.not_one_variant(value, "only unknown ones", owner, path)
        return known


class ObjectValidator(Validator):
    """Checks objects that were built or changed by hand."""

    unit_type = tuple
    usual: ClassVar = {"str": str, "bool": bool}  # an int may be too long to write

    def text_scalar(self, value: Any, name: str) -> Any:
        if name == "bytes" and isinstance(value, bytes):
            return value.decode()
        raise _Mismatch

    def member(self, value: Any, enum: Shape, path: Path, depth: int) -> Any:
        if not isinstance(value, enum):
            raise _Mismatch
        return int(value)

    def struct(self, value: Any, owner: Shape, path: Path, depth: int) -> Any:
        if not isinstance(value, owner):
            raise _Mismatch
        tree = {}
        for name, attribute, _, _ in self.tables[owner][1]:
            if not hasattr(value, attribute):
                raise _Mismatch(f"one with no {attribute}")
            tree[name] = getattr(value, attribute)
        return super().struct(tree, owner, path, depth)

    def union(self, value: Any, owner: Shape, path: Path, depth: int) -> Any:
        if not isinstance(value, owner):
            raise _Mismatch
        held = getattr(value, "type", None)
        for name, attribute, _, _ in self.tables[owner][1]:
            if attribute == held and hasattr(value, attribute):
                tree = {name: getattr(value, attribute)}
                return super().union(tree, owner, path, depth)
        raise _Mismatch(f"one that holds no variant (its type is {describe(held)})")


def _with_text_keys(value: Any) -> dict[str, Any]:
    if type(value) is dict and {str}.issuperset(map(type, value)):
        return value
    if not isinstance(value, dict):
        raise _Mismatch
    for key in value:
        if not isinstance(key, str):
            raise _Mismatch(f"a key that is {describe(key)}")
    return {str.__str__(key): item for key, item in value.items()}
