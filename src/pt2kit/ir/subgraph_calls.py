"""What a higher-order operator hands to its subgraphs."""

from typing import Any

import pt2schema as s
from pt2kit.ir.arguments import Ref, python_value
from pt2kit.ir.operators import short_target

# The positions of the subgraphs. All that follows them is passed on to each.
SUBGRAPH_POSITIONS = {
    "cond": (1, 2),
    "map_impl": (0,),
    "while_loop": (0, 1),
    "wrap_with_autocast": (4,),
    "wrap_with_set_grad_enabled": (1,),
}
# How many lists of operands these take. Only the last reaches a subgraph unchanged.
_OPERAND_LISTS = {"cond": 1, "map_impl": 2, "while_loop": 2}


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


def region_kind(node: s.Node) -> str | None:
    """The operator's name, if it is one of those above and is called in the usual way."""
    kind = short_target(node.target).removeprefix("higher_order.")
    if kind not in SUBGRAPH_POSITIONS:
        return None
    rest = [item.arg.value for item in node.inputs[SUBGRAPH_POSITIONS[kind][-1] + 1 :]]
    lists = sum(isinstance(each, list) for each in rest)
    is_usual = lists == _OPERAND_LISTS.get(kind, 0) and lists in (0, len(rest))
    return kind if is_usual else None


def takes_lists(kind: str) -> bool:
    return kind in _OPERAND_LISTS


def shared_operands(node: s.Node) -> list[Any]:
    """The last operands, which are also the last inputs of each subgraph, unchanged.

    The rows of a `map` and the values that a loop carries are not among them.
    """
    if (kind := region_kind(node)) is None:
        return []
    if takes_lists(kind):
        return list(python_value(node.inputs[-1].arg))
    rest = node.inputs[SUBGRAPH_POSITIONS[kind][-1] + 1 :]
    return [python_value(item.arg) for item in rest]


def operand_names(node: s.Node, subgraph: s.Graph) -> dict[str, str]:
    """For each input of a subgraph that is a shared operand, the value outside."""
    inputs = map(python_value, reversed(subgraph.inputs))
    pairs = list(zip(inputs, reversed(shared_operands(node)), strict=False))
    return {
        inner.name: outer.name
        for inner, outer in reversed(pairs)
        if isinstance(inner, Ref) and isinstance(outer, Ref)
    }
