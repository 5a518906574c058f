"""The values of the graph that an object names, and an argument as a Python value.

Only the few types that hold a name are listed here. The generated `walk` and `transform`
find them in whatever variant or field the schema puts them.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

import pt2schema as s
from pt2kit.errors import Error
from pt2kit.ir.additions import ADDITIONS
from pt2kit.ir.devices import device_text
from pt2kit.ir.unknown import struct_type
from pt2kit.messages import quoted
from pt2kit.records import dataclass

_T = TypeVar("_T")


@dataclass(frozen=True, slots=True)
class Ref:
    """A value of the graph, by name.

    `kind` is "tensor", "sym_int", "sym_bool", "sym_float" or "custom_obj".
    """

    name: str
    kind: str


_STRUCTS: dict[type, str] = {
    s.TensorArgument: "tensor",
    s.TokenArgument: "tensor",
    s.CustomObjArgument: "custom_obj",
}
# These hold a name or a literal.
_UNIONS: dict[type, str] = {
    s.SymIntArgument: "sym_int",
    s.SymBoolArgument: "sym_bool",
    s.SymFloatArgument: "sym_float",
}
_KINDS = _STRUCTS | _UNIONS
_NAMING = tuple(_KINDS)
_NAMING_STRUCTS = tuple(_STRUCTS)
_SCALARS = frozenset([int, float, bool, str, bytes, type(None)])


def _own_name(item: Any) -> str | None:
    if isinstance(item, _NAMING_STRUCTS):
        return item.name  # type: ignore[attr-defined,no-any-return]
    return item.value if type(item) in _UNIONS and item.type == "as_name" else None


def value_names(argument: Any) -> list[str]:
    """The names of the values in an argument, in order. A subgraph's are its own.

    Any other object of the schema will do, and so will whatever a field holds.
    """
    if type(argument) is s.Argument:  # large programs have these by the ten thousand
        if argument.type == "as_tensor" and not ADDITIONS:
            return [argument.value.name]
        if type(argument.value) in _SCALARS or argument.type == "as_ints":
            return []
        if argument.type == "as_sym_ints" and not ADDITIONS:
            return [item.value for item in argument.value if item.type == "as_name"]
    found = map(_own_name, held(argument, _NAMING))
    return [name for name in found if name is not None]


def argument_refs(argument: Any) -> list[Ref]:
    """As `value_names`, with the kind of each value."""
    return [
        Ref(name, _KINDS[struct_type(item)])
        for item in held(argument, _NAMING)
        if (name := _own_name(item)) is not None
    ]


def inline_object(argument: s.Argument) -> str | None:
    """The name among the constants of an object that is passed like a literal.

    torch does that with an enum's member, and makes up this name for it.
    """
    is_object = argument.type == "as_custom_obj"
    is_inline = is_object and re.fullmatch(r"_custom_obj_\d+", argument.value.name)
    return argument.value.name if is_inline else None


def held(value: Any, types: Any) -> Iterator[Any]:
    """The objects of these types in whatever a field holds, subgraphs' insides apart."""
    if isinstance(value, s.Graph):
        return iter([value] if isinstance(value, types) else [])
    if isinstance(value, list | tuple | dict):
        items = value.values() if isinstance(value, dict) else value
        return (found for item in items for found in held(item, types))
    return iter([]) if type(value) in _SCALARS else s.walk(value, types, skip=s.Graph)


def renaming(names: Mapping[str, str]) -> dict[type, Callable[[Any], Any]]:
    """The functions with which `transform` renames values."""

    def struct(item: Any) -> Any:
        item.name = names.get(item.name, item.name)
        return item

    def union(item: Any) -> Any:
        if item.type == "as_name":
            item.value = names.get(item.value, item.value)
        return item

    return {**dict.fromkeys(_STRUCTS, struct), **dict.fromkeys(_UNIONS, union)}


def rename_values(argument: _T, names: Mapping[str, str]) -> _T:
    """A copy of an argument, or another object, with values renamed. Subgraphs stay."""
    return s.transform(argument, renaming(names), skip=s.Graph)


def rename_in_place(value: Any, names: Mapping[str, str]) -> None:
    """As `rename_values`, in the objects themselves."""
    functions = renaming(names)
    for item in held(value, _NAMING):
        functions[struct_type(item)](item)


def python_value(argument: Any, values: Mapping[str, Any] | None = None) -> Any:
    """An argument as None, a number, a string, an enum member, or a list or dict of such.

    A value of the graph is looked up in `values`, or without them becomes a `Ref`. A
    device becomes text such as "cuda:0". Any other struct, such as a subgraph's
    `GraphArgument`, stays as it is.
    """
    cls = type(argument)
    if cls in _SCALARS:
        return argument
    if cls is list:
        return [python_value(item, values) for item in argument]
    if cls is tuple:
        return tuple(python_value(item, values) for item in argument)
    if cls is dict:
        return {key: python_value(item, values) for key, item in argument.items()}
    cls = struct_type(argument)
    if cls in _KINDS and (name := _own_name(argument)) is not None:
        if values is not None and name not in values:
            raise Error(f"no value is given for {quoted(name)}")
        return Ref(name, _KINDS[cls]) if values is None else values[name]
    if hasattr(cls, "__variants__"):
        is_none = argument.type == "as_none"
        return None if is_none else python_value(argument.value, values)
    if cls is s.ComplexValue:
        return complex(argument.real, argument.imag)
    return device_text(argument) if cls is s.Device else argument


def named_arguments(
    node: s.Node, values: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """A node's arguments by the names in its operator's schema.

    Higher-order operators name none of theirs: use `call_arguments` for those.
    """
    named = {item.name: python_value(item.arg, values) for item in node.inputs}
    if len(named) != len(node.inputs):
        raise Error(f"the arguments of {node.target} have no distinct names")
    return named


def call_arguments(
    node: s.Node, values: Mapping[str, Any] | None = None
) -> tuple[list[Any], dict[str, Any]]:
    """A node's `(args, kwargs)`.

    Before torch 2.7 a file does not say how an argument was passed. Those with a name
    are then keywords, since any before them may have been left at their defaults.
    """
    args, kwargs = [], {}
    for item in node.inputs:
        if item.kind == s.ArgumentKind.POSITIONAL or not item.name:
            args.append(python_value(item.arg, values))
        else:
            kwargs[item.name] = python_value(item.arg, values)
    return args, kwargs
