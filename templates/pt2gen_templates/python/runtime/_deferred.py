"""Dataclasses whose methods are compiled only once they are in real use.

Importing `dataclasses` and compiling every class's methods would be nearly all of a
large package's import, and a third of a short program's time.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

_CALLS_BEFORE_COMPILING = 100
_DESCRIBING = (
    "__init__",
    "__dataclass_fields__",
    "__dataclass_params__",
    "__match_args__",
    *(["__replace__"] if sys.version_info >= (3, 13) else []),
)


class FieldOptions(dict[str, Any]):
    """The arguments of `dataclasses.field`."""


def deferred(declared: Any, *, slots: bool = False, **options: bool) -> Any:
    """What `dataclasses.dataclass` makes of a class."""
    recipe = Recipe(declared, options)
    body, parts = recipe.body, recipe.parts
    own: dict[str, Any] = {}
    if options.get("repr", True) and "__repr__" not in body:
        parts["__repr__"] = "repr"
    if options.get("eq", True) and "__eq__" not in body:
        parts["__eq__"] = "eq"
        if "__hash__" not in body and options.get("frozen"):
            parts["__hash__"] = "eq"
        elif "__hash__" not in body:
            own["__hash__"] = None
    if options.get("frozen"):
        own |= {"__setattr__": _refuse_change, "__delattr__": _refuse_change}
        own |= {"__setstate__": _set_frozen_slots} if slots else {}
    own |= {attribute: Pending(attribute, recipe) for attribute in parts}
    if slots:
        names = recipe.annotations
        own |= {"__slots__": (*names,), "__qualname__": declared.__qualname__}
        own = {key: value for key, value in body.items() if key not in names} | own
        recipe.cls = type(declared)(declared.__name__, declared.__bases__, own)
    else:
        for key, value in own.items():
            setattr(declared, key, value)
    return recipe.cls


class Recipe:
    """One class as it was declared. `parts` has the option that makes each attribute."""

    def __init__(self, declared: Any, options: dict[str, bool]) -> None:
        self.cls, self.options = declared, options
        self.annotations: dict[str, Any] = declared.__annotations__
        self.body = {**vars(declared)}
        self.body.pop("__dict__", None)
        self.body.pop("__weakref__", None)
        self.parts = dict.fromkeys(_DESCRIBING, "init")

    def compile(self, attribute: str) -> Any:
        import dataclasses

        cls, part = self.cls, self.parts[attribute]
        body = {
            key: dataclasses.field(**value) if type(value) is FieldOptions else value
            for key, value in self.body.items()
        }
        # A model takes the change, so that other threads never see the class half made.
        model = type(cls)(cls.__name__, cls.__bases__, body | {"__doc__": cls.__name__})
        model.__qualname__ = cls.__qualname__
        only = {each: each == part for each in ("init", "repr", "eq")}
        dataclasses.dataclass(model, **self.options | only)
        for each in only:
            setattr(model.__dataclass_params__, each, self.options.get(each, True))
        for each in self.parts:
            if self.parts[each] == part:
                setattr(cls, each, vars(model)[each])
        return vars(model)[attribute]

    @functools.cached_property
    def is_plain(self) -> bool:
        """Whether its own annotations are all of its fields, and nothing else."""
        above = (vars(base) for base in self.cls.__mro__[1:])
        return not (
            any("__dataclass_fields__" in each for each in above)
            or any("Var[" in str(each) for each in self.annotations.values())
            or "__init__" in self.body
        )

    @functools.cached_property
    def fields(self) -> dict[str, FieldOptions]:
        fields = {name: FieldOptions() for name in self.annotations}
        for name in fields.keys() & self.body.keys():
            given = self.body[name]
            fields[name] |= given if type(given) is FieldOptions else {"default": given}
        return fields

    @functools.cached_property
    def taken(self) -> set[str]:
        return {name for name, given in self.fields.items() if given.get("init", True)}

    @functools.cached_property
    def positional(self) -> tuple[str, ...]:
        by_name = self.options.get("kw_only", False)
        return tuple(
            name
            for name, given in self.fields.items()
            if name in self.taken and not given.get("kw_only", by_name)
        )

    def initialize(self, instance: Any, /, *args: Any, **kwargs: Any) -> None:
        """As `__init__`, which is compiled at once only to say what is wrong with a call."""
        values = dict(zip(self.positional, args, strict=False)) | kwargs
        fits = len(values) == len(args) + len(kwargs) and values.keys() <= self.taken
        for name, given in self.fields.items():
            if "default" in given:
                values.setdefault(name, given["default"])
            elif "default_factory" in given and name not in values:
                values[name] = given["default_factory"]()
        if not fits or not values.keys() >= self.taken:
            self.compile("__init__")(instance, *args, **kwargs)
        assign = object.__setattr__ if self.options.get("frozen") else setattr
        for name in filter(values.__contains__, self.fields):
            assign(instance, name, values[name])
        if hasattr(self.cls, "__post_init__"):
            instance.__post_init__()

    def equals(self, one: object, other: object) -> Any:
        if type(one) is not type(other):
            return NotImplemented
        return self._compared(one) == self._compared(other)

    def hash(self, instance: object) -> int:
        return hash(self._compared(instance))

    def _compared(self, instance: object) -> tuple[object, ...]:
        names = (x for x, given in self.fields.items() if given.get("compare", True))
        return tuple(getattr(instance, name) for name in names)


_STAND_INS: dict[str, Callable[..., Any]] = {
    "__init__": Recipe.initialize,
    "__eq__": Recipe.equals,
    "__hash__": Recipe.hash,
}


class Pending:
    """Stands in a class for an attribute that is not compiled yet."""

    __slots__ = ("calls", "name", "recipe")

    def __init__(self, name: str, recipe: Recipe) -> None:
        self.name, self.recipe, self.calls = name, recipe, 0

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        recipe = self.recipe
        if self.name == "__match_args__" and recipe.is_plain:
            setattr(recipe.cls, self.name, recipe.positional)
            return recipe.positional
        # Newer Pythons' `inspect.signature` binds `__init__` to the class itself.
        is_call = self.name in _STAND_INS and isinstance(instance, recipe.cls)
        if is_call and recipe.is_plain:
            self.calls += 1
            if self.calls <= _CALLS_BEFORE_COMPILING:
                return functools.partial(_STAND_INS[self.name], recipe, instance)
        value = recipe.compile(self.name)
        return value.__get__(instance, owner) if hasattr(value, "__get__") else value


def _refuse_change(self: object, name: str, *value: object) -> None:
    from dataclasses import FrozenInstanceError

    raise FrozenInstanceError(f"cannot change field {name!r}")


def _set_frozen_slots(self: object, state: tuple[None, dict[str, Any]]) -> None:
    for name, value in state[1].items():
        object.__setattr__(self, name, value)
