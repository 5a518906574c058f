"""Put the nodes of a subgraph in the place of the call that runs it once."""

from collections.abc import Mapping

import pt2schema as s
from pt2kit.ir.arguments import rename_values, value_names
from pt2kit.ir.building import NodeBuilder
from pt2kit.ir.subgraph_calls import operand_names
from pt2kit.ir.walking import VALUE_TABLES, defined_names


def can_inline(node: s.Node, body: s.Graph) -> bool:
    """Whether each input is a value outside, and each output a new value of its own."""
    results = value_names(body.outputs)
    defined = {name for each in body.nodes for name in defined_names(each)}
    counts = len(defined_names(node)), len(results), len(defined.intersection(results))
    return len(operand_names(node, body)) == len(body.inputs) and len(set(counts)) == 1


def inlined(
    node: s.Node,
    body: s.Graph,
    operands: Mapping[str, str],
    graph: s.Graph,
    builder: NodeBuilder,
) -> list[s.Node]:
    """Copies of the body's nodes, which read `operands` and define the call's results.

    `graph` gains the metadata of their other values. The caller puts them in their place.
    """
    names = dict(zip(value_names(body.outputs), defined_names(node), strict=True))
    for table in VALUE_TABLES:
        inside, outside = getattr(body, table), getattr(graph, table)
        for name in (x for each in body.nodes for x in defined_names(each)):
            if name in inside and name not in names:
                names[name] = builder.fresh_name(name)
                outside[names[name]] = inside[name]
    names.update(operands)
    nodes = [rename_values(each, names) for each in body.nodes]
    for each in nodes:
        each.name = each.name and (
            names.get(each.name) or builder.fresh_name(each.name)
        )
    for held in (held for each in nodes for held in each.inputs):
        if held.arg.type == "as_graph":  # now beside the outer graph's own subgraphs
            held.arg.as_graph.name = builder.fresh_name(held.arg.as_graph.name)
    return nodes
