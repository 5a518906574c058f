"""Follow results whose layout may differ on the target to the calls that depend on it."""

import pt2schema as s
from pt2kit.ir.operators import short_target
from pt2kit.ir.walking import defined_names
from pt2kit.migrate.kernels.memory import operand
from pt2kit.migrate.kernels.shapes import merges_dimensions

_RESHAPES = {
    "aten.view.default": "aten.reshape.default",
    "aten._unsafe_view.default": "aten.reshape.default",
    "aten.view_as.default": "aten.reshape_as.default",
}
# These fail, or read other elements, on other strides, and have no form that does not.
_READS_STRIDES = (
    "aten.as_strided",
    "aten.view.dtype",
    "aten.view_as_complex",
    "aten._reshape_alias",
    "aten.sym_stride",
)
_ALWAYS_CONTIGUOUS = (
    "aten.addmm.",
    "aten.bmm.",
    "aten.embedding.",
    "aten.linear.",
    "aten.mm.",
    "aten.sym_size.",
)


def sets_layout(node: s.Node) -> bool:
    """Whether its result has one layout, whatever those of its operands."""
    name = short_target(node.target)
    if name.startswith((*_ALWAYS_CONTIGUOUS, "aten.contiguous.")):
        return True
    return name.startswith("aten.clone.") and any(
        named.arg.type == "as_memory_format"
        and named.arg.value != s.MemoryFormat.PreserveFormat
        for named in node.inputs
    )


def reads_strides(node: s.Node) -> bool:
    return short_target(node.target).startswith(_READS_STRIDES)


def is_fragile_view(node: s.Node, graph: s.Graph) -> bool:
    """Whether it is a view that some strides of its operand would not allow."""
    if short_target(node.target) not in _RESHAPES:
        return False
    names = operand(node, "self"), *defined_names(node)
    metas = [graph.tensor_values.get(name or "") for name in names]
    known = list(filter(None, metas))
    return len(known) != 2 or merges_dimensions(*known)


def make_reshape(node: s.Node) -> None:
    """The same view where the strides allow it, and else a copy."""
    node.target = f"torch.ops.{_RESHAPES[short_target(node.target)]}"
    for named in node.inputs:
        named.name = "shape" if named.name == "size" else named.name
