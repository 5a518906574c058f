"""The one walk that checks data against a schema's tables.

It runs after the generated code has met a mismatch, and names the place and the cause.
If there is none (a subclass of str, an unknown field that may be dropped), it gives the
data as plain JSON values in their usual form. It walks a history's tables as well.
"""

import functools
import json
import math
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

from ._base import Record
from ._errors import DecodeError, Path, describe, literal, path_text
from ._primitives import NONFINITE, binary, whole_number
from ._table_format import Shape, Tables, options_of, shape_text
from ._text import MAX_DEPTH, too_deep

Check = Callable[[Any, Shape, Path, int], Any]
"""From a value, its shape, its path and its depth, to the value in its usual form."""

_SCALARS = "int", "float", "integer", "number", "bool", "str", "bytes", "base64"
_WHOLLY_UNKNOWN = 1000  # in unknown parts
_NESTING = list, dict, tuple, Record


class Mismatch(Exception):
    """The value at hand is not of the shape at hand."""


class Validator:
    """Checks JSON values, and raises DecodeError at the first mismatch.

    A subclass changes that through `report`, `unknown_key` and `unknown_number`, and
    treats a type or a primitive in its own way by replacing its entry of `checks`.
    """

    # A misspelled key explains a missing one, so it comes first if only one is told.
    unknown_keys_first: ClassVar[bool] = True
    # The unknown parts that pass. They let a variant of an untagged union still fit.
    tolerated: frozenset[str] = frozenset()
    unit_type: ClassVar[type] = list
    # A value of exactly this class is in its usual form, and needs no call.
    usual: ClassVar[Mapping[Shape, type]] = {"str": str, "bool": bool, "int": int}

    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self.checks: dict[Shape, Check] = {
            **dict.fromkeys(_SCALARS, self.scalar),
            **{"unit": self.unit, "list": self.items, "dict": self.entries},
            **{"tuple": self.fixed, "json": self.any_json},
            **{key: self._check_of(entry) for key, entry in tables.items()},
        }
        self.options = functools.cache(lambda key: options_of(tables[key]))
        self.fields = functools.cache(self._fields)
        self.numbers = functools.cache(lambda enum: {x[2] for x in tables[enum][1]})

    def _check_of(self, entry: tuple[Any, ...]) -> Check:
        if entry[0] != "union":
            return self.struct if entry[0] == "struct" else self.member
        if "tag" in options_of(entry):
            return self.tagged
        return self.untagged if "untagged" in options_of(entry) else self.union

    @functools.cached_property
    def chooser(self) -> "_Chooser":
        return _Chooser(self.tables, self.tolerated)

    def report(self, path: Path, expected: str, found: str) -> None:
        """If this returns, the walk goes on, and keeps the value as it is."""
        raise DecodeError(path_text(path), expected, found) from None

    def unknown_key(self, tree: Any, name: str, owner: Shape, path: Path) -> None:
        """For a field or variant that the tables lack. If this returns, it is dropped."""
        part = "field" if self.tables[owner][0] == "struct" else "variant"
        expected = f"a {part} of {shape_text(owner)}"
        self.report(path, expected, f"unknown {part} {literal(name)}")

    def unknown_number(self, number: Any, enum: Shape, path: Path) -> None:
        """For a member that the tables lack. If this returns, its value is kept."""
        noun = "value" if isinstance(number, str) else "number"
        expected = f"a {noun} of enum {shape_text(enum)}"
        self.report(path, expected, f"unknown {noun} {literal(number)}")

    def unknown_variant(
        self, name: str | None, item: Any, union: Shape, path: Path, depth: int
    ) -> Any:
        """For a tag that the tables lack or, with no name, a value that fits no variant."""
        if name is None:
            self.mismatch(path, union, describe(item))
            return item
        expected = f"a variant of {shape_text(union)}"
        at_tag = path, self.options(union)["tag"], True
        self.report(at_tag, expected, f"unknown variant {literal(name)}")
        return self.holding(union, name, item)

    def mismatch(self, path: Path, shape: Shape, found: str) -> None:
        """For a value of another kind than its shape."""
        expected = shape_text(shape)
        if shape in self.tables and "untagged" in self.options(shape):
            variants = dict.fromkeys(shape_text(x[2]) for x in self.tables[shape][1])
            expected += f" ({' or '.join(variants)})"
        self.report(path, expected, found)

    def check(self, value: Any, shape: Shape, path: Path = None, depth: int = 1) -> Any:
        declared = shape
        if (check := self.checks.get(shape)) is None:
            if shape[0] == "optional":
                if value is None:
                    return None
                shape = shape[1]
            check = self.checks.get(shape) or self.checks[shape[0]]
        if depth > MAX_DEPTH and isinstance(value, _NESTING):
            raise too_deep(path_text(path))
        try:
            return check(value, shape, path, depth + 1)
        except Mismatch as mismatch:
            self.mismatch(path, declared, str(mismatch) or describe(value))
            return value

    def scalar(self, value: Any, name: Shape, path: Path, depth: int) -> Any:
        is_int = isinstance(value, int) and not isinstance(value, bool)
        try:
            if name == "str" and isinstance(value, str):
                return str.__str__(value)
            if name == "bool" and isinstance(value, bool):
                return value
            if name in ("int", "integer", "number") and is_int:
                return int(int.__repr__(value))
            if name == "number" and isinstance(value, float):
                return float(value)
            if name == "integer" and isinstance(value, float):
                return whole_number(float(value))
            if name == "float" and (is_int or isinstance(value, float)):
                number = float(value)
                return number if math.isfinite(number) else json.dumps(number)
            return self.text_scalar(value, name)
        except UnicodeError:
            raise Mismatch(f"{type(value).__name__} that is not UTF-8") from None
        except (ValueError, TypeError, OverflowError):
            raise Mismatch from None

    def text_scalar(self, value: Any, name: str) -> Any:
        """What JSON holds in a string, although it is none."""
        if name == "bytes" and isinstance(value, str):
            return value.encode().decode()
        if name == "base64" and isinstance(value, str):
            binary(value)
            return str.__str__(value)
        if name == "float" and isinstance(value, str) and value in NONFINITE:
            return value
        raise Mismatch

    def any_json(self, value: Any, shape: Shape, path: Path, depth: int) -> Any:
        if isinstance(value, list):
            return self.items(value, ("list", shape), path, depth)
        if isinstance(value, dict):
            return self.entries(value, ("dict", shape), path, depth)
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, float):
            return float(value)
        return self.scalar(
            value, "int" if isinstance(value, int) else "str", path, depth
        )

    def fixed(self, value: Any, shape: Shape, path: Path, depth: int) -> Any:
        if not isinstance(value, (list, tuple)) or not isinstance(
            value, self.unit_type
        ):
            raise Mismatch
        if len(value) != len(shape[1]):
            count = f"{len(value)} item{'s' * (len(value) != 1)}"
            self.report(path, shape_text(shape), count)
            return value
        out = []
        for i, inner in enumerate(shape[1]):
            out.append(self.check(value[i], inner, (path, i, False), depth))
        return out

    def unit(self, value: Any, shape: Shape, path: Path, depth: int) -> Any:
        if not isinstance(value, self.unit_type) or value:
            raise Mismatch
        return []

    def items(self, value: Any, shape: Shape, path: Path, depth: int) -> Any:
        if not isinstance(value, list):
            raise Mismatch
        inner, usual = shape[1], self.usual.get(shape[1])
        out = list(value)
        # Before Python 3.12, a comprehension would cost a frame at each level.
        for i, item in enumerate(out):
            if type(item) is not usual:
                out[i] = self.check(item, inner, (path, i, False), depth)
        return out

    def entries(self, value: Any, shape: Shape, path: Path, depth: int) -> Any:
        inner, usual = shape[1], self.usual.get(shape[1])
        out = with_text_keys(value).copy()
        for key, item in out.items():
            if type(item) is not usual:
                out[key] = self.check(item, inner, (path, key, False), depth)
        return out

    def member(self, value: Any, enum: Shape, path: Path, depth: int) -> Any:
        options = self.options(enum)
        if options or type(value) is not int:
            value = self.scalar(value, options.get("base", "int"), path, depth)
            value = options.get("was", {}).get(value, value)
        if value not in self.numbers(enum):
            self.unknown_number(value, enum, path)
        return value

    def struct(self, value: Any, owner: Shape, path: Path, depth: int) -> Any:
        fields, extra = self.fields(owner), None
        if options := self.options(owner):
            value, extra = self._renamed(value, owner, path), options.get("extra")
        if self.unknown_keys_first and not extra:
            value = self._known(value, owner, path)
        elif type(value) is not dict:
            value = with_text_keys(value)
        out = {}
        for name, (shape, usual, is_required) in fields.items():
            if name in value:
                if type(item := value[name]) is not usual:
                    item = self.check(item, shape, (path, name, True), depth)
                out[name] = item
            elif is_required:
                expected = f"field {literal(name)} of {shape_text(owner)}"
                self.report(path, expected, "it missing")
        if extra:
            for name, item in value.items():
                if name not in fields:
                    out[name] = self.check(item, extra[1], (path, name, True), depth)
        elif len(out) < len(value):
            self._known(value, owner, path)
        return out

    def union(self, value: Any, owner: Shape, path: Path, depth: int) -> Any:
        fields, known = self.fields(owner), value
        if type(value) is not dict or not value.keys() <= fields.keys():
            known = self._known(self._renamed(value, owner, path), owner, path)
        if len(known) > 1 or not value:
            self.not_one_variant(known, len(known), owner, path)
        out = {}
        for name, item in known.items():
            shape, usual, _ = fields[name]
            if type(item) is not usual:
                item = self.check(item, shape, (path, name, True), depth)
            out[name] = item
        return out

    def tagged(self, value: Any, owner: Shape, path: Path, depth: int) -> Any:
        options, rest = self.options(owner), with_text_keys(value).copy()
        if (tag := options["tag"]) not in rest:
            expected = f"the tag {literal(tag)} of {shape_text(owner)}"
            self.report(path, expected, "it missing")
            return value
        if not isinstance(name := rest.pop(tag), str):
            expected = f"the name of a variant of {shape_text(owner)}"
            self.report((path, tag, True), expected, describe(name))
            return value
        name = options.get("was", {}).get(name, str.__str__(name))
        if name not in self.fields(owner):
            return self.unknown_variant(name, rest, owner, path, depth)
        shape = self.fields(owner)[name][0]
        return self.holding(owner, name, self.check(rest, shape, path, depth - 1))

    def untagged(self, value: Any, owner: Shape, path: Path, depth: int) -> Any:
        """If no variant fits, the check of the likeliest one tells why."""
        name = self.chooser.choice(value, owner, path, depth).name
        if name is None:
            return self.unknown_variant(None, value, owner, path, depth)
        shape = self.fields(owner)[name][0]
        return self.holding(owner, name, self.check(value, shape, path, depth - 1))

    def holding(self, union: Shape, name: str, item: Any) -> Any:
        """The result for a tagged or untagged union whose variant is checked."""
        tag = self.options(union).get("tag")
        return item if tag is None else {tag: name, **item}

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

    def _renamed(self, value: Any, owner: Shape, path: Path) -> dict[str, Any]:
        tree = with_text_keys(value)
        if not (current := self.options(owner).get("was")):
            return tree
        given: dict[str, str] = {}
        for key in tree:
            if (first := given.setdefault(current.get(key, key), key)) != key:
                both = f"both {literal(first)} and {literal(key)}"
                self.report(
                    path, f"one name for each part of {shape_text(owner)}", both
                )
        return {name: tree[key] for name, key in given.items()}

    def _known(self, value: Any, owner: Shape, path: Path) -> dict[str, Any]:
        tree, fields, known = with_text_keys(value), self.fields(owner), {}
        for name, item in tree.items():
            if name in fields:
                known[name] = item
            else:
                self.unknown_key(tree, name, owner, path)
        return known


