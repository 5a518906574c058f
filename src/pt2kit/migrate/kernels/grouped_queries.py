"""Attention with `enable_gqa`, for a release that wants a key head for each query head."""

import pt2schema as s
from pt2kit.ir.arguments import named_arguments
from pt2kit.ir.building import NodeBuilder
from pt2kit.ir.operator_schemas import find_schema
from pt2kit.migrate.kernels.inserting import Inserter, set_argument, tensor
from pt2kit.migrate.kernels.memory import operand
from pt2kit.migrate.releases import operator_provider
from pt2kit.migrate.report import Report

_ATTENTION = "torch.ops.aten.scaled_dot_product_attention.default"
_HEADS = -3


def repeat_grouped_heads(
    program: s.ExportedProgram, graphs: list[s.Graph], report: Report
) -> None:
    there = find_schema(_ATTENTION, operator_provider(report.target, _ATTENTION))
    if not there or there.parameter("enable_gqa"):
        return
    graphs = [graph for graph in graphs if any(map(_is_grouped, graph.nodes))]
    if not graphs:
        return
    builder = NodeBuilder(program)
    for graph in graphs:
        nodes = []
        for node in graph.nodes:
            if _is_grouped(node):
                _repeat(around := Inserter(node, graph, builder), report)
                nodes += around.nodes
            nodes.append(node)
        graph.nodes = nodes


def _is_grouped(node: s.Node) -> bool:
    return node.target == _ATTENTION and named_arguments(node).get("enable_gqa") is True


def _repeat(around: Inserter, report: Report) -> None:
    """With a dynamic number of heads the argument stays, to be refused."""
    node = around.node
    names = {role: operand(node, role) or "" for role in ("query", "key", "value")}
    metas = [around.metas.get(name) for name in names.values()]
    heads = [x.sizes[_HEADS].value for x in metas if x and len(x.sizes) >= -_HEADS]
    counts = [count for count in heads if isinstance(count, int) and count > 0]
    if len(counts) != len(names):
        return
    for (role, name), count in zip(names.items(), counts, strict=True):
        if count != counts[0]:
            sizes = list(around.metas[name].sizes)
            sizes[_HEADS] = s.SymInt(as_int=counts[0])
            meta, repeats = around.like(name, sizes=sizes), counts[0] // count
            repeated = around.call(
                "repeat_interleave.self_int", meta, name, repeats=repeats, dim=_HEADS
            )
            set_argument(node, role, tensor(repeated))
    node.inputs = [item for item in node.inputs if item.name != "enable_gqa"]
    report.note(
        "repeated attention's keys and values for each query head, in place of "
        "enable_gqa; this changes the program's digest"
    )
