"""Types such as `list[Node]`: their shapes, and their way to the generated code."""

import types
import typing
from collections.abc import Mapping
from typing import Any

from ._base import Base64, Integer
from ._output import Texts
from ._primitives import (
    Decoder,
    Encoder,
    Strings,
    any_number,
    any_number_text,
    array,
    binary,
    binary_text,
    boolean,
    boolean_text,
    entries,
    integer,
    integer_text,
    number,
    number_text,
    plain,
    plain_text,
    sized,
    unit,
    unit_text,
    whole_number,
)
from ._table_format import Shape, Tables

_PLAIN = {int: "int", float: "float", bool: "bool", str: "str", bytes: "bytes"}
_MARKED = (Base64, "base64"), (Integer, "integer")
_READERS: dict[str, Any] = {
    "int": integer,
    "float": number,
    "integer": whole_number,
    "number": any_number,
    "bool": boolean,
    "unit": unit,
    "bytes": str.encode,
    "base64": binary,
}
_WRITERS: dict[str, Any] = {
    "int": integer_text,
    "float": number_text,
    "integer": integer_text,
    "number": any_number_text,
    "bool": boolean_text,
    "unit": unit_text,
    "base64": binary_text,
}


def shape_of(hint: Any, tables: Tables) -> Shape:
    """Raises LookupError, with the part that has no shape."""
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if hint is Any:
        return "json"
    if origin is None and isinstance(hint, type):
        return hint if hint in tables else _PLAIN[hint]
    if origin is typing.Annotated:
        marked = next((name for alias, name in _MARKED if hint == alias), None)
        return marked or shape_of(parts[0], tables)
    if origin is list and len(parts) == 1:
        return "list", shape_of(parts[0], tables)
    if origin is dict and len(parts) == 2 and parts[0] is str:
        return "dict", shape_of(parts[1], tables)
    if origin is tuple and parts in ((), ((),)):  # the second is Python 3.10's
        return "unit"
    if origin is tuple and ... not in parts:
        return "tuple", tuple(shape_of(part, tables) for part in parts)
    if origin in (typing.Union, types.UnionType):
        present = [part for part in parts if part is not types.NoneType]
        if set(present) == {int, float}:
            return "number" if len(parts) == 2 else ("optional", "number")
        if len(present) == 1:
            return "optional", shape_of(present[0], tables)
    raise LookupError(hint)


def class_of(value: object, tables: Tables) -> type | None:
    return next((cls for cls in type(value).__mro__ if cls in tables), None)


def shape_of_value(value: object, tables: Tables) -> Shape:
    """It is "mixed" if each part must be written by its own class."""
    if isinstance(value, (list, dict)):
        classes = set(map(type, value.values() if isinstance(value, dict) else value))
        if len(classes) == 1 and (cls := classes.pop()) in tables:
            return "list" if isinstance(value, list) else "dict", cls
    return class_of(value, tables) or "mixed"


def decoded(
    shape: Shape,
    tree: Any,
    decoders: Mapping[type, Decoder],
    text: Strings,
    depth: int,
) -> Any:
    """Like the generated decoders, this takes only data in its usual form."""
    if isinstance(shape, type):
        return decoders[shape](tree, text, depth)
    rest = decoders, text, depth + 1
    match shape:
        case ("optional", inner):
            return None if tree is None else decoded(inner, tree, decoders, text, depth)
        case ("list", inner):
            return [decoded(inner, x, *rest) for x in array(tree)]
        case ("dict", inner):
            return {text[k]: decoded(inner, x, *rest) for k, x in entries(tree)}
        case ("tuple", shapes):
            pairs = zip(shapes, array(tree), strict=True)
            return tuple(decoded(inner, x, *rest) for inner, x in pairs)
        case "json":
            return plain(tree, depth)
    return text[tree] if shape == "str" else _READERS[shape](tree)


def encoded(
    shape: Shape,
    value: Any,
    encoders: Mapping[type, Encoder],
    texts: Texts,
    depth: int,
) -> str:
    if isinstance(shape, type):
        return encoders[shape](value, texts, depth)
    rest = encoders, texts, depth + 1
    match shape:
        case ("optional", _) if value is None:
            return "null"
        case ("optional", inner):
            return encoded(inner, value, encoders, texts, depth)
        case ("list", inner):
            return f"[{texts.join([encoded(inner, x, *rest) for x in array(value)])}]"
        case ("dict", inner):
            items = [
                f"{texts[k]}: {encoded(inner, x, *rest)}" for k, x in entries(value)
            ]
            return f"{{{texts.join(items)}}}"
        case ("tuple", shapes):
            pairs = zip(shapes, sized(value, tuple, len(shapes)), strict=True)
            return f"[{texts.join([encoded(inner, x, *rest) for inner, x in pairs])}]"
        case "json":
            return plain_text(value, depth)
        case "str" | "bytes":
            return texts[value if shape == "str" else bytes.decode(value)]
    return str(_WRITERS[shape](value))
