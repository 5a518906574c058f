"""The decorators of generated classes, and what type checkers should make of them."""

import dataclasses
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Generic, TypeVar

from ._base import Union, Variant

__all__ = [
    "DeprecatedField",
    "DeprecatedVariant",
    "deferred",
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
    """`dataclass(slots=True, kw_only=True, repr=False)`, which runs on first use."""
    return lambda cls: deferred(cls, slots=True, kw_only=True, repr=False, eq=eq)


def deferred(declared: Any, *, slots: bool = False, **options: bool) -> Any:
    """What `dataclass` makes of a class, with each method compiled on its first use.

    Compiling every class's methods would be nearly all of a large package's import.
    """
    name, bases, body = declared.__name__, declared.__bases__, {**vars(declared)}
    body.pop("__dict__", None)
    body.pop("__weakref__", None)
    fields = declared.__annotations__
    made = dict.fromkeys(_DESCRIBING, "init")
    own: dict[str, Any] = {}
    if options.get("repr", True) and "__repr__" not in body:
        made["__repr__"] = "repr"
    if options.get("eq", True) and "__eq__" not in body:
        made["__eq__"] = "eq"
        if "__hash__" not in body and options.get("frozen"):
            made["__hash__"] = "eq"
        elif "__hash__" not in body:
            own["__hash__"] = None
    if options.get("frozen"):
        own |= {"__setattr__": _refuse_change, "__delattr__": _refuse_change}
        own |= {"__setstate__": _set_frozen_slots} if slots else {}

    def finish(attribute: str) -> Any:
        # A model takes the change, so that other threads never see the class half made.
        model = type(declared)(name, bases, body | {"__doc__": name})
        model.__qualname__, part = declared.__qualname__, made[attribute]
        parts = {each: each == part for each in ("init", "repr", "eq")}
        dataclasses.dataclass(model, **options | parts)
        if part == "init":
            for each in parts:
                setattr(model.__dataclass_params__, each, options.get(each, True))
        for each in made:
            if made[each] == part:
                setattr(cls, each, vars(model)[each])
        return vars(model)[attribute]

    own |= {attribute: _Pending(attribute, finish) for attribute in made}
    cls = declared
    if slots:
        kept = {key: value for key, value in body.items() if key not in fields}
        own |= {"__slots__": (*fields,), "__qualname__": declared.__qualname__}
        cls = type(declared)(name, bases, kept | own)
    else:
        for key, value in own.items():
            setattr(cls, key, value)
    return cls


def require_slots(mixin: type) -> None:
    """Other attributes would be lost in copies, and the C engine has no room for them."""
    for cls in mixin.__mro__[:-1]:
        if vars(cls).get("__slots__", True):
            name = f"{cls.__module__}.{cls.__qualname__}"
            raise TypeError(f"the mixin {name} needs the line `__slots__ = ()`")


class _Pending:
    __slots__ = ("finish", "name")

    def __init__(self, name: str, finish: Callable[[str], Any]) -> None:
        self.name, self.finish = name, finish

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        value = self.finish(self.name)
        return value.__get__(instance, owner) if hasattr(value, "__get__") else value


def _refuse_change(self: object, name: str, *value: object) -> None:
    raise dataclasses.FrozenInstanceError(f"cannot change field {name!r}")


def _set_frozen_slots(self: object, state: tuple[None, dict[str, Any]]) -> None:
    for name, value in state[1].items():
        object.__setattr__(self, name, value)


_DESCRIBING = (
    "__init__",
    "__dataclass_fields__",
    "__dataclass_params__",
    "__match_args__",
    *(["__replace__"] if sys.version_info >= (3, 13) else []),
)
