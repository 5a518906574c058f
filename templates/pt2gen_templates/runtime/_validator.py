"""The slow, table-driven check that runs when the generated code has met a mismatch.

It names the place and the cause. If there is none (a subclass of str, an unknown field
that may be dropped), it gives the data as plain JSON values in their usual form.
"""

import abc
import json
import math
from collections.abc import Callable, Mapping
from typing import Any

from ._errors import DecodeError, Path, describe, literal, path_text
from ._primitives import NONFINITE
from ._text import MAX_DEPTH, too_deep

Shape = Any
"""A primitive's name, a generated class, or ("list" | "dict" | "optional", Shape)."""

Field = tuple[str, str, Shape, str | None]
"""The name on the wire, the name in Python, the shape, and the default as JSON text."""

Tables = Mapping[type, tuple[str, tuple[Field, ...]]]
"""Each class's kind ("struct", "union" or "enum") and fields."""


def shape_text(shape: Shape) -> str:
    if isinstance(shape, tuple):
        key = "str, " if shape[0] == "dict" else ""
        return f"{shape[0].capitalize()}[{key}{shape_text(shape[1])}]"
    if isinstance(shape, type):
        return shape.__name__
    return "Tuple[()]" if shape == "unit" else str(shape)


class _Mismatch(Exception):
    """The value at hand is not of the shape at hand."""


class _Walk(abc.ABC):
    """What JSON values and objects have in common."""

    unit_type: type

    def __init__(self, tables: Tables) -> None:
        self.tables = tables

    def plain(self, value: Any, shape: Shape, path: Path = None, depth: int = 1) -> Any:
        declared = shape
        if isinstance(shape, tuple) and shape[0] == "optional":
            if value is None:
                return None
            shape = shape[1]
        try:
            if isinstance(shape, str) and shape != "unit":
                return self.scalar(value, shape)
            if isinstance(shape, type) and self.tables[shape][0] == "enum":
                return self.member(value, shape, path)
            if depth > MAX_DEPTH:
                raise too_deep(path_text(path))
            if isinstance(shape, type):
                record = (
                    self.struct if self.tables[shape][0] == "struct" else self.union
                )
                return record(value, shape, path, depth + 1)
            return self.collection(value, shape, path, depth + 1)
        except _Mismatch as mismatch:
            found = str(mismatch) or describe(value)
            raise DecodeError(path_text(path), shape_text(declared), found) from None

    def collection(self, value: Any, shape: Shape, path: Path, depth: int) -> Any:
        if shape == "unit":
            if not isinstance(value, self.unit_type) or value:
                raise _Mismatch
            return []
        wrapper, inner = shape
        if wrapper == "list" and isinstance(value, list):
            steps = enumerate(value)
            return [self.plain(x, inner, (path, i, False), depth) for i, x in steps]
        if wrapper == "dict" and isinstance(value, dict):
            items = _text_keys(value).items()
            return {k: self.plain(x, inner, (path, k, False), depth) for k, x in items}
        raise _Mismatch

    def scalar(self, value: Any, name: str) -> Any:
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
            return self.other_scalar(value, name)
        except UnicodeError:
            raise _Mismatch(f"{type(value).__name__} that is not UTF-8") from None
        except (ValueError, TypeError, OverflowError):
            raise _Mismatch from None

    @abc.abstractmethod
    def other_scalar(self, value: Any, name: str) -> Any: ...

    @abc.abstractmethod
    def member(self, value: Any, enum: Any, path: Path) -> int: ...

    @abc.abstractmethod
    def struct(self, value: Any, cls: type, path: Path, depth: int) -> Any: ...

    @abc.abstractmethod
    def union(self, value: Any, cls: type, path: Path, depth: int) -> Any: ...