class DroppingValidator(Validator):
    """Drops each unknown field, after a call of `notify` with its path."""

    tolerated = frozenset({"field"})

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


class _Choice(NamedTuple):
    faults: float
    unknowns: int
    name: str | None  # None if no variant comes close


class _Chooser(Validator):
    """Finds the variant of an untagged union that a value is, or was likely meant as.

    That is the first that fits; else the one with the fewest tolerated unknown parts;
    else the one whose faults weigh least, and a fault weighs less the deeper it lies.
    Each value is weighed once for each union, so nesting takes no exponential time.
    """

    def __init__(self, tables: Tables, tolerated: frozenset[str]) -> None:
        super().__init__(tables)
        self.tolerated = tolerated
        self.choices: dict[tuple[int, Shape, int], tuple[_Choice, Any]] = {}
        self.start: Path = None
        self.faults, self.unknowns = 0.0, 0

    def choice(self, value: Any, union: Shape, path: Path, depth: int) -> _Choice:
        self.untagged(value, union, path, depth)
        return self.choices[id(value), union, depth][0]

    def untagged(self, value: Any, owner: Shape, path: Path, depth: int) -> Any:
        if (key := (id(value), owner, depth)) not in self.choices:
            outer = self.start, self.faults, self.unknowns
            best = _Choice(math.inf, 0, None)
            for name, (shape, _, _) in self.fields(owner).items():
                self.start, self.faults, self.unknowns = path, 0.0, 0
                self.check(value, shape, path, depth - 1)
                if (self.faults, self.unknowns) < best[:2]:
                    best = _Choice(self.faults, self.unknowns, name)
                if best[:2] == (0, 0):
                    break
            if best.faults and "variant" in self.tolerated:
                best = _Choice(0, _WHOLLY_UNKNOWN, None)
            self.choices[key] = best, value  # holding the value keeps its id its own
            self.start, self.faults, self.unknowns = outer
        best = self.choices[key][0]
        if best.faults == math.inf:
            self.mismatch(path, owner, "")
        else:
            self.faults += best.faults
            self.unknowns += best.unknowns
        return value

    def fault(self, path: Path, weight: float = 1) -> None:
        step: Any = path
        while step:
            step, weight = step[0], weight / 4
        self.faults += weight

    def unknown(self, part: str, path: Path, weight: int = 1) -> None:
        if part in self.tolerated:
            self.unknowns += weight
        else:
            self.fault(path, weight)

    def report(self, path: Path, expected: str, found: str) -> None:
        self.fault(path)

    def mismatch(self, path: Path, shape: Shape, found: str) -> None:
        self.fault(path, math.inf if path is self.start else 1)

    def unknown_key(self, tree: Any, name: str, owner: Shape, path: Path) -> None:
        kind = self.tables[owner][0]
        if kind == "struct" or not self.fields(owner).keys().isdisjoint(tree):
            is_kept = kind == "union" and "variant" in self.tolerated
            self.unknown("second variant" if is_kept else "field", path)
        else:
            self.unknown("variant" if len(tree) == 1 else "second variant", path)

    def unknown_number(self, number: Any, enum: Shape, path: Path) -> None:
        # An enum of one member is there to tell variants apart.
        self.unknown("member", path, 16 if len(self.numbers(enum)) == 1 else 1)

    def unknown_variant(
        self, name: str | None, item: Any, union: Shape, path: Path, depth: int
    ) -> Any:
        self.unknown("variant", path)
        return item


def with_text_keys(value: Any) -> dict[str, Any]:
    if type(value) is dict and {str}.issuperset(map(type, value)):
        return value
    if not isinstance(value, dict):
        raise Mismatch
    for key in value:
        if not isinstance(key, str):
            raise Mismatch(f"a key that is {describe(key)}")
    return {str.__str__(key): item for key, item in value.items()}
