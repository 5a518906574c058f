"""What a node's target names."""

import re

import pt2schema as s

DELEGATE_CALL = "torch.ops.higher_order.executorch_call_delegate"
_PREFIXES = (
    "torch.ops.",
    "executorch.exir.dialects.edge.ops.",
    "executorch.exir.dialects.backend.ops.",
)
# Namespaces that torch or ExecuTorch registers itself. Others need a user's library.
_OWN_NAMESPACES = frozenset(
    [
        "aten",
        "prim",
        "prims",
        "higher_order",
        "map_impl",
        "quantized",
        "_quantized",
        "quantized_decomposed",
        "export",
        "profiler",
        "c10d",
        "c10d_functional",
        "_c10d_functional",
        "_c10d_functional_autograd",
        "_dtensor",
        "inductor",
        "mkldnn",
        "mkldnn_prepacked",
        "mkl",
        "onednn",
        "prepacked",
        "sparse",
        "rngprims",
        "debugprims",
        "dim_order_ops",
        "executorch_prim",
    ]
)
_OWN_FUNCTION = re.compile(
    r"(torch|_operator|operator|math|builtins|memory|executorch\.exir\.memory)\."
)


def is_delegate(node: s.Node) -> bool:
    return node.target == DELEGATE_CALL


def short_target(target: str) -> str:
    """`torch.ops.aten.add.Tensor`, and its edge dialect twin, as `aten.add.Tensor`."""
    for prefix in _PREFIXES:
        if target.startswith(prefix):
            return target[len(prefix) :]
    return target


def is_custom_operator(target: str) -> bool:
    """Whether something beyond torch and ExecuTorch must define this target."""
    if target.startswith(_PREFIXES):
        return short_target(target).partition(".")[0] not in _OWN_NAMESPACES
    return not _OWN_FUNCTION.match(target)
