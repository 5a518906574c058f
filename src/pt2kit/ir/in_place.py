"""In-place operators that write to a temporary which nothing else sees.

Each is the same as its out-of-place form. Digests rest on these lists: they never change.
"""

from collections import Counter

import pt2schema as s
from pt2kit.ir.arguments import value_names
from pt2kit.ir.effects import writes_to_argument
from pt2kit.ir.operators import short_target
from pt2kit.ir.walking import defined_names, read_names
from pt2kit.on_demand import regex

# Both forms of these give the same dtype and layout for one input dtype.
_ELEMENTWISE = (
    "abs|add|celu|clamp|clamp_max|clamp_min|cos|div|elu|exp|gelu|hardsigmoid|hardswish|"
    "hardtanh|leaky_relu|log|mish|mul|neg|relu|relu6|rsqrt|selu|sigmoid|silu|sin|sqrt|"
    "sub|tanh|threshold"
)
_IN_PLACE = regex(rf"aten\.({_ELEMENTWISE}|detach)_\.(\w+)")
# These never return their input or a view of it.
_ALLOCATING = regex(
    rf"aten\.({_ELEMENTWISE}|addmm|arange|avg_pool2d|batch_norm|bmm|cat|clone|"
    r"conv[123]d|conv_transpose[123]d|convolution|embedding|full|full_like|group_norm|"
    r"layer_norm|lift_fresh_copy|linear|matmul|max_pool2d|mm|ones|ones_like|softmax|"
    r"stack|zeros|zeros_like)\.\w+"
)


def functional_names(graph: s.Graph) -> list[str]:
    """Each node's short target, in its out-of-place form where that is the same."""
    names = [short_target(node.target) for node in graph.nodes]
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
