"""How the graphs inside a node are tied to the graph around it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pt2schema as s
from pt2kit.ir.arguments import Ref, python_value
from pt2kit.ir.operators import is_delegate, short_target
from pt2kit.ir.subgraph_calls import passed_operands
from pt2kit.tools.view.boxes import Box, Value

# A file names neither the arguments of these operators nor, reliably, their subgraphs.
_PARAMETERS = {
    "cond": ("pred", "true_fn", "false_fn", "operands"),
    "while_loop": ("cond_fn", "body_fn", "carried", "additional"),
    "map_impl": ("f", "mapped", "operands"),
    "scan": ("combine_fn", "init", "xs", "additional"),
}
_ROLES = {"cond": ("true", "false"), "while_loop": ("condition", "body")}
_PASS_OPERANDS = ("wrap", "invoke_subgraph", "strict_mode", *_PARAMETERS)


def _operator(node: s.Node) -> str:
    return short_target(node.target).removeprefix("higher_order.")


def parameter_name(node: s.Node, index: int) -> str:
    """For an argument that has no name in the file."""
    names = _PARAMETERS.get(_operator(node), ())
    return names[index] if index < len(names) else str(index)


def tie(call: Box, node: s.Node, values: Mapping[str, Value]) -> None:
    """Name the branches of `call`, and lead their inputs and outputs to `values`."""
    if is_delegate(node):
        graphs, operands = [call], _spread([item.arg for item in node.inputs[1:]])
    elif _operator(node).startswith(_PASS_OPERANDS):
        # `invoke_subgraph` puts a name before its operands.
        operands = [x for x in passed_operands(node) if not isinstance(x, str)]
        are_branches = all(child.is_branch for child in call.children)
        graphs = call.children if are_branches else [call]
    else:
        return
    roles = _ROLES.get(_operator(node), ())
    if len(roles) == len(graphs):
        for graph, role in zip(graphs, roles, strict=True):
            graph.title, graph.note = role, graph.name
    for graph in graphs:
        _pair(list(_ends(graph, "input")), operands, values)
        if graph.title != "condition":
            _pair(list(_ends(graph, "output")), _spread(node.outputs), values)


def _spread(arguments: list[s.Argument]) -> list[Any]:
    given = map(python_value, arguments)
    return [x for each in given for x in (each if isinstance(each, list) else [each])]


def _ends(graph: Box, kind: str) -> Iterator[Box]:
    """The inputs or outputs that the caller sees. Many are folded into sections."""
    for box in graph.children:
        if box.kind == "section":
            yield from _ends(box, kind)
        elif box.kind == kind and "target" not in box.facts:
            yield box


def _pair(ends: list[Box], outer: Sequence[Any], values: Mapping[str, Value]) -> None:
    if len(ends) == len(outer):  # else there is no telling which is which
        for end, given in zip(ends, outer, strict=True):
            end.outer = values.get(given.name) if isinstance(given, Ref) else None
