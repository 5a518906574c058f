"""What a higher-order operator hands to its subgraphs."""

from typing import Any

import pt2schema as s
from pt2kit.ir.arguments import python_value


def passed_operands(node: s.Node) -> list[Any]:
    """The arguments after the last subgraph, as `python_value`s, with lists spread.

    `cond`, `map_impl`, `while_loop` and the wrappers give these to each subgraph in order.
    """
    operands: list[Any] = []
    for value in (python_value(item.arg) for item in node.inputs):
        if isinstance(value, s.GraphArgument):
            operands.clear()
        else:
            operands += value if isinstance(value, list) else [value]
    return operands
