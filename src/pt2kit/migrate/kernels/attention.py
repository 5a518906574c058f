"""Masked attention, for releases whose softmax makes NaN of scores that are all -inf.

From torch 2.5 a query whose keys are all masked gives zeros. Before, it gives NaN, and in
2.3 so does any query whose first block of keys is all masked.
"""

import pt2schema as s
from pt2kit.ir.arguments import python_value
from pt2kit.ir.operator_schemas import find_schema
from pt2kit.ir.walking import Values, defined_names, read_names
from pt2kit.migrate.kernels.inserting import Inserter, set_argument, tensor
from pt2kit.migrate.kernels.memory import Memory, operand, written_names
from pt2kit.migrate.releases import Feature, Release

OPERATORS = (
    "aten.scaled_dot_product_attention.default",
    "aten._scaled_dot_product_flash_attention_for_cpu.default",
    "aten._scaled_dot_product_attention_math.default",
)
KEYS_IN_A_BLOCK = 512
LOWEST = {
    s.ScalarType.HALF: -65504.0,
    s.ScalarType.BFLOAT16: -(2 - 2**-7) * 2.0**127,
    s.ScalarType.FLOAT: -(2 - 2**-23) * 2.0**127,
    s.ScalarType.DOUBLE: -(2 - 2**-52) * 2.0**1023,
}
# Each element of their result is one of an operand, a number among the arguments, 0 or 1.
_SELECTING = frozenset(
    [
        "_to_copy",
        "_unsafe_view",
        "cat",
        "clone",
        "copy",
        "full",
        "full_like",
        "index",
        "masked_fill",
        "ones",
        "repeat",
        "scalar_tensor",
        "select_scatter",
        "slice_scatter",
        "tril",
        "triu",
        "where",
        "zeros",
        "zeros_like",
    ]
)


class FiniteTensors:
    """Those known to hold no infinity, as do masks that are built of the lowest float."""

    def __init__(self, graph: s.Graph, memory: Memory) -> None:
        self._metas, self._memory = graph.tensor_values, memory
        self._unknown = {memory.storage(name) for name in Values(graph).inputs}
        for node in graph.nodes:
            if not self._gives_finite(node):
                names = *defined_names(node), *written_names(node)
                floats = filter(self._is_float, names)
                self._unknown.update(map(memory.storage, floats))

    def __contains__(self, name: str) -> bool:
        is_unknown = self._memory.storage(name) in self._unknown
        return not (is_unknown and self._is_float(name))

    def _is_float(self, name: str) -> bool:
        return name in self._metas and self._metas[name].dtype in LOWEST

    def _gives_finite(self, node: s.Node) -> bool:
        schema, results = find_schema(node.target), defined_names(node)
        if not schema or not results or not self._is_float(results[0]):
            return False
        operands = read_names(node)
        if not all(name in self for name in operands):
            return False
        dtype = self._metas[results[0]].dtype
        dtypes = [self._metas[name].dtype for name in operands if name in self._metas]
        numbers = [x.arg.value for x in node.inputs if x.arg.type == "as_float"]
        if any(LOWEST.get(each, 0) < LOWEST[dtype] for each in dtypes):
            return False  # a cast may overflow
        if not all(abs(number) <= -LOWEST[dtype] for number in numbers):
            return False
        name = schema.name.split(".")[1].removesuffix("_")
        if name == "mul":
            return s.ScalarType.BOOL in dtypes
        return name in _SELECTING or bool(schema.aliased and not schema.written)


def can_rewrite(node: s.Node, graph: s.Graph) -> bool:
    """Beside a mask, `is_causal` would hide keys that the mask does not show."""
    if node.target.removeprefix("torch.ops.") not in OPERATORS:
        return False
    mask = graph.tensor_values.get(operand(node, "attn_mask") or "")
    results = [x.as_tensor.name for x in node.outputs[:1] if x.type == "as_tensor"]
    result = graph.tensor_values.get(results[0]) if results else None
    is_causal = any(x.name == "is_causal" and python_value(x.arg) for x in node.inputs)
    if not mask or not mask.sizes or not result or is_causal:
        return False
    if mask.dtype == s.ScalarType.BOOL:  # the inner operators would add it as numbers
        return result.dtype in LOWEST and node.target.endswith(OPERATORS[0])
    return result.dtype in LOWEST and mask.dtype in LOWEST


def is_rewritten(node: s.Node, values: Values) -> bool:
    """Whether its masked rows are zeroed already, as after an earlier conversion."""

    def source(name: str | None, operators: str, argument: str) -> str | None:
        made = values.producer(name) if name and name in values else None
        stems = tuple(f"torch.ops.aten.{each}." for each in operators.split())
        is_such = made and made.target.startswith(stems)
        return operand(made, argument) if made and is_such else None

    result, mask = defined_names(node)[0], operand(node, "attn_mask")
    users = values.users(result)
    if len(users) != 1 or result in values.outputs or not defined_names(users[0]):
        return False
    rows = source(defined_names(users[0])[0], "masked_fill", "mask")
    hidden = source(rows, "all", "self")
    is_tested = source(hidden, "logical_not isneginf", "self") == mask
    return bool(hidden) and (is_tested or source(mask, "masked_fill", "mask") == hidden)


def zero_masked_rows(around: Inserter, target: Release) -> None:
    mask = operand(around.node, "attn_mask")
    assert mask, "can_rewrite has looked"
    meta = around.metas[mask]
    test = "logical_not" if meta.dtype == s.ScalarType.BOOL else "isneginf"
    flags = around.like(mask, dtype=s.ScalarType.BOOL)
    hidden = around.call(f"{test}.default", flags, mask)
    *outer, keys = meta.sizes
    is_long = keys.type != "as_int" or keys.as_int > KEYS_IN_A_BLOCK
    if is_long and not target.has(Feature.MASKED_FIRST_KEYS):
        set_argument(around.node, "attn_mask", tensor(_finite(around, mask, hidden)))
    column = around.like(hidden, sizes=[*outer, s.SymInt(as_int=1)])
    rows = around.call("all.dim", column, hidden, dim=-1, keepdim=True)
    raw = around.metas[around.result]
    around.end_with("masked_fill.Scalar", raw, mask=tensor(rows), value=0.0)


def _finite(around: Inserter, mask: str, hidden: str) -> str:
    """The mask with the lowest float for -inf, and well above that for all else."""
    is_bool = around.metas[mask].dtype == s.ScalarType.BOOL
    dtype = around.metas[around.result if is_bool else mask].dtype
    meta, lowest = around.like(mask, dtype=dtype), LOWEST[dtype]
    if is_bool:
        shown = around.call("zeros_like.default", meta, mask, dtype=dtype)
    else:
        shown = around.call("clamp_min.default", meta, mask, min=lowest / 2)
    return around.call(
        "masked_fill.Scalar", meta, shown, mask=tensor(hidden), value=lowest
    )
