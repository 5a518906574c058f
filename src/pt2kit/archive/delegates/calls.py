"""Finds the nodes that call a delegate."""

from collections.abc import Iterator

from pt2schema import Graph, Node


def is_delegate(node: Node) -> bool:
    return node.target == "torch.ops.higher_order.executorch_call_delegate"


def delegate_calls(graph: Graph) -> Iterator[Node]:
    """In order, with those of subgraphs."""
    for node in graph.nodes:
        if is_delegate(node):
            yield node
        for named in node.inputs:
            if named.arg.type == "as_graph":
                yield from delegate_calls(named.arg.as_graph.graph)
