"""Whether one value or argument may take the place of another."""

from typing import Any

import pt2schema as s
from pt2kit.errors import Error
from pt2kit.ir.additions import added_fields
from pt2kit.ir.arguments import (
    value_names,
)
from pt2kit.ir.editing import calls
from pt2kit.ir.formatting import format_type
from pt2kit.ir.operators import is_higher_order
from pt2kit.ir.subgraph_calls import (
    region_kind,
)
from pt2kit.ir.symbols import same_size
from pt2kit.ir.unknown import struct_type
from pt2kit.messages import quoted


def takes_number(node: s.Node, name: str) -> bool:
    """A subgraph or a delegate takes values. Only the test of `cond` may be a number."""
    if not is_higher_order(node):
        return name not in value_names(added_fields(node))
    return region_kind(node) == "cond" and name not in value_names(node.inputs[1:])


def may_stand_for(node: s.Node, old: s.Argument, new: s.Argument) -> bool:
    """A higher-order operator keeps the form of its call. A custom one is the caller's."""
    if calls.is_compiled(node.target) and not value_names(old):
        return False
    is_alike = old.type == new.type and old.type != "as_graph"
    return is_alike or not (is_higher_order(node) or calls.is_compiled(node.target))


def check_same_type(old: str, ours: Any, new: str, theirs: Any) -> None:
    if not same_type(ours, theirs):
        raise Error(
            f"{quoted(new)} is {format_type(theirs)}, and cannot stand for "
            f"{quoted(old)}, which is {format_type(ours)}"
        )


def same_type(ours: Any, theirs: Any) -> bool:
    if struct_type(ours) is not struct_type(theirs):
        return False
    if isinstance(ours, s.CustomObjArgument):
        return bool(ours.class_fqn == theirs.class_fqn)
    if not isinstance(ours, s.TensorMeta):
        return same_size(ours, theirs)
    return (
        (ours.dtype, ours.device.type) == (theirs.dtype, theirs.device.type)
        and len(ours.sizes) == len(theirs.sizes)
        and all(map(same_size, ours.sizes, theirs.sizes))
    )
