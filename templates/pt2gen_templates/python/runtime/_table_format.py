"""How the tables describe a schema's types, for the code that knows no schema."""

from collections.abc import Mapping
from typing import Any

Shape = Any
"""A primitive's name, a key of the tables, ("list" | "dict" | "optional", Shape), or
("tuple", (Shape, ...))."""

Row = tuple[str, str, Shape, str | None]
"""The name on the wire, the name in Python, the shape, and the default as JSON text.

The default is None if the field is required, and "" if it may be absent. An enum's
member has its value in place of a shape.
"""

Tables = Mapping[Any, tuple[Any, ...]]
"""Each type's kind ("struct", "union" or "enum"), its rows, and its options if any.

The key is its class or, in a history, which has no classes, ("ref", name). The options
are "extra": (attribute, Shape), "tag": key, "untagged": True, "base": "str", and "was":
{earlier name: current name}.
"""


def shape_text(shape: Shape) -> str:
    match shape:
        case type():
            return shape.__name__
        case ("ref", str(name)):
            return name
        case ("tuple", items):
            return f"Tuple[{', '.join(map(shape_text, items))}]"
        case (wrapper, inner):
            key = "str, " if wrapper == "dict" else ""
            return f"{wrapper.capitalize()}[{key}{shape_text(inner)}]"
    return {"unit": "Tuple[()]", "json": "Any", "mixed": "Any"}.get(shape, str(shape))


def options_of(entry: tuple[Any, ...]) -> Mapping[str, Any]:
    options: Mapping[str, Any] = entry[2] if len(entry) > 2 else {}
    return options
