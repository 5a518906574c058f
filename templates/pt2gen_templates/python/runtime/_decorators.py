"""The decorators of generated classes, and what type checkers should make of them."""

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Generic, TypeVar

from ._base import Union, Variant

__all__ = [
    "DeprecatedField",
    "DeprecatedVariant",
    "deprecated",
    "lazy_dataclass",
    "require_slots",
]

_T = TypeVar("_T")

if TYPE_CHECKING:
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

    def dataclass_transform(**_):
        return lambda decorator: decorator

    def deprecated(advice):
        def mark(cls):
            cls.__deprecated__ = advice
            return cls

        return mark


@dataclass_transform(kw_only_default=True, field_specifiers=(dataclasses.field,))
def lazy_dataclass(*, eq: bool = True) -> Callable[[type[_T]], type[_T]]:
    """`dataclass(slots=True, kw_only=True, repr=False)`, which runs on first use.

    Compiling every class's methods would be nearly all of a large package's import.
    """

    def decorate(declared: Any) -> Any:
        name, bases, body = declared.__name__, declared.__bases__, {**vars(declared)}
        body.pop("__dict__", None)
        body.pop("__weakref__", None)
        fields = declared.__annotations__
        made = (*_MADE_BY_DATACLASS, "__eq__") if eq else _MADE_BY_DATACLASS

        def finish() -> Any:
            model = type(name, bases, body | {"__doc__": name})
            model = dataclasses.dataclass(model, kw_only=True, repr=False, eq=eq)
            for attribute in made:
                setattr(cls, attribute, vars(model)[attribute])
            return cls

        slotted = {key: value for key, value in body.items() if key not in fields}
        slotted |= {attribute: _Pending(attribute, finish) for attribute in made}
        cls = type(
            name, bases, slotted | {"__slots__": (*fields,), "__match_args__": ()}
        )
        return cls

    return decorate


def require_slots(mixin: type) -> None:
    """Other attributes would be lost in copies, and the C engine has no room for them."""
    for cls in mixin.__mro__[:-1]:
        if vars(cls).get("__slots__", True):
            name = f"{cls.__module__}.{cls.__qualname__}"
            raise TypeError(f"the mixin {name} needs the line `__slots__ = ()`")


class _Pending:
    __slots__ = ("finish", "name")

    def __init__(self, name: str, finish: Callable[[], type]) -> None:
        self.name, self.finish = name, finish

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        value = vars(self.finish())[self.name]
        return value.__get__(instance, owner) if hasattr(value, "__get__") else value


_MADE_BY_DATACLASS = tuple(
    name
    for name in (
        "__init__",
        "__dataclass_fields__",
        "__dataclass_params__",
        "__replace__",
    )
    if name in vars(dataclasses.make_dataclass("Probe", ()))
)
