"""What a node's target names."""

import functools

import pt2schema as s
from pt2kit.on_demand import regex

GRAD_REGION = "torch.ops.higher_order.wrap_with_set_grad_enabled"
DELEGATE_CALL = "torch.ops.higher_order.executorch_call_delegate"
_DIALECT = regex(r"torch\.ops\.|executorch\.exir\.dialects\.(edge|backend)\.ops\.")
# Namespaces that torch or ExecuTorch registers itself. Others need a user's library.
_OWN_NAMESPACE = regex(
    r"aten|prims?|higher_order|map_impl|_?quantized|quantized_decomposed|export|profiler"
    r"|c10d|_?c10d_functional|_c10d_functional_autograd|_dtensor|inductor|mkl|mkldnn"
    r"|(mkldnn_)?prepacked|onednn|sparse|(rng|debug)prims|dim_order_ops|executorch_prim"
)
_OWN_FUNCTION = regex(
    r"(torch|_operator|operator|math|builtins|memory|executorch\.exir\.memory)\."
)


def is_delegate(node: s.Node) -> bool:
    return node.target == DELEGATE_CALL


def is_higher_order(node: s.Node) -> bool:
    return node.target.startswith("torch.ops.higher_order.")


@functools.lru_cache(maxsize=4096)
def short_target(target: str) -> str:
    """`torch.ops.aten.add.Tensor`, and its edge dialect twin, as `aten.add.Tensor`."""
    dialect = _DIALECT.match(target)
    return target[dialect.end() :] if dialect else target


def is_custom_operator(target: str) -> bool:
    """Whether something beyond torch and ExecuTorch must define this target."""
    if (name := short_target(target)) != target:
        return not _OWN_NAMESPACE.fullmatch(name.partition(".")[0])
    return not _OWN_FUNCTION.match(target)
