"""Which of an operator's differences a node can meet, by its dtypes, sizes and strides."""

from collections.abc import Collection, Mapping

import pt2schema as s
from pt2kit.ir.dtypes import dtype_name
from pt2kit.ir.walking import defined_names, read_names
from pt2kit.migrate.kernels.differences import LAYOUTS, Difference, modes
from pt2kit.migrate.kernels.memory import operand
from pt2kit.migrate.kernels.shapes import layouts_of, may_be_empty, may_have

# The edges are measured in fewer dtypes than ordinary inputs. These stand for the others.
_AT_THE_EDGES = {
    "float64": "float32",
    "complex64": "float32",
    "complex128": "float32",
    "int16": "int32",
    "int8": "int32",
}
_ORDINARILY = {"complex128": "complex64", "int16": "int32", "int8": "int32"}


def dtype_rank(name: str) -> int:
    """A call goes by its first operand of the lowest rank: not by an index or a mask."""
    return 0 if "float" in name or "complex" in name else 1 + (name == "bool")


class Situation:
    """One call. `unsure` names the values whose recorded strides may not be theirs."""

    def __init__(
        self,
        node: s.Node,
        graph: s.Graph,
        ranges: Mapping[str, s.RangeConstraint],
        unsure: Collection[str],
    ) -> None:
        metas = graph.tensor_values
        names = [name for name in read_names(node) if name in metas]
        self._operands = [metas[name] for name in names]
        self._ranges = ranges
        names = names or [name for name in defined_names(node) if name in metas]
        leading = min(
            names, key=lambda x: dtype_rank(dtype_name(metas[x].dtype)), default=None
        )
        self.dtype = "float32" if leading is None else dtype_name(metas[leading].dtype)
        is_known = leading is not None and leading not in unsure
        known = layouts_of(metas[leading or ""]) if is_known else None
        self._layouts = known or {"ordinary", *LAYOUTS}
        self._is_unsure = any(name in unsure for name in names)
        index = metas.get(operand(node, "index") or "")
        self._modes = modes(
            {named.name: named.arg.value for named in node.inputs},
            {"index": dtype_name(index.dtype)} if index else {},
        )
        self._has_mask = any(
            "mask" in named.name and named.arg.type != "as_none"
            for named in node.inputs
        )

    def meets(self, difference: Difference) -> bool:
        condition = difference.condition
        if not difference.modes <= self._modes or not self._has_dtype(difference):
            return False
        if difference.aspect == "layout":  # which follows that of the leading operand
            is_plain = condition not in LAYOUTS
            return ("ordinary" if is_plain else condition) in self._layouts and (
                condition != "mixed" or self._is_mixed()
            )
        if condition in LAYOUTS:
            return self._is_unsure or any(
                may_have(x, condition) for x in self._operands
            )
        if condition == "empty":
            return any(may_be_empty(meta, self._ranges) for meta in self._operands)
        if condition == "mixed":
            return self._is_mixed()
        return condition != "masked" or self._has_mask

    def _has_dtype(self, difference: Difference) -> bool:
        if difference.dtype == self.dtype:
            return True
        if difference.condition in ("ordinary", "mixed"):
            return difference.dtype == _ORDINARILY.get(self.dtype)
        if difference.condition in (*LAYOUTS, "empty"):
            return difference.dtype == "float32"
        return difference.dtype == _AT_THE_EDGES.get(self.dtype)

    def _is_mixed(self) -> bool:
        names = {dtype_name(meta.dtype) for meta in self._operands}
        return sum(dtype_rank(name) == 0 for name in names) > 1
