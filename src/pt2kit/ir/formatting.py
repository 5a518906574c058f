"""Types, arguments and calls as one line of text, spelled as torch prints them."""

from collections.abc import Mapping
from enum import Enum
from typing import Any

import pt2schema as s
from pt2kit.ir.additions import added_fields
from pt2kit.ir.arguments import Ref, python_value
from pt2kit.ir.devices import device_text
from pt2kit.ir.dtypes import dtype_name
from pt2kit.ir.sizes import Symbolic, expression_text
from pt2kit.ir.unknown import member_name
from pt2kit.ir.walking import Metadata
from pt2kit.records import fields, is_dataclass

_ABBREVIATIONS = (("float", "f"), ("complex", "c"), ("uint", "u"), ("int", "i"))
_MEMORY_FORMATS = {
    s.MemoryFormat.ContiguousFormat: "contiguous_format",
    s.MemoryFormat.ChannelsLast: "channels_last",
    s.MemoryFormat.ChannelsLast3d: "channels_last_3d",
    s.MemoryFormat.PreserveFormat: "preserve_format",
}


def size_value(size: Symbolic) -> int | float | bool | str:
    """A fixed size as itself, and a symbolic one as infix text."""
    value = size.value
    if isinstance(value, s.UnknownVariant):
        return _value_text(value)
    return expression_text(value.expr_str) if isinstance(value, s.SymExpr) else value


def format_type(metadata: Metadata | None) -> str:
    """Such as `f32[s0, 4]` or `Sym(2*s0)`."""
    if metadata is None:
        return "?"
    if isinstance(metadata, s.CustomObjArgument):
        return metadata.class_fqn
    if not isinstance(metadata, s.TensorMeta):
        return f"Sym({size_value(metadata)})"
    dtype = short_dtype(dtype_name(metadata.dtype))
    shape = ", ".join([str(size_value(size)) for size in metadata.sizes])
    device = "" if metadata.device.type == "cpu" else device_text(metadata.device)
    return f"{dtype}[{shape}]{device}"


def short_dtype(name: str) -> str:
    """`float32` as `f32`."""
    short = name.replace("bool", "b8").replace("_", "")
    for word, letter in _ABBREVIATIONS:
        short = short.replace(word, letter)
    return short


def format_argument(argument: Any) -> str:
    """An argument, or whatever else a field holds."""
    match argument.type if type(argument) is s.Argument else None:
        case "as_tensor":
            return str(argument.value.name)
        case "as_int" | "as_ints" | "as_float" | "as_bool":
            return repr(argument.value)
        case "as_operator":
            return str(argument.value)
        case "as_device":
            return f"torch.device({device_text(argument.value)!r})"
    return _value_text(python_value(argument))


def _value_text(value: Any) -> str:
    match value:
        case Ref(name=name) | s.GraphArgument(name=name):
            return name
        case list():
            return f"[{', '.join(map(_value_text, value))}]"
        case tuple():
            return f"({', '.join(map(_value_text, value))})"
        case dict():
            items = (f"{key!r}: {_value_text(item)}" for key, item in value.items())
            return f"{{{', '.join(items)}}}"
        case s.ScalarType():
            return f"torch.{dtype_name(value)}"
        case s.MemoryFormat():
            return f"torch.{_MEMORY_FORMATS.get(value, value.name.lower())}"
        case s.Layout():
            return f"torch.{value.name.lower().replace('sparse', 'sparse_')}"
        case s.UnknownVariant():
            return f"unknown({value.name})"
        case s.UnknownMember():
            return member_name(value)
        case s.Graph():
            return "graph"
        case Enum():
            return f"{type(value).__name__}.{value.name}"
    if is_dataclass(value):
        held = {field.name: getattr(value, field.name) for field in fields(value)}
        return f"{type(value).__name__}({', '.join(format_fields(held))})"
    return repr(value)


def format_fields(held: Mapping[str, Any]) -> list[str]:
    return [f"{name}={format_argument(x)}" for name, x in held.items()]


def format_call(node: s.Node, *, first: str | None = None) -> str:
    """`target(arguments)`. `first` stands in for the first argument: a delegate is long."""
    texts = []
    for index, item in enumerate(node.inputs):
        if first and not index:
            texts.append(first)
            continue
        text = format_argument(item.arg)
        positional = item.kind == s.ArgumentKind.POSITIONAL or not item.name
        texts.append(text if positional else f"{item.name}={text}")
    texts += format_fields(added_fields(node))
    return f"{node.target}({', '.join(texts)})"
