"""What a conversion to an older release may respell, spelled one way.

migrate follows each new release of torch; these tables stay as they are, or digests
would move. A test checks that they still cover what migrate does.
"""

from collections.abc import Mapping

import pt2schema as s
from pt2kit.ir.arguments import value_names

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


def is_dispensable(operator: str, item: s.NamedArgument) -> bool:
    defaults = _DISPENSABLE.get(operator.rpartition(".")[0], {})
    if item.name not in defaults:
        return False
    value = None if item.arg.type == "as_none" else item.arg.value
    return defaults[item.name] in (_ANY, value) and not value_names(item.arg)
