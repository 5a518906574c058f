"""Nodes that compute with single numbers, in a form that every release loads.

Old loaders take few of Python's operators, and no symbolic floats. Integer arithmetic
stays symbolic, where compilers can follow it. All else is done on tensors of one element.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import pt2schema as s
from pt2kit.ir.arguments import Ref, argument_refs
from pt2kit.ir.building import NodeBuilder, Result
from pt2kit.ir.dtypes import dtype_name
from pt2kit.syntax import expressions as e
from pt2kit.syntax.arithmetic import MATH_FUNCTIONS
from pt2kit.syntax.terms import COMPARISONS

# Each operator's target, and its function in an expression.
_SYMBOLIC = {
    "+": ("_operator.add", "Add"),
    "*": ("_operator.mul", "Mul"),
    "//": ("_operator.floordiv", "FloorDiv"),
    "%": ("_operator.mod", "Mod"),
    "max": ("torch.sym_max", "Max"),
    "min": ("torch.sym_min", "Min"),
    "==": ("_operator.eq", "Equality"),
    "!=": ("_operator.ne", "Unequality"),
    "<": ("_operator.lt", "StrictLessThan"),
    "<=": ("_operator.le", "LessThan"),
    ">": ("_operator.gt", "StrictGreaterThan"),
    ">=": ("_operator.ge", "GreaterThan"),
}
BITWISE = {
    "&": "bitwise_and.Tensor",
    "|": "bitwise_or.Tensor",
    "^": "bitwise_xor.Tensor",
}
GIVE_FLOATS = {
    "/": "div.Tensor",
    "**": "pow.Tensor_Tensor",
    **{f"math.{name}": f"{name}.default" for name in MATH_FUNCTIONS},
}
ROUNDING = {
    "int": "trunc.default",
    "round": "round.default",
    "math.floor": "floor.default",
    "math.ceil": "ceil.default",
}
ON_TENSORS = {
    "+": "add.Tensor",
    "*": "mul.Tensor",
    "//": "floor_divide.default",
    "%": "remainder.Tensor",
    "max": "maximum.default",
    "min": "minimum.default",
    **{x: f"{_SYMBOLIC[x][0][-2:]}.Tensor" for x in COMPARISONS},
    **BITWISE,
    **GIVE_FLOATS,
    **ROUNDING,
}
_DTYPES = {bool: s.ScalarType.BOOL, int: s.ScalarType.LONG, float: s.ScalarType.DOUBLE}
_CPU = s.Device(type="cpu")
_LONGEST_EXPRESSION = 100_000  # in characters; each node records all that it rests on


class Inexpressible(Exception):
    """No nodes can work out this part of a guard."""


class Scalar(NamedTuple):
    held: Ref | int | float
    kind: type  # bool, int or float
    expr: e.Expr | None = None  # of an int or a bool that is not held in a tensor


def constant(value: int | float) -> Scalar:
    if isinstance(value, float):
        return Scalar(value, float)
    return Scalar(int(value), int, e.Integer(int(value)))


class ScalarNodes:
    """Gathers nodes for the top graph, whose tables then describe their results."""

    def __init__(self, program: s.ExportedProgram) -> None:
        self.nodes: list[s.Node] = []
        self._graph, self._builder = program.graph_module.graph, NodeBuilder(program)
        self._made: dict[str, Ref] = {}

    def apply(self, sign: str, *operands: Scalar) -> Scalar:
        """An operator of ON_TENSORS. Those of ROUNDING give a float."""
        exprs = tuple(x.expr for x in operands if x.expr is not None)
        kind = float if sign in GIVE_FLOATS else _widest(*operands)
        result = bool if sign in COMPARISONS else kind
        if sign in _SYMBOLIC and len(exprs) == len(operands):
            target, function = _SYMBOLIC[sign]
            return self._symbolic(target, operands, e.Call(function, exprs), result)
        names = "self", "exponent" if sign == "**" else "other"
        tensors = (self.in_tensor(x, kind).held for x in operands)
        arguments = dict(zip(names, tensors, strict=False))
        return self._tensor(ON_TENSORS[sign], arguments, result)

    def choose(self, condition: Scalar, chosen: Scalar, other: Scalar) -> Scalar:
        if condition.expr and chosen.expr and other.expr:
            cases = (chosen.expr, condition.expr), (other.expr, e.Boolean(True))
            expr = e.Call("Piecewise", tuple(e.Call("ExprCondPair", x) for x in cases))
            return self._symbolic(
                "torch.sym_ite", (condition, chosen, other), expr, int
            )
        kind = _widest(chosen, other)
        arguments = {
            "condition": self.in_tensor(condition, bool).held,
            "self": self.in_tensor(chosen, kind).held,
            "other": self.in_tensor(other, kind).held,
        }
        return self._tensor("where.self", arguments, kind)

    def in_tensor(self, value: Scalar, kind: type) -> Scalar:
        placed = {"dtype": _DTYPES[kind], "device": _CPU}
        if not isinstance(value.held, Ref) or value.held.kind != "tensor":
            arguments = {"s": value.held, **placed}
            return self._tensor("scalar_tensor.default", arguments, kind)
        if value.kind is kind:
            return value
        return self._tensor("_to_copy.default", {"self": value.held, **placed}, kind)

    def item(self, tensor: Ref, meta: s.TensorMeta) -> Scalar:
        name = dtype_name(meta.dtype)
        if "complex" in name:
            raise Inexpressible(name)
        arguments = {"self": tensor, "shape": []}
        flat = replace(_one_element(meta.dtype), device=meta.device)
        alone = self._call("torch.ops.aten.reshape.default", arguments, flat)
        return self.in_tensor(Scalar(alone, object), float if "float" in name else int)

    def query(self, operator: str, arguments: dict[str, Any], expr: e.Expr) -> Scalar:
        """A size, a stride or an offset of a tensor."""
        size = s.SymInt(as_expr=_recorded(expr))
        return Scalar(
            self._call(f"torch.ops.aten.{operator}", arguments, size), int, expr
        )

    def require(self, condition: Scalar, message: str) -> None:
        operator = "_assert_scalar.default" if condition.expr else "_assert_async.msg"
        parts = e.subexpressions(condition.expr) if condition.expr else ()
        is_piecewise = any(
            isinstance(x, e.Call) and x.function == "Piecewise" for x in parts
        )
        if is_piecewise and isinstance(condition.held, Ref):
            # Newer loaders bound what is asserted, and fail on a choice. The condition
            # is recorded as true, which it is wherever the program goes on.
            self._graph.sym_bool_values[condition.held.name] = s.SymBool(as_bool=True)
        arguments = {"self": condition.held, "assert_msg": message}
        target = f"torch.ops.aten.{operator}"
        self.nodes.append(self._builder.call(self._graph, target, arguments))

    def _symbolic(
        self, target: str, operands: tuple[Scalar, ...], expr: e.Expr, kind: type
    ) -> Scalar:
        arguments = dict(zip("abc", (x.held for x in operands), strict=False))
        cls = s.SymBool if kind is bool else s.SymInt
        return Scalar(
            self._call(target, arguments, cls(as_expr=_recorded(expr))), kind, expr
        )

    def _tensor(self, operator: str, arguments: dict[str, Any], kind: type) -> Scalar:
        meta = _one_element(_DTYPES[kind])
        return Scalar(self._call(f"torch.ops.aten.{operator}", arguments, meta), kind)

    def _call(self, target: str, arguments: dict[str, Any], result: Result) -> Ref:
        key = repr((target, arguments))
        if key not in self._made:
            self.nodes.append(
                self._builder.call(self._graph, target, arguments, result)
            )
            [self._made[key]] = argument_refs(self.nodes[-1].outputs)
        return self._made[key]


def _widest(*operands: Scalar) -> type:
    return float if any(x.kind is float for x in operands) else int


def _recorded(expr: e.Expr) -> s.SymExpr:
    if len(text := e.to_srepr(expr)) > _LONGEST_EXPRESSION:
        raise Inexpressible("so long a condition")
    return s.SymExpr(expr_str=text)


def _one_element(dtype: s.ScalarType) -> s.TensorMeta:
    return s.TensorMeta(
        dtype=dtype,
        sizes=[],
        requires_grad=False,
        device=_CPU,
        strides=[],
        storage_offset=s.SymInt(as_int=0),
        layout=s.Layout.Strided,
    )
