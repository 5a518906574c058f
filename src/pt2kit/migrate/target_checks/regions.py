"""Regions that turn autocast off, for a release that has no autocast regions.

transformers computes every rotary embedding in one. Outside autocast it changes nothing.
"""

import pt2schema as s
from pt2kit.ir.arguments import python_value, rename_values, value_names
from pt2kit.ir.building import NodeBuilder
from pt2kit.ir.operator_schemas import find_schema
from pt2kit.ir.walking import VALUE_TABLES, defined_names
from pt2kit.migrate.releases import operator_provider
from pt2kit.migrate.report import Report

_REGION = "torch.ops.higher_order.wrap_with_autocast"


def inline_idle_autocast(
    program: s.ExportedProgram, graphs: list[s.Graph], report: Report
) -> bool:
    """Whether there were any."""
    holders = [g for g in graphs if any(map(_is_idle, g.nodes))]
    if not holders or find_schema(_REGION, operator_provider(report.target, _REGION)):
        return False
    builder = NodeBuilder(program)
    for graph in reversed(holders):  # the inner ones first
        graph.nodes = [
            new
            for node in graph.nodes
            for new in (_inlined(node, graph, builder) if _is_idle(node) else [node])
        ]
    report.note(
        "inlined the regions that turn autocast off, so do not call the program under "
        "autocast; its digest changes"
    )
    return True


def _is_idle(node: s.Node) -> bool:
    """The arguments are the device, the dtype, `enabled`, `cache_enabled` and the body."""
    if node.target != _REGION or len(node.inputs) < 5:
        return False
    enabled, body = node.inputs[2].arg, node.inputs[4].arg
    if python_value(enabled) is not False or body.type != "as_graph":
        return False
    inner = body.as_graph.graph
    results, made = value_names(inner.outputs), value_names(node.outputs)
    defined = {name for each in inner.nodes for name in defined_names(each)}
    return len(value_names(inner.inputs)) == len(value_names(node.inputs[5:])) and len(
        made
    ) == len(results) == len(defined.intersection(results))


def _inlined(node: s.Node, graph: s.Graph, builder: NodeBuilder) -> list[s.Node]:
    body = node.inputs[4].arg.as_graph.graph
    names = dict(zip(value_names(body.outputs), defined_names(node), strict=True))
    for table in VALUE_TABLES:
        inside, outside = getattr(body, table), getattr(graph, table)
        for name in (x for each in body.nodes for x in defined_names(each)):
            if name in inside and name not in names:
                names[name] = builder.fresh_name(name)
                outside[names[name]] = inside[name]
    operands = value_names(node.inputs[5:])
    names |= zip(value_names(body.inputs), operands, strict=True)
    nodes = [rename_values(each, names) for each in body.nodes]
    for each in nodes:
        each.name = each.name and (
            names.get(each.name) or builder.fresh_name(each.name)
        )
    for held in (held for each in nodes for held in each.inputs):
        if held.arg.type == "as_graph":  # now beside the outer graph's own subgraphs
            held.arg.as_graph.name = builder.fresh_name(held.arg.as_graph.name)
    return nodes
