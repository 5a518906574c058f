"""What stands for the parts of newer data that `unknown="keep"` carries along."""

import functools
from typing import Any, ClassVar

from ._decorators import field, lazy_dataclass

UNKNOWN_TYPE = "<unknown>"
"""The `type` of a union that holds an `UnknownVariant`. No variant has this name."""


class UnknownPart:
    __slots__ = ()

    any_made: ClassVar[bool] = False
    """Until then, `walk` and `transform` need not look out for one."""

    def __new__(cls, /, *_: Any, **__: Any) -> Any:
        UnknownPart.any_made = True
        return super().__new__(cls)


@lazy_dataclass()
class UnknownMember(UnknownPart):
    """Stands where a member of an enum would, for a value that the enum lacks."""

    value: int | str

    def __hash__(self) -> int:
        return hash(self.value)

    def __reduce__(self) -> Any:
        return functools.partial(UnknownMember, value=self.value), ()

    def __repr__(self) -> str:
        return f"UnknownMember(value={self.value!r})"


@lazy_dataclass()
class UnknownVariant(UnknownPart):
    """The `value` of a union whose variant the schema lacks."""

    name: str | None
    """None in an untagged union."""
    value: Any
    """Plain JSON values, without the tag."""

    def __reduce__(self) -> Any:
        return functools.partial(UnknownVariant, name=self.name, value=self.value), ()

    def __repr__(self) -> str:
        return f"UnknownVariant(name={self.name!r})"


class WithUnknownFields(UnknownPart):
    """A base of the subclass that a struct gets when it must hold unknown fields."""

    __slots__ = ()

    __struct__: ClassVar[type]
    __unknown__: ClassVar[str]  # the attribute that holds them

    def __reduce_ex__(self: Any, protocol: Any) -> Any:
        return with_unknown_fields, (self.__struct__,), self.__getstate__()


def unknown_fields(struct: object) -> dict[str, Any]:
    """The fields that `unknown="keep"` kept on a struct, as plain JSON values."""
    if not isinstance(struct, WithUnknownFields):
        return {}
    fields: dict[str, Any] = getattr(struct, struct.__unknown__)
    return fields


def with_unknown_fields(struct: type, fields: dict[str, Any] | None = None) -> Any:
    """An object whose own fields are still to be set."""
    cls = _subclass(struct)
    out = cls.__new__(cls)
    setattr(out, cls.__unknown__, fields or {})
    return out


@functools.cache
def _subclass(struct: type) -> Any:
    attribute = "unknown_fields"
    while hasattr(struct, attribute):
        attribute += "_"
    body = {
        "__module__": struct.__module__,
        "__annotations__": {attribute: dict[str, Any]},
        "__struct__": struct,
        "__unknown__": attribute,
        attribute: field(default_factory=dict),
    }
    declared: Any = type(struct.__name__, (WithUnknownFields, struct), body)
    return lazy_dataclass(eq=False)(declared)
