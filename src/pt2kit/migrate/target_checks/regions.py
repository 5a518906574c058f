"""Regions that the target cannot load, and whose body can stand in their place.

transformers computes every rotary embedding in a region that turns autocast off, which
changes nothing outside autocast. Caches and running averages are written under `no_grad`,
and a write can go out of place only in the graph that owns the tensor.
"""

import pt2schema as s
from pt2kit.ir.arguments import Ref, python_value, value_names
from pt2kit.ir.building import NodeBuilder
from pt2kit.ir.calls import effects_of
from pt2kit.ir.inlining import can_inline, inlined
from pt2kit.ir.operator_schemas import find_schema
from pt2kit.ir.operators import GRAD_REGION
from pt2kit.ir.subgraph_calls import operand_names
from pt2kit.ir.walking import defined_names, subgraphs
from pt2kit.migrate.releases import Feature, Release, operator_provider
from pt2kit.migrate.report import Report

_AUTOCAST = "torch.ops.higher_order.wrap_with_autocast"
_SWITCHES = {_AUTOCAST: 2, GRAD_REGION: 0}  # the position of the argument `enabled`
_NOTES = {
    _AUTOCAST: "inlined the regions that turn autocast off, so do not call the program "
    "under autocast; its digest changes",
    GRAD_REGION: "inlined the no_grad regions that would not load, and detached their "
    "operands instead; the program's digest changes",
}


def inline_regions(
    program: s.ExportedProgram, graphs: list[s.Graph], report: Report
) -> bool:
    """Whether there were any."""
    target = report.target
    holders = [g for g in graphs if any(x.target in _SWITCHES for x in g.nodes)]
    if not holders:
        return False
    builder, found = NodeBuilder(program), False
    for graph in reversed(holders):  # the inner ones first
        nodes = []
        for node in graph.nodes:
            if must_go := _must_go(node, target):
                report.note(_NOTES[node.target])
                found = True
            nodes += _inlined(node, graph, builder) if must_go else [node]
        graph.nodes = nodes
    return found


def _must_go(node: s.Node, target: Release) -> bool:
    if node.target not in _SWITCHES or len(found := subgraphs(node)) != 1:
        return False
    body, switch = found[0].graph, node.inputs[_SWITCHES[node.target] :][:1]
    if [python_value(each.arg) for each in switch] != [False]:
        return False
    if not can_inline(node, body):
        return False
    takes_sizes = any(each.type == "as_sym_int" for each in body.inputs)
    if not value_names(body.outputs) or (
        takes_sizes and not target.has(Feature.SYM_INT_INPUTS)
    ):
        return True  # no release loads a region without results
    if node.target == _AUTOCAST:
        return not find_schema(_AUTOCAST, operator_provider(target, _AUTOCAST))
    return not target.has(Feature.IN_PLACE_OPERATORS) and bool(effects_of(node).writes)


def _inlined(node: s.Node, graph: s.Graph, builder: NodeBuilder) -> list[s.Node]:
    body = subgraphs(node)[0].graph
    operands, detaching = operand_names(node, body), []
    for inner, outer in operands.items():
        if node.target == GRAD_REGION and (meta := graph.tensor_values.get(outer)):
            target, operand = "torch.ops.aten.detach.default", Ref(outer, "tensor")
            detaching.append(builder.call(graph, target, {"self": operand}, meta))
            [operands[inner]] = defined_names(detaching[-1])
    return detaching + inlined(node, body, operands, graph, builder)
