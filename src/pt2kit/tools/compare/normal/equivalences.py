"""What a conversion to an older release may respell, spelled one way.

migrate follows each new release of torch; these tables stay as they are, or digests
would move. A test checks that they still cover what migrate does.
"""

import re
from collections import Counter
from collections.abc import Mapping

import pt2schema as s
from pt2kit.ir.arguments import value_names
from pt2kit.ir.walking import defined_names, read_names
from pt2kit.tools.compare.normal.operators import operator_name, writes_to_argument

_ELEMENTWISE = (
    "abs|add|celu|clamp|clamp_max|clamp_min|cos|div|elu|exp|gelu|hardsigmoid|hardswish|"
    "hardtanh|leaky_relu|log|mish|mul|neg|relu|relu6|rsqrt|selu|sigmoid|silu|sin|sqrt|"
    "sub|tanh|threshold"
)
_IN_PLACE = re.compile(rf"aten\.({_ELEMENTWISE}|detach)_\.(\w+)")
_ALLOCATING = re.compile(
    rf"aten\.({_ELEMENTWISE}|addmm|arange|avg_pool2d|batch_norm|bmm|cat|clone|"
    r"conv[123]d|conv_transpose[123]d|convolution|embedding|full|full_like|group_norm|"
    r"layer_norm|lift_fresh_copy|linear|matmul|max_pool2d|mm|ones|ones_like|softmax|"
    r"stack|zeros|zeros_like)\.\w+"
)

_ANY = object()
_WINDOW = dict.fromkeys(["window_size_left", "window_size_right"])
# Arguments that some release lacks, with the value at which they change nothing.
_DISPENSABLE: dict[str, Mapping[str, object]] = {
    "aten._assert_tensor_metadata": {"device": _ANY, "layout": _ANY},
    "aten._cslt_sparse_mm": {
        "alpha": None,
        "out_dtype": None,
        "alg_id": 0,
        "split_k": 1,
        "split_k_one_kernel": True,
        "split_k_mode": -1,
    },
    "aten._cudnn_attention_forward": {"seqused_k": None, "block_table": None},
    "aten._efficient_attention_backward": {
        "window_size": None,
        "shared_storage_dqdkdv": False,
    },
    "aten._efficient_attention_forward": {"causal_diagonal": None, "window_size": None},
    "aten._flash_attention_backward": _WINDOW | {"grad_logsumexp": None},
    "aten._flash_attention_forward": _WINDOW
    | dict.fromkeys(["seqused_k", "alibi_slopes", "block_table", "num_splits"]),
    "aten._foreach_norm": {"dtype": None},
    "aten._fused_sdp_choice": {"enable_gqa": False},
    "aten._nested_view_from_jagged": {"min_seqlen": None, "max_seqlen": None},
    "aten._nested_view_from_jagged_copy": {"min_seqlen": None, "max_seqlen": None},
    "aten._no_grad_normal_": {"generator": None},
    "aten._no_grad_uniform_": {"generator": None},
    "aten._scaled_dot_product_attention_math": {"enable_gqa": False},
    "aten._scaled_dot_product_attention_math_for_mps": {"enable_gqa": False},
    "aten._scaled_mm": {"use_fast_accum": False},
    "aten._sparse_semi_structured_linear": {"out_dtype": None},
    **{
        f"aten._validate_sparse_{layout}_tensor_args": {"check_pinning": None}
        for layout in ("bsc", "bsr", "compressed", "coo", "csc", "csr")
    },
    "aten.mkldnn_reorder_conv3d_weight": {"input_size": None},
    "aten.pad_sequence": {"padding_side": "right"},
    "aten.scaled_dot_product_attention": {"enable_gqa": False},
    "aten.stft": {"align_to_window": None},
    "prims.device_put": {"non_blocking": False},
    "prims.inductor_random": {"align_dtype": None},
    "prims.normal": {"generator": None},
    "prims.uniform": {"generator": None},
}


def operator_names(graph: s.Graph) -> list[str]:
    """One for each node. Writing to a temporary that nothing else sees is no mutation."""
    names = [operator_name(node.target) for node in graph.nodes]
    if not any(map(_IN_PLACE.fullmatch, set(names))):
        return names
    reads = Counter(name for node in graph.nodes for name in read_names(node))
    reads.update(name for output in graph.outputs for name in value_names(output))
    unshared: set[str] = set()
    for index, node in enumerate(graph.nodes):
        if (found := _IN_PLACE.fullmatch(names[index])) and (
            found[1] == "detach" or _is_unobserved(node, graph, unshared)
        ):
            names[index] = f"aten.{found[1]}.{found[2]}"
        if _ALLOCATING.fullmatch(names[index]) and not writes_to_argument(names[index]):
            unshared.update(name for name in defined_names(node) if reads[name] == 1)
    return names


def _is_unobserved(node: s.Node, graph: s.Graph, unshared: set[str]) -> bool:
    written = [value_names(item.arg) for item in node.inputs if item.name == "self"]
    # In place, the result keeps the first operand's dtype; out of place, it may widen.
    tensors = filter(None, map(graph.tensor_values.get, read_names(node)))
    is_temporary = len(written) == 1 and not unshared.isdisjoint(written[0])
    return is_temporary and len({meta.dtype for meta in tensors}) == 1


def is_dispensable(operator: str, item: s.NamedArgument) -> bool:
    defaults = _DISPENSABLE.get(operator.rpartition(".")[0], {})
    if item.name not in defaults:
        return False
    value = None if item.arg.type == "as_none" else item.arg.value
    return defaults[item.name] in (_ANY, value) and not value_names(item.arg)
