"""What a conversion to an older release may respell, spelled one way.

migrate follows each new release of torch; these tables stay as they are, or digests
would move. A test checks that they still cover what migrate does.
"""

import re
from collections import Counter

import pt2schema as s
from pt2kit.graph.arguments import value_names
from pt2kit.graph.normal.operators import operator_name, writes_to_argument
from pt2kit.graph.walking import defined_names, read_names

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
# Arguments that some release lacks, with the value at which they change nothing.
_DISPENSABLE: dict[str, dict[str, object]] = {
    "aten._assert_tensor_metadata.default": {"device": _ANY, "layout": _ANY},
    "aten.scaled_dot_product_attention.default": {"enable_gqa": False},
    "aten._scaled_dot_product_attention_math.default": {"enable_gqa": False},
    "aten.pad_sequence.default": {"padding_side": "right"},
    "aten.stft.default": {"align_to_window": None},
    "aten.stft.center": {"align_to_window": None},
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
    defaults = _DISPENSABLE.get(operator, {})
    if item.name not in defaults:
        return False
    value = None if item.arg.type == "as_none" else item.arg.value
    return defaults[item.name] in (_ANY, value) and not value_names(item.arg)
