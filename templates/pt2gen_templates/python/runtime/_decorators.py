"""The decorators of generated classes, and what type checkers should make of them."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Generic, TypeVar

from ._base import Union, Variant
from ._deferred import FieldOptions, deferred

__all__ = [
    "DeprecatedField",
    "DeprecatedVariant",
    "deprecated",
    "field",
    "lazy_dataclass",
    "require_slots",
]

_T = TypeVar("_T")

if TYPE_CHECKING:
    from dataclasses import field

    # Type checkers bring this module along. It is never imported.
    from typing_extensions import (  # pyright: ignore[reportMissingModuleSource]
        dataclass_transform,
        deprecated,
    )

    class DeprecatedField(Generic[_T]):
        @deprecated("the schema deprecates this field; see its docstring")
        def __get__(self, struct: object, owner: object = None) -> _T: ...

        def __set__(self, struct: object, value: _T) -> None: ...

    class DeprecatedVariant(Variant[_T]):
        @deprecated("the schema deprecates this variant; see its docstring")
        def __get__(self, union: Union | None, owner: object = None) -> _T: ...

else:
    DeprecatedField = Annotated[_T, "deprecated"]
    DeprecatedVariant = Variant
    field = FieldOptions

    def dataclass_transform(**_):
        return lambda decorator: decorator

    def deprecated(advice):
        def mark(cls):
            cls.__deprecated__ = advice
            return cls

        return mark


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
def lazy_dataclass(*, eq: bool = True) -> Callable[[type[_T]], type[_T]]:
    """`dataclass(slots=True, kw_only=True, repr=False)`, which runs on first use."""
    return lambda cls: deferred(cls, slots=True, kw_only=True, repr=False, eq=eq)


def require_slots(mixin: type) -> None:
    """Other attributes would be lost in copies, and the C engine has no room for them."""
    for cls in mixin.__mro__[:-1]:
        if vars(cls).get("__slots__", True):
            name = f"{cls.__module__}.{cls.__qualname__}"
            raise TypeError(f"the mixin {name} needs the line `__slots__ = ()`")
