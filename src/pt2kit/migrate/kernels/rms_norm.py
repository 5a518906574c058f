"""`rms_norm` in half precision.

Up to torch 2.5 it works in its input's dtype, and later in float32. Up to 2.6 it takes the
epsilon of its input's dtype by default, and lets a wider weight widen the result.
"""

import pt2schema as s
from pt2kit.migrate.kernels.differences import Difference
from pt2kit.migrate.kernels.inserting import Inserter, set_argument, tensor
from pt2kit.migrate.kernels.memory import operand
from pt2kit.migrate.releases import Feature, Release
from pt2kit.records import dataclass

OPERATOR = "torch.ops.aten.rms_norm.default"
_EPSILONS = {s.ScalarType.HALF: 2.0**-10, s.ScalarType.BFLOAT16: 2.0**-7}
_FLOAT32_EPSILON = 2.0**-23
_EXTREMES = "large", "huge", "small", "tiny"


@dataclass(frozen=True)
class Rewrite:
    eps: float | None  # the source's default, if it must be spelled out
    dtype: s.ScalarType | None  # to work in, if not the input's

    def __call__(self, around: Inserter) -> None:
        if self.eps is not None:
            set_argument(around.node, "eps", self.eps)
        if self.dtype is not None:
            given = operand(around.node, "input") or ""
            meta = around.like(given, dtype=self.dtype)
            cast = around.call("_to_copy.default", meta, given, dtype=self.dtype)
            set_argument(around.node, "input", tensor(cast))
        if self.dtype in (None, wanted := around.metas[around.result].dtype):
            around.nodes.append(around.node)
        else:
            raw = around.like(around.result, dtype=self.dtype)
            around.end_with("_to_copy.default", raw, dtype=wanted)


def is_in_half(node: s.Node, graph: s.Graph) -> bool:
    results = [x.as_tensor.name for x in node.outputs[:1] if x.type == "as_tensor"]
    if node.target != OPERATOR or not results or results[0] not in graph.tensor_values:
        return False
    meta = graph.tensor_values.get(operand(node, "input") or "")
    return meta is not None and meta.dtype in _EPSILONS


def choose_rewrite(
    node: s.Node, graph: s.Graph, source: Release, target: Release
) -> Rewrite | None:
    dtype = graph.tensor_values[operand(node, "input") or ""].dtype
    weight = graph.tensor_values.get(operand(node, "weight") or "")
    is_mixed = weight is not None and weight.dtype != dtype
    wide, late = Feature.RMS_NORM_IN_FLOAT32, Feature.RMS_NORM_FLOAT32_EPSILON
    differs = source.has(late) != target.has(late)
    widens = (source.has(wide) and not target.has(wide)) or (differs and is_mixed)
    has_eps = any(x.name == "eps" and x.arg.type != "as_none" for x in node.inputs)
    if not widens and (has_eps or not differs):
        return None
    default = _FLOAT32_EPSILON if source.has(late) else _EPSILONS[dtype]
    is_double = weight is not None and weight.dtype == s.ScalarType.DOUBLE
    wider = s.ScalarType.DOUBLE if is_double else s.ScalarType.FLOAT
    return Rewrite(None if has_eps else default, wider if widens else None)


def is_left(difference: Difference, source: Release, target: Release) -> bool:
    """After any rewrite. None copies the overflow of an earlier release's squares."""
    if difference.condition not in _EXTREMES:
        return difference.condition not in ("ordinary", "mixed", "zeros")
    wide = Feature.RMS_NORM_IN_FLOAT32
    return difference.dtype == "float16" and target.has(wide) and not source.has(wide)
