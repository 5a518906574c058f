"""Vertices in the words of their own file, for people."""

import pt2schema as s
from pt2kit.ir.effects import DELEGATE
from pt2kit.ir.formatting import format_argument, format_call, format_type
from pt2kit.ir.operators import short_target
from pt2kit.ir.walking import value_metadata
from pt2kit.tools.compare.diff.alignment import Side
from pt2kit.tools.compare.normal.arguments import Key, keyed_inputs


def name_text(side: Side, index: int) -> str:
    vertex = side.vertices[index]
    if vertex.kind == "call":
        return ", ".join(vertex.names) or vertex.node.name or "_"
    if vertex.operator == "stored":
        return vertex.target
    if vertex.kind == "input":
        return f"input {(vertex.port and vertex.port.name) or ''.join(vertex.names) or index}"
    if vertex.target:
        return f"{vertex.operator} of {vertex.target}"
    return f"{vertex.operator} {side.position(index)}"


def type_text(side: Side, index: int) -> str:
    graph, names = side.flow.graph, side.vertices[index].names
    return ", ".join(format_type(value_metadata(graph, name)) for name in names)


def vertex_text(side: Side, index: int) -> str:
    """Such as `f32[3, 8] = aten.gelu.default(linear)`."""
    vertex, types = side.vertices[index], type_text(side, index)
    if isinstance(vertex.source, s.Argument):
        return types or format_argument(vertex.source)
    call = call_text(side, index)
    return f"{types} = {call}" if types else call


def call_text(side: Side, index: int) -> str:
    vertex = side.vertices[index]
    backend = (
        side.program.delegate(vertex).backend if vertex.operator == DELEGATE else None
    )
    return short_target(format_call(vertex.node, first=backend))


def argument_texts(side: Side, index: int) -> dict[Key, str]:
    vertex = side.vertices[index]
    if isinstance(vertex.source, s.Argument):
        texts: dict[Key, str] = {0: format_argument(vertex.source), "of": vertex.target}
        if vertex.port:
            texts["declared"] = format_argument(vertex.port.argument)
        return texts
    texts = {
        k: format_argument(item.arg) for k, item in keyed_inputs(vertex.node).items()
    }
    return {**texts, 0: "a delegate"} if vertex.operator == DELEGATE else texts
