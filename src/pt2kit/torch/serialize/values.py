"""Fake tensors, symbolic scalars and their ranges as the schema's types."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import sympy
import torch

import pt2schema as s
from pt2kit.torch import compat
from pt2kit.torch.enums import DTYPES, LAYOUTS, stored_device

_STRIDED_LAYOUTS = (torch.strided, torch.sparse_coo)


class ValueWriter:
    """Describes values. Equal sizes share one object: a program has few distinct ones."""

    def __init__(self) -> None:
        self._sizes: dict[object, s.SymInt] = {}
        self._text = functools.cache(sympy.srepr)

    def tensor(self, tensor: torch.Tensor) -> s.TensorMeta:
        size, layout = self.sym_int, tensor.layout
        strides = tensor.stride() if layout in _STRIDED_LAYOUTS else (0,) * tensor.ndim
        return s.TensorMeta(
            dtype=DTYPES.stored(tensor.dtype),
            sizes=list(map(size, tensor.shape)),
            requires_grad=tensor.requires_grad,
            device=stored_device(tensor.device),
            strides=list(map(size, strides)),
            storage_offset=size(tensor.storage_offset()),
            layout=LAYOUTS.stored(layout),
        )

    def sym_int(self, value: int | torch.SymInt) -> s.SymInt:
        key = value if isinstance(value, int) else (value.node.expr, value.node.hint)
        if (known := self._sizes.get(key)) is None:
            known = self._sizes[key] = self._new_int(value)
        return known

    def _new_int(self, value: int | torch.SymInt) -> s.SymInt:
        if isinstance(value, int):
            return s.SymInt(as_int=value)
        expr, hint = value.node.expr, value.node.hint
        if expr.is_Integer:
            return s.SymInt(as_int=int(expr))
        stored = None if hint is None else s.SymExprHint(as_int=int(hint))
        return s.SymInt(as_expr=s.SymExpr(expr_str=self._text(expr), hint=stored))

    def sym_float(self, value: float | torch.SymFloat) -> s.SymFloat:
        if isinstance(value, float):
            return s.SymFloat(as_float=value)
        expr, hint = value.node.expr, value.node.hint
        if expr.is_Number:
            return s.SymFloat(as_float=float(expr))
        stored = None if hint is None else s.SymExprHint(as_float=float(hint))
        return s.SymFloat(as_expr=s.SymExpr(expr_str=self._text(expr), hint=stored))

    def sym_bool(self, value: bool | torch.SymBool) -> s.SymBool:
        expr = value if isinstance(value, bool) else value.node.expr
        if isinstance(expr, bool | sympy.logic.boolalg.BooleanAtom):
            return s.SymBool(as_bool=bool(expr))
        return s.SymBool(as_expr=s.SymExpr(expr_str=self._text(expr)))


def range_constraints(ranges: Mapping[Any, Any]) -> dict[str, s.RangeConstraint]:
    return {
        str(expr): s.RangeConstraint(
            min_val=_bound(allowed.lower, math.ceil),
            max_val=_bound(allowed.upper, math.floor),
        )
        for expr, allowed in ranges.items()
    }


def _bound(bound: Any, rounded: Callable[[Any], Any]) -> int | None:
    is_open = bound in (sympy.oo, -sympy.oo, compat.int_oo, -compat.int_oo)
    return None if is_open else int(rounded(bound))
