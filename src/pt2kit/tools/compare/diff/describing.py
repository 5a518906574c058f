"""Steps in the words of their own file, for people."""

import pt2schema as s
from pt2kit.ir.formatting import format_argument, format_call, format_type
from pt2kit.ir.operators import short_target
from pt2kit.ir.walking import value_metadata
from pt2kit.tools.compare.diff.alignment import Side
from pt2kit.tools.compare.normal.arguments import Key, keyed_inputs
from pt2kit.tools.compare.normal.operators import DELEGATE


def name_text(side: Side, index: int) -> str:
    step = side.steps[index]
    if step.kind == "call":
        return ", ".join(step.names) or step.node.name or "_"
    if step.operator == "stored":
        return step.target
    if step.kind == "input":
        return f"input {(step.port and step.port.name) or ''.join(step.names) or index}"
    if step.target:
        return f"{step.operator} of {step.target}"
    return f"{step.operator} {side.position(index)}"


def type_text(side: Side, index: int) -> str:
    graph, names = side.flow.graph, side.steps[index].names
    return ", ".join(format_type(value_metadata(graph, name)) for name in names)


def step_text(side: Side, index: int) -> str:
    """Such as `f32[3, 8] = aten.gelu.default(linear)`."""
    step, types = side.steps[index], type_text(side, index)
    if isinstance(step.source, s.Argument):
        return types or format_argument(step.source)
    call = call_text(side, index)
    return f"{types} = {call}" if types else call


def call_text(side: Side, index: int) -> str:
    step = side.steps[index]
    backend = side.program.lowered(step).backend if step.operator == DELEGATE else None
    return short_target(format_call(step.node, first=backend))


def argument_texts(side: Side, index: int) -> dict[Key, str]:
    step = side.steps[index]
    if isinstance(step.source, s.Argument):
        texts: dict[Key, str] = {0: format_argument(step.source), "of": step.target}
        if step.port:
            texts["declared"] = format_argument(step.port.argument)
        return texts
    texts = {
        k: format_argument(item.arg) for k, item in keyed_inputs(step.node).items()
    }
    return {**texts, 0: "a delegate"} if step.operator == DELEGATE else texts
