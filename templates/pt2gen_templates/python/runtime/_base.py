"""What every struct and union can do: compare, copy, pickle and print."""

from __future__ import annotations

import enum
import itertools
from typing import Annotated, Any, ClassVar, Final, Generic, Literal, TypeAlias, TypeVar

_Value = TypeVar("_Value")
_REPR_WIDTH = 240
_REPR_ITEMS = 6


Base64: TypeAlias = Annotated[bytes, "base64"]
"""Bytes that JSON holds as base64. Plain `bytes` are UTF-8 text."""

Integer: TypeAlias = Annotated[int, "integer"]
"""An int that JSON may also write as 1.0 or 1e3."""


class Absent(enum.Enum):
    """The type of `ABSENT`. Type checkers narrow on `is ABSENT`, since it is an enum."""

    ABSENT = "absent"

    def __bool__(self) -> Literal[False]:
        return False

    def __repr__(self) -> str:
        return "ABSENT"

    __str__ = __repr__


ABSENT: Final = Absent.ABSENT
"""The value of a field that the data leaves out."""


class StrEnum(str, enum.Enum):
    """As `enum.StrEnum`, which Python 3.10 lacks."""

    def __str__(self) -> str:
        return str.__str__(self)


class Record:
    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Record) or other.__class__ is not self.__class__:
            return NotImplemented
        for name in _slots(self):
            mine, theirs = getattr(self, name), getattr(other, name)
            if not (mine == theirs or _same_but_for_nan(mine, theirs)):
                return False
        return True

    def __getstate__(self) -> tuple[None, dict[str, object]]:
        return None, {name: getattr(self, name) for name in _slots(self)}

    def __deepcopy__(self, memo: dict[int, object]) -> object:
        import copy  # as the caller has

        twin = memo[id(self)] = self.__class__.__new__(self.__class__)
        for name in _slots(self):
            setattr(twin, name, copy.deepcopy(getattr(self, name), memo))
        return twin

    def __repr__(self) -> str:
        """As many levels as fit in a few lines."""
        text = _sketch(self, 1)
        for levels in range(2, 12):
            deeper = _sketch(self, levels)
            if len(deeper) > _REPR_WIDTH or deeper == text:
                break
            text = deeper
        return text


class Struct(Record):
    __slots__ = ()

    def __setstate__(self, state: Any) -> None:
        """A field that the schema gained after the pickle was made gets its default."""
        # A subclass's own `__getstate__` may give any form that pickle takes.
        values = (state[0] or {}) | state[1] if type(state) is tuple else state
        for name, value in values.items():
            setattr(self, name, value)
        if values.keys() >= (fields := _slots(self)).keys():
            return
        from dataclasses import MISSING

        for name in fields.keys() - values.keys():
            if fields[name].default_factory is not MISSING:
                setattr(self, name, fields[name].default_factory())
            elif fields[name].default is not MISSING:
                setattr(self, name, fields[name].default)


class Union(Record):
    """Holds exactly one variant: `type` is its name, `value` its value."""

    __slots__ = ("type", "value")
    __variants__: ClassVar[tuple[str, ...]] = ()

    value: Any

    def __init__(self, /, *unnamed: object, **variant: Any) -> None:
        if unnamed or len(variant) != 1 or next(iter(variant)) not in self.__variants__:
            got = "a value with no keyword" if unnamed else ", ".join(variant) or "none"
            raise TypeError(
                f"{self.__class__.__name__} takes exactly one of"
                f" {', '.join(self.__variants__)}; got {got}"
            )
        [(self.type, self.value)] = variant.items()

    @classmethod
    def create(cls: Any, /, *unnamed: object, **variant: Any) -> Any:
        """A union that holds the one variant given."""
        return cls(*unnamed, **variant)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Union) or other.__class__ is not self.__class__:
            return NotImplemented
        return self.type == other.type and (
            self.value == other.value or _same_but_for_nan(self.value, other.value)
        )


class Variant(Generic[_Value]):
    """Typed access to one variant. Setting it makes it the one that is held."""

    __slots__ = ("name",)

    def __set_name__(self, owner: type[Union], name: str) -> None:
        self.name = name
        owner.__variants__ += (name,)

    def __get__(self, union: Union | None, owner: object = None) -> _Value:
        if union is None:
            return self  # type: ignore[return-value]
        if union.type != self.name:
            kind = union.__class__.__name__
            raise AttributeError(f"this {kind} holds {union.type}, not {self.name}")
        return union.value  # type: ignore[no-any-return]

    def __set__(self, union: Union, value: _Value) -> None:
        union.type, union.value = self.name, value


def _slots(record: Record) -> Any:
    return getattr(record, "__dataclass_fields__", Union.__slots__)


def _same_but_for_nan(a: Any, b: Any) -> bool:
    return _has_nan(a) and _same(a, b)


def _has_nan(value: Any) -> bool:
    """Outside of structs and unions, which see to their own."""
    if isinstance(value, (list, tuple, dict)):
        return any(map(_has_nan, value.values() if isinstance(value, dict) else value))
    return isinstance(value, float) and value != value


def _same(a: Any, b: Any) -> bool:
    """Equality where NaN equals NaN."""
    if isinstance(a, float) and isinstance(b, float):
        return a == b or (a != a and b != b)
    if isinstance(a, (list, tuple)) and isinstance(b, type(a)):
        return len(a) == len(b) and all(map(_same, a, b))
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_same(a[k], b[k]) for k in a)
    return bool(a == b)


def _sketch(value: object, levels: int) -> str:
    ends: Any
    parts: Any
    if isinstance(value, Union):
        ends, parts = "()", [(f"{value.type}=", value.value)]
    elif isinstance(value, Record):
        fields = ((f"{k}=", getattr(value, k, ...)) for k in _slots(value))
        ends, parts = "()", (field for field in fields if field[1] is not ABSENT)
    elif isinstance(value, list):
        ends, parts = "[]", (("", item) for item in value)
    elif isinstance(value, tuple):
        ends, parts = ("(", ",)" if len(value) == 1 else ")"), (("", x) for x in value)
    elif isinstance(value, dict):
        ends, parts = "{}", ((f"{_sketch(k, 0)}: ", v) for k, v in value.items())
    elif isinstance(value, enum.Enum) and value is not ABSENT:
        return f"{value.__class__.__name__}.{value.name}"
    elif isinstance(value, (str, bytes)) and len(value) > 48:
        return f"{value[:40]!r}..."
    else:
        return repr(value)
    name = value.__class__.__name__ if isinstance(value, Record) else ""
    room = min(levels, 1) * _REPR_ITEMS * (2 if name else 1)
    first = list(itertools.islice(parts, room + 1))
    texts = [label + _sketch(item, levels - 1) for label, item in first[:room]]
    return f"{name}{ends[0]}{', '.join(texts + ['...'] * len(first[room:]))}{ends[1]}"
