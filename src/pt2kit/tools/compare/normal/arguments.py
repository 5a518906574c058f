"""A call's arguments as text, with holes where the values of the graph stand."""

import json
import re
from operator import attrgetter
from typing import Any

import pt2schema as s
from pt2kit.ir.additions import ADDITIONS, used_additions
from pt2kit.ir.arguments import Ref, python_value
from pt2kit.ir.dtypes import dtype_name
from pt2kit.ir.effects import DELEGATE, passing
from pt2kit.ir.operators import short_target
from pt2kit.on_demand import regex
from pt2kit.tools.compare.normal.additions import value_text
from pt2kit.tools.compare.normal.equivalences import is_dispensable

HOLE = "\0"  # no quoted text holds it
ASSERTION = "Runtime assertion failed"

_WORD = regex(r"[A-Za-z_][A-Za-z0-9_.]*")
_NAME = attrgetter("name")
# torch writes the names of nodes and symbols into these.
_GENERATED_MESSAGE = regex(
    rf"{ASSERTION}( for expression .*)?|\S+ is outside of inline constraint .*"
    r"|Input \S+ is (outside of specified dynamic range|specialized at|not equal to) .*",
    re.DOTALL,
)

Key = str | int  # an argument's name, or its place among the positional ones


def word(text: str) -> str:
    """A name from a file, quoted unless it is plain, so that it cannot forge a line."""
    return text if _WORD.fullmatch(text) else json.dumps(text)


def ordered_inputs(node: s.Node) -> list[s.NamedArgument]:
    """The positional arguments, then the others by name."""
    mode = passing(node.target)
    if mode == "name":
        return sorted(node.inputs, key=_NAME)
    if mode == "position":
        return node.inputs
    return sorted(node.inputs, key=lambda item: _keyword(item, mode))


def _keyword(item: s.NamedArgument, mode: str) -> str:
    if mode == "mixed" and item.kind == s.ArgumentKind.POSITIONAL:
        return ""
    return "" if mode == "position" else item.name


def keyed_inputs(node: s.Node) -> dict[Key, s.NamedArgument]:
    mode = passing(node.target)
    keyed: dict[Key, s.NamedArgument] = {}
    for place, item in enumerate(ordered_inputs(node)):
        name = _keyword(item, mode)
        keyed[name if name and name not in keyed else place] = item
    return keyed


def call_texts(node: s.Node) -> dict[Key, str]:
    operator = short_target(node.target)
    texts = {
        key: "generated" if is_generated_message(item) else argument_text(item.arg)
        for key, item in keyed_inputs(node).items()
        if not is_dispensable(operator, item)
    }
    if operator == DELEGATE and texts.get(0, "").startswith('"'):
        texts[0] = "delegate"  # its parts are listed below the call
    return texts


def is_generated_message(item: s.NamedArgument) -> bool:
    return (
        item.name == "assert_msg"
        and item.arg.type == "as_string"
        and _GENERATED_MESSAGE.fullmatch(item.arg.as_string) is not None
    )


def argument_text(argument: s.Argument) -> str:
    """Variants that load as the same Python value have the same text."""
    if ADDITIONS and _has_new_variant(argument):
        return value_text(argument, lambda _: HOLE, lambda _: "?")
    match argument.type:
        case "as_tensor":
            return HOLE
        case "as_device":
            return f"device({device_text(argument.as_device)})"
        case "as_operator":
            return f"operator({word(short_target(argument.as_operator))})"
        case "as_string_to_argument":
            inner = argument.as_string_to_argument.items()
            pairs = (f"{json.dumps(key)}: {argument_text(a)}" for key, a in inner)
            return f"{{{', '.join(pairs)}}}"
    return _python_text(python_value(argument), "float" in argument.type)


def _has_new_variant(argument: s.Argument) -> bool:
    found = used_additions(argument, skip=(s.Graph,))
    return any(addition.kind == "variant" for _, addition, _ in found)


def device_text(device: s.Device) -> str:
    return word(device.type) + ("" if device.index is None else f":{device.index}")


def _python_text(value: Any, is_float: bool) -> str:
    match value:
        case Ref():
            return HOLE
        case list():
            return f"[{', '.join([_python_text(item, is_float) for item in value])}]"
        case s.GraphArgument():
            return "graph"
        case s.ScalarType():
            return dtype_name(value)
        case s.Layout():
            return f"layout({value.value})"
        case s.MemoryFormat():
            return f"memory_format({value.value})"
        case complex():
            return f"complex({value.real!r}, {value.imag!r})"
    return repr(float(value)) if is_float else json.dumps(value)