class TreeWalk(_Walk):
    """Checks JSON values. With `on_unknown`, it reports and drops unknown fields."""

    unit_type = list

    def __init__(
        self, tables: Tables, on_unknown: Callable[[str], object] | None
    ) -> None:
        super().__init__(tables)
        self.on_unknown = on_unknown

    def other_scalar(self, value: Any, name: str) -> Any:
        if name == "bytes" and isinstance(value, str):
            return value.encode().decode()
        if name == "float" and isinstance(value, str) and value in NONFINITE:
            return value
        raise _Mismatch

    def member(self, value: Any, enum: Any, path: Path) -> int:
        number: int = self.scalar(value, "int")
        try:
            enum(number)
        except ValueError:
            expected = f"a number of enum {enum.__name__}"
            found = f"unknown number {literal(number)}"
            raise DecodeError(path_text(path), expected, found) from None
        return number

    def struct(self, value: Any, cls: type, path: Path, depth: int) -> Any:
        tree = self.known(value, cls, "field", path)
        out = {}
        for name, _, shape, default in self.tables[cls][1]:
            if name in tree:
                out[name] = self.plain(tree[name], shape, (path, name, True), depth)
            elif default is None:
                expected = f"field {literal(name)} of {cls.__name__}"
                raise DecodeError(path_text(path), expected, "it missing")
        return out

    def union(self, value: Any, cls: type, path: Path, depth: int) -> Any:
        tree = self.known(value, cls, "variant", path)
        if len(tree) != 1:
            names = ", ".join(map(literal, list(tree or value)[:4]))
            count = len(tree) or "only unknown ones"
            expected = f"exactly one variant of {cls.__name__}"
            raise DecodeError(
                path_text(path), expected, f"{count}: {names}" if value else "none"
            )
        name, _, shape, _ = next(
            field for field in self.tables[cls][1] if field[0] in tree
        )
        return {name: self.plain(tree[name], shape, (path, name, True), depth)}

    def known(self, value: Any, cls: type, part: str, path: Path) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise _Mismatch
        tree, names = _text_keys(value), {field[0] for field in self.tables[cls][1]}
        for name in [name for name in tree if name not in names]:
            if self.on_unknown is None:
                found = f"unknown {part} {literal(name)}"
                raise DecodeError(path_text(path), f"a {part} of {cls.__name__}", found)
            self.on_unknown(path_text((path, name, True)))
            del tree[name]
        return tree


class ObjectWalk(_Walk):
    """Checks objects that were built or changed by hand."""

    unit_type = tuple

    def other_scalar(self, value: Any, name: str) -> Any:
        if name == "bytes" and isinstance(value, bytes):
            return value.decode()
        raise _Mismatch

    def member(self, value: Any, enum: Any, path: Path) -> int:
        if not isinstance(value, enum):
            raise _Mismatch
        return int(value)

    def struct(self, value: Any, cls: type, path: Path, depth: int) -> Any:
        if not isinstance(value, cls):
            raise _Mismatch
        out = {}
        for name, attribute, shape, _ in self.tables[cls][1]:
            if not hasattr(value, attribute):
                raise _Mismatch(f"one with no {attribute}")
            item = getattr(value, attribute)
            out[name] = self.plain(item, shape, (path, name, True), depth)
        return out

    def union(self, value: Any, cls: type, path: Path, depth: int) -> Any:
        if not isinstance(value, cls):
            raise _Mismatch
        held = getattr(value, "type", None)
        for name, attribute, shape, _ in self.tables[cls][1]:
            if attribute == held and hasattr(value, attribute):
                item = getattr(value, attribute)
                return {name: self.plain(item, shape, (path, name, True), depth)}
        raise _Mismatch(f"one that holds no variant (its type is {describe(held)})")


def _text_keys(mapping: dict[Any, Any]) -> dict[str, Any]:
    for key in mapping:
        if not isinstance(key, str):
            raise _Mismatch(f"a key that is {describe(key)}")
    return {str.__str__(key): value for key, value in mapping.items()}
