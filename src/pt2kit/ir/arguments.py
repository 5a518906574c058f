"""What an `Argument` refers to, and what it is as a Python value."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pt2schema as s
from pt2kit.errors import Error
from pt2kit.ir.devices import device_text


@dataclass(frozen=True, slots=True)
class Ref:
    """A value of the graph, by name.

    `kind` is "tensor", "sym_int", "sym_bool", "sym_float" or "custom_obj".
    """

    name: str
    kind: str


# The variants that can name a value, apart from a dict of further arguments.
_KINDS = {
    "as_tensor": "tensor",
    "as_tensors": "tensor",
    "as_nested_tensors": "tensor",
    "as_optional_tensor": "tensor",
    "as_optional_tensors": "tensor",
    "as_sym_int": "sym_int",
    "as_sym_ints": "sym_int",
    "as_sym_bool": "sym_bool",
    "as_sym_bools": "sym_bool",
    "as_sym_float": "sym_float",
    "as_sym_floats": "sym_float",
    "as_custom_obj": "custom_obj",
}
_DICT = "as_string_to_argument"


def value_names(argument: s.Argument) -> list[str]:
    """The names of the values in an argument, in order. A subgraph's are its own."""
    variant = argument.type
    if variant == "as_tensor":
        return [argument.as_tensor.name]
    if variant in _KINDS:
        return _names(argument.value)
    if variant == _DICT:
        inner = argument.as_string_to_argument.values()
        return [name for item in inner for name in value_names(item)]
    return []


def _names(item: Any) -> list[str]:
    if isinstance(item, list):
        return [name for element in item for name in _names(element)]
    if isinstance(item, s.TensorArgument | s.CustomObjArgument):
        return [item.name]
    if item.type == "as_name":
        return [item.value]
    return [item.value.name] if item.type == "as_tensor" else []


def argument_refs(argument: s.Argument) -> list[Ref]:
    """As `value_names`, with the kind of each value."""
    if argument.type == _DICT:
        inner = argument.as_string_to_argument.values()
        return [ref for item in inner for ref in argument_refs(item)]
    return [Ref(name, _KINDS[argument.type]) for name in value_names(argument)]


def rename_values(argument: s.Argument, names: Mapping[str, str]) -> s.Argument:
    """A copy with values renamed, or the argument itself if its variant names none."""
    variant = argument.type
    if variant == "as_tensor":
        name = argument.as_tensor.name
        return s.Argument(as_tensor=s.TensorArgument(name=names.get(name, name)))
    if variant == _DICT:
        inner = argument.as_string_to_argument.items()
        renamed = {key: rename_values(item, names) for key, item in inner}
        return s.Argument(as_string_to_argument=renamed)
    if variant in _KINDS:
        return s.Argument(**{variant: _renamed(argument.value, names)})
    return argument


def _renamed(item: Any, names: Mapping[str, str]) -> Any:
    if isinstance(item, list):
        return [_renamed(element, names) for element in item]
    if isinstance(item, s.TensorArgument):
        return s.TensorArgument(name=names.get(item.name, item.name))
    if isinstance(item, s.CustomObjArgument):
        name = names.get(item.name, item.name)
        return s.CustomObjArgument(name=name, class_fqn=item.class_fqn)
    if item.type == "as_name":
        return type(item)(as_name=names.get(item.value, item.value))
    if item.type == "as_tensor":
        return type(item)(as_tensor=_renamed(item.value, names))
    return item


def python_value(argument: s.Argument, values: Mapping[str, Any] | None = None) -> Any:
    """An argument as None, a number, a string, an enum member, or a list or dict of such.

    A value of the graph is looked up in `values`, or without them becomes a `Ref`. A
    device becomes text such as "cuda:0", and a subgraph stays a `GraphArgument`.
    """
    variant, value = argument.type, argument.value
    if variant in _KINDS:
        kind = _KINDS[variant]
        return _resolved(value, lambda name: _look_up(Ref(name, kind), values))
    match argument:
        case s.Argument(as_none=_):
            return None
        case s.Argument(as_complex=number):
            return complex(number.real, number.imag)
        case s.Argument(as_device=device):
            return device_text(device)
        case s.Argument(as_string_to_argument=inner):
            return {key: python_value(item, values) for key, item in inner.items()}
    return _copied(value)


def _copied(value: Any) -> Any:
    return [_copied(item) for item in value] if isinstance(value, list) else value


def _look_up(ref: Ref, values: Mapping[str, Any] | None) -> Any:
    if values is None:
        return ref
    if ref.name not in values:
        raise Error(f"no value is given for {ref.name!r}")
    return values[ref.name]


def _resolved(item: Any, resolve: Callable[[str], Any]) -> Any:
    if isinstance(item, list):
        return [_resolved(element, resolve) for element in item]
    if names := _names(item):
        return resolve(names[0])
    return None if item.type == "as_none" else item.value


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
