"""A guard as nodes that assert it, for a release without guard code.

Old loaders take few of Python's operators, so the others are written in those: `and`
as the least of two truth values, `-x` as `0 - x`.
"""

import functools
from typing import Any, NamedTuple

import pt2schema as s
from pt2kit.errors import Error
from pt2kit.ir.arguments import Ref, argument_refs
from pt2kit.ir.building import NodeBuilder
from pt2kit.ir.guards.inputs import Inputs
from pt2kit.ir.sizes import Symbolic, parsed
from pt2kit.migrate.releases import Feature, Release
from pt2kit.syntax import expressions as e
from pt2kit.syntax.guards import (
    Guard,
    Input,
    Literal,
    Operation,
    evaluate_guard,
    format_guard,
    guard_inputs,
    replace_inputs,
)

# Each operator's target, and its function in an expression.
_ARITHMETIC = {
    "+": ("_operator.add", "Add"),
    "*": ("_operator.mul", "Mul"),
    "//": ("_operator.floordiv", "FloorDiv"),
    "%": ("_operator.mod", "Mod"),
    "/": ("_operator.truediv", "FloatTrueDiv"),
    "max": ("torch.sym_max", "Max"),
    "min": ("torch.sym_min", "Min"),
}
_COMPARISONS = {
    "==": ("_operator.eq", "Equality"),
    "!=": ("_operator.ne", "Unequality"),
    "<": ("_operator.lt", "StrictLessThan"),
    "<=": ("_operator.le", "LessThan"),
    ">": ("_operator.gt", "StrictGreaterThan"),
    ">=": ("_operator.ge", "GreaterThan"),
}
_SYNONYMS = {
    "torch.sym_max": "max",
    "torch.sym_min": "min",
    "torch.sym_float": "float",
    "torch.sym_int": "int",
    "math.trunc": "int",
    "cast_symbool_to_symint_guardless": "int",
}
_QUERIES = {"size": "sym_size.int", "stride": "sym_stride.int"}
_QUERIES["storage_offset"] = "sym_storage_offset.default"
_METADATA: dict[str, type[Symbolic]] = {
    "sym_int": s.SymInt,
    "sym_bool": s.SymBool,
    "sym_float": s.SymFloat,
}
# Newer loaders bound what is asserted, and fail on these. Such a condition is recorded as
# true, which it is wherever the program goes on.
_OPAQUE = "Piecewise", "FloatTrueDiv", "ToFloat", "TruncToInt"
_LARGEST_POWER = 62
_LONGEST_EXPRESSION = 100_000  # in characters; each node records all that it rests on


class Inexpressible(Exception):
    """The release's nodes cannot work out this part of a guard."""


class _Value(NamedTuple):
    held: Ref | int | float
    expr: e.Expr
    kind: str  # a key of _METADATA


def _number(value: int | float) -> _Value:
    if isinstance(value, float):
        return _Value(value, e.Float(value), "sym_float")
    return _Value(int(value), e.Integer(int(value)), "sym_int")


_ZERO, _ONE = _number(0), _number(1)


