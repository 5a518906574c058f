"""In-place operators, which torch 2.3 and 2.4 refuse to load.

One that writes to a temporary which nothing else sees is the same as its out-of-place
form. Any other would need the graph traced again, and is refused.
"""

from collections import Counter

import pt2schema as s
from pt2kit.ir.arguments import value_names
from pt2kit.ir.walking import defined_names, read_names
from pt2kit.migrate.releases import Feature
from pt2kit.migrate.report import Report, place_of
from pt2kit.migrate.target_checks import catalog

_ATEN = "torch.ops.aten."
# Elementwise, so that both forms give the same dtype and layout for one input dtype.
_ELEMENTWISE = frozenset(
    [
        "abs",
        "add",
        "celu",
        "clamp",
        "clamp_max",
        "clamp_min",
        "cos",
        "div",
        "elu",
        "exp",
        "gelu",
        "hardsigmoid",
        "hardswish",
        "hardtanh",
        "leaky_relu",
        "log",
        "mish",
        "mul",
        "neg",
        "relu",
        "relu6",
        "rsqrt",
        "selu",
        "sigmoid",
        "silu",
        "sin",
        "sqrt",
        "sub",
        "tanh",
        "threshold",
    ]
)
# These never return their input or a view of it.
_ALLOCATING = _ELEMENTWISE | frozenset(
    [
        "addmm",
        "arange",
        "avg_pool2d",
        "batch_norm",
        "bmm",
        "cat",
        "clone",
        "conv1d",
        "conv2d",
        "conv3d",
        "conv_transpose1d",
        "conv_transpose2d",
        "conv_transpose3d",
        "convolution",
        "embedding",
        "full",
        "full_like",
        "group_norm",
        "layer_norm",
        "lift_fresh_copy",
        "linear",
        "matmul",
        "max_pool2d",
        "mm",
        "ones",
        "ones_like",
        "softmax",
        "stack",
        "zeros",
        "zeros_like",
    ]
)


def make_functional(graphs: list[s.Graph], report: Report) -> None:
    for graph in graphs:
        for old, new in respell_out_of_place(graph):
            old, new = (name.removeprefix("torch.ops.") for name in (old, new))
            report.note(f"rewrote {old} as {new}, which gives the same there")
        for node in graph.nodes:
            if catalog.mutates(node.target):
                report.require(place_of(node), Feature.IN_PLACE_OPERATORS)


def respell_out_of_place(graph: s.Graph) -> list[tuple[str, str]]:
    """Rewrite what can be. Returns each old target with its new one."""
    if not any("_." in node.target for node in graph.nodes):
        return []
    reads = Counter(name for node in graph.nodes for name in read_names(node))
    reads.update(value_names(graph.outputs))
    unshared: set[str] = set()
    changes = []
    for node in graph.nodes:
        name, _, overload = node.target.removeprefix(_ATEN).partition(".")
        if name.endswith("_") and _is_unobserved(node, name[:-1], graph, unshared):
            name = name[:-1]
            changes.append((node.target, f"{_ATEN}{name}.{overload}"))
            node.target = changes[-1][1]
        if name in _ALLOCATING and not catalog.mutates(node.target):
            unshared.update(n for n in defined_names(node) if reads[n] == 1)
    return changes


def _is_unobserved(node: s.Node, name: str, graph: s.Graph, unshared: set[str]) -> bool:
    if name == "detach":  # changes no element
        return True
    operands = read_names(node)
    if name not in _ELEMENTWISE or not operands or operands[0] not in unshared:
        return False
    # In place, the result keeps the first operand's dtype; out of place, it may widen.
    tensors = filter(None, map(graph.tensor_values.get, operands))
    return len({meta.dtype for meta in tensors}) == 1