class Assertions:
    """Gathers nodes to put first in the top graph, whose tables describe them."""

    def __init__(self, program: s.ExportedProgram, target: Release) -> None:
        self.nodes: list[s.Node] = []
        self._graph = program.graph_module.graph
        self._inputs, self._builder = Inputs(program), NodeBuilder(program)
        self._has_floats = target.has(Feature.SYM_FLOATS)
        self._made: dict[str, _Value] = {}

    def add(self, guard: Guard) -> None:
        message = f"Guard failed: {format_guard(guard)}"
        holds = self._condition(replace_inputs(guard, self._resolved), _ONE)
        calls = (x for x in e.subexpressions(holds.expr) if isinstance(x, e.Call))
        if isinstance(holds.held, Ref) and any(x.function in _OPAQUE for x in calls):
            self._graph.sym_bool_values[holds.held.name] = s.SymBool(as_bool=True)
        target = "torch.ops.aten._assert_scalar.default"
        arguments = {"self": holds.held, "assert_msg": message}
        self.nodes.append(self._builder.call(self._graph, target, arguments))

    def _resolved(self, read: Input) -> Guard:
        """A constant input is checked by the loader, so its value stands for it."""
        declared = self._inputs.declared(read)
        return declared if isinstance(declared, Literal) else read

    def _condition(self, guard: Guard, reached: _Value) -> _Value:
        value = self._value(guard, reached)
        return value if value.kind == "sym_bool" else self._apply("!=", value, _ZERO)

    def _truth(self, guard: Guard, reached: _Value) -> _Value:
        return self._as_number(self._condition(guard, reached))

    def _as_number(self, value: _Value) -> _Value:
        return self._choice(value, _ONE, _ZERO) if value.kind == "sym_bool" else value

    def _value(self, guard: Guard, reached: _Value) -> _Value:
        """`reached` is 0 where Python would skip this part, which then must not raise."""
        if isinstance(guard, Input):
            return self._read(guard)
        if isinstance(guard, Literal) or not any(guard_inputs(guard)):
            return self._constant(guard)
        sign, operands = _SYNONYMS.get(guard.operator, guard.operator), guard.operands
        if sign in ("and", "or") or (sign in ("&", "|") and _is_boolean(guard)):
            return self._junction(sign in ("and", "&"), guard, reached)
        if sign == "not":
            return self._apply("==", self._truth(operands[0], reached), _ZERO)
        if sign == "if":
            condition = self._condition(operands[0], reached)
            taken = self._choice(condition, reached, _ZERO)
            others = taken, self._choice(condition, _ZERO, reached)
            branches = map(self._as_number, map(self._value, operands[1:], others))
            return self._choice(condition, *branches)
        values = [self._as_number(self._value(x, reached)) for x in operands]
        if sign in ("//", "%", "/") and reached != _ONE:
            is_reached = self._apply("!=", reached, _ZERO)
            values[1] = self._choice(is_reached, values[1], _ONE)
        return self._operation(sign, values)

    def _constant(self, guard: Guard) -> _Value:
        try:
            value = evaluate_guard(guard, lambda read: None)
        except Error:
            value = None
        if not isinstance(value, int | float) or not abs(value) < 2**63:
            raise Inexpressible(format_guard(guard))
        return _number(value)

    def _junction(self, is_and: bool, guard: Operation, reached: _Value) -> _Value:
        if not _is_boolean(guard):  # it would give one of its operands
            raise Inexpressible(guard.operator)
        undecided = reached
        for operand in guard.operands:
            truth = self._truth(operand, undecided)
            goes_on = truth if is_and else self._minus(_ONE, truth)
            undecided = self._apply("min", undecided, goes_on)
        return self._apply("!=" if is_and else "==", undecided, _ZERO)

    def _operation(self, sign: str, values: list[_Value]) -> _Value:
        match sign, values:
            case _, [_, _, *_] if sign in _ARITHMETIC or sign in _COMPARISONS:
                return functools.reduce(functools.partial(self._apply, sign), values)
            case "neg", [value]:
                return self._minus(_ZERO, value)
            case "abs", [value]:
                return self._apply("max", value, self._minus(_ZERO, value))
            case "**", [_Value(kind="sym_int") as base, _Value(int(n))] if _is_small(n):
                return self._operation("*", [_ONE, _ONE, *[base] * n])
            case "<<" | ">>", [value, _Value(int(n))] if _is_small(n):
                return self._apply("*" if sign == "<<" else "//", value, _number(2**n))
            case "int" | "math.floor" | "math.ceil" | "round", [_Value(kind="sym_int")]:
                return values[0]
            case "float", [value]:
                expr = e.Call("ToFloat", (value.expr,))
                return self._node("torch.sym_float", [value], expr, "sym_float")
            case "int", [value]:
                expr = e.Call("TruncToInt", (value.expr,))
                return self._node("torch.sym_int", [value], expr, "sym_int")
            case "math.floor" | "math.ceil", [value]:
                whole = self._operation("int", values)
                is_floor = sign == "math.floor"
                is_past = self._apply(">" if is_floor else "<", whole, value)
                step = self._choice(is_past, _number(-1 if is_floor else 1), _ZERO)
                return self._apply("+", whole, step)
        raise Inexpressible(sign)

    def _minus(self, left: _Value, right: _Value) -> _Value:
        expr = e.Call("Add", (left.expr, e.Call("Mul", (e.Integer(-1), right.expr))))
        return self._node("_operator.sub", [left, right], expr, _kind(left, right))

    def _apply(self, sign: str, left: _Value, right: _Value) -> _Value:
        if sign == "*" and left == _ONE:
            return right
        target, function = (_ARITHMETIC | _COMPARISONS)[sign]
        kind = "sym_float" if sign == "/" else _kind(left, right)
        kind = "sym_bool" if sign in _COMPARISONS else kind
        expr = e.Call(function, (left.expr, right.expr))
        return self._node(target, [left, right], expr, kind)

    def _choice(self, condition: _Value, chosen: _Value, other: _Value) -> _Value:
        if chosen.kind != other.kind:  # `sym_ite` takes one type
            chosen, other = (self._operation("float", [x]) for x in (chosen, other))
        cases = (chosen.expr, condition.expr), (other.expr, e.Boolean(True))
        expr = e.Call("Piecewise", tuple(e.Call("ExprCondPair", x) for x in cases))
        operands = [condition, chosen, other]
        return self._node("torch.sym_ite", operands, expr, chosen.kind)

    def _read(self, read: Input) -> _Value:
        refs, declared = argument_refs(self._inputs.argument(read)), self._declared(
            read
        )
        if len(refs) != 1 or declared is None:
            raise Inexpressible(format_guard(read))
        value = declared.value
        expr = (
            parsed(value.expr_str)
            if isinstance(value, s.SymExpr)
            else _number(value).expr
        )
        if not read.query:
            return _Value(refs[0], expr, refs[0].kind)
        arguments = {"self": refs[0]} | ({} if read.dim is None else {"dim": read.dim})
        target = f"torch.ops.aten.{_QUERIES[read.query]}"
        return self._call(target, arguments, expr, "sym_int")

    def _declared(self, read: Input) -> Symbolic | None:
        argument = self._inputs.argument(read)
        if read.query == "storage_offset" and argument and argument.type == "as_tensor":
            meta = self._graph.tensor_values.get(argument.as_tensor.name)
            return meta.storage_offset if meta else None
        declared = self._inputs.declared(read)
        return declared if isinstance(declared, Symbolic) else None

    def _node(
        self, target: str, operands: list[_Value], expr: e.Expr, kind: str
    ) -> _Value:
        if kind == "sym_float" and not self._has_floats:
            raise Inexpressible("a symbolic float")
        arguments = dict(zip("abc", (x.held for x in operands), strict=False))
        return self._call(target, arguments, expr, kind)

    def _call(self, target: str, arguments: Any, expr: e.Expr, kind: str) -> _Value:
        key = repr((target, arguments))
        if key not in self._made:
            text = e.to_srepr(expr)
            if len(text) > _LONGEST_EXPRESSION:
                raise Inexpressible("so long a condition")
            result = _METADATA[kind](as_expr=s.SymExpr(expr_str=text))
            node = self._builder.call(self._graph, target, arguments, result)
            self.nodes.append(node)
            self._made[key] = _Value(argument_refs(node.outputs)[0], expr, kind)
        return self._made[key]


def _kind(*operands: _Value) -> str:
    return "sym_float" if any(x.kind == "sym_float" for x in operands) else "sym_int"


def _is_small(exponent: int) -> bool:
    return 0 <= exponent <= _LARGEST_POWER


def _is_boolean(guard: Guard) -> bool:
    if not isinstance(guard, Operation):
        return isinstance(guard, Literal) and isinstance(guard.value, bool)
    if guard.operator in ("and", "or", "&", "|"):
        return all(map(_is_boolean, guard.operands))
    return guard.operator == "not" or guard.operator in _COMPARISONS
