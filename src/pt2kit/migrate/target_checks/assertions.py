"""A guard as nodes that assert it, for a release without guard code.

Nodes cannot branch, so every part of a guard is computed: `and` is the least of two truth
values, and a part that Python would skip gets an operand on which it cannot fail.
"""

import functools
import math

import pt2schema as s
from pt2kit.errors import Error
from pt2kit.ir.arguments import argument_refs
from pt2kit.ir.guards.inputs import Inputs
from pt2kit.ir.sizes import Symbolic
from pt2kit.ir.symbols import expression_of
from pt2kit.migrate.target_checks.scalar_nodes import (
    BITWISE,
    GIVE_FLOATS,
    ON_TENSORS,
    ROUNDING,
    Inexpressible,
    Scalar,
    ScalarNodes,
    constant,
)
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
from pt2kit.syntax.terms import COMPARISONS

_SYNONYMS = {
    "torch.sym_max": "max",
    "torch.sym_min": "min",
    "torch.sym_float": "float",
    "torch.sym_int": "int",
    "torch._sym_sqrt": "math.sqrt",
    "math.trunc": "int",
    "cast_symbool_to_symint_guardless": "int",
}
_QUERIES = {
    "size": "sym_size.int",
    "stride": "sym_stride.int",
    "storage_offset": "sym_storage_offset.default",
}
# Python raises for some last operands of these, where a tensor gets NaN or an infinity.
_PARTIAL = {"//", "%", *GIVE_FLOATS, *ROUNDING}
_LARGEST_POWER = 62
_ZERO, _ONE, _MINUS_ONE = map(constant, (0, 1, -1))


class Assertions:
    """Gathers the nodes to put first in the top graph."""

    def __init__(self, program: s.ExportedProgram) -> None:
        self._graph, self._inputs = program.graph_module.graph, Inputs(program)
        self._scalars = ScalarNodes(program)
        self.nodes, self._message = self._scalars.nodes, ""
        self._apply, self._choose = self._scalars.apply, self._scalars.choose

    def add(self, guard: Guard) -> None:
        self._message = f"Guard failed: {format_guard(guard)}"
        holds = self._condition(replace_inputs(guard, self._resolved), _ONE)
        self._scalars.require(holds, self._message)

    def _resolved(self, read: Input) -> Guard:
        """A constant input is checked by the loader, so its value stands for it."""
        declared = self._inputs.declared(read)
        return declared if isinstance(declared, Literal) else read

    def _condition(self, guard: Guard, reached: Scalar) -> Scalar:
        value = self._value(guard, reached)
        return value if value.kind is bool else self._apply("!=", value, _ZERO)

    def _truth(self, guard: Guard, reached: Scalar) -> Scalar:
        return self._as_number(self._condition(guard, reached))

    def _as_number(self, value: Scalar) -> Scalar:
        return self._choose(value, _ONE, _ZERO) if value.kind is bool else value

    def _value(self, guard: Guard, reached: Scalar) -> Scalar:
        """`reached` is 0 where Python would skip this part, which then must not raise."""
        if isinstance(guard, Input):
            return self._read(guard)
        if isinstance(guard, Literal) or not any(guard_inputs(guard)):
            return _constant(guard)
        sign, operands = _SYNONYMS.get(guard.operator, guard.operator), guard.operands
        if sign in ("and", "or") or (sign in ("&", "|") and _is_boolean(guard)):
            return self._junction(sign in ("and", "&"), guard, reached)
        if sign == "not":
            return self._apply("==", self._truth(operands[0], reached), _ZERO)
        if sign == "if":
            condition = self._condition(operands[0], reached)
            taken = self._choose(condition, reached, _ZERO)
            others = taken, self._choose(condition, _ZERO, reached)
            branches = map(self._as_number, map(self._value, operands[1:], others))
            return self._choose(condition, *branches)
        values = [self._as_number(self._value(x, reached)) for x in operands]
        if (exact := self._on_integers(sign, values)) is not None:
            return exact
        if sign in _PARTIAL and reached != _ONE:
            is_reached = self._apply("!=", reached, _ZERO)
            values[-1] = self._choose(is_reached, values[-1], _ONE)
        return self._operation(sign, values)

    def _junction(self, is_and: bool, guard: Operation, reached: Scalar) -> Scalar:
        if not _is_boolean(guard):  # it would give one of its operands
            raise Inexpressible(guard.operator)
        undecided = reached
        for operand in guard.operands:
            truth = self._truth(operand, undecided)
            goes_on = truth if is_and else self._minus(_ONE, truth)
            undecided = self._apply("min", undecided, goes_on)
        return self._apply("!=" if is_and else "==", undecided, _ZERO)

    def _on_integers(self, sign: str, values: list[Scalar]) -> Scalar | None:
        """What plain arithmetic gives exactly, at any size."""
        if any(value.kind is float for value in values):
            return None
        match sign, values:
            case "**", [base, Scalar(int(n))] if 0 <= n <= _LARGEST_POWER:
                return self._operation("*", [base] * n) if n > 1 else [_ONE, base][n]
            case "<<" | ">>", [value, Scalar(int(n))] if 0 <= n <= _LARGEST_POWER:
                return self._apply("*" if sign == "<<" else "//", value, constant(2**n))
            case "**", [_, exponent] if (
                not isinstance(exponent.held, int) or exponent.held > 0
            ):
                raise Inexpressible("a power that no float holds exactly")
            case "~", [value]:
                return self._minus(_MINUS_ONE, value)
            case _, [value] if sign in ROUNDING:
                return value
        return None

    def _operation(self, sign: str, values: list[Scalar]) -> Scalar:
        is_unary = sign in ROUNDING or sign.startswith("math.")
        match sign, values:
            case "neg", [value]:
                return self._apply("*", _MINUS_ONE, value)
            case "abs", [value]:
                return self._apply("max", value, self._operation("neg", values))
            case "float", [value]:
                return self._scalars.in_tensor(value, float)
            case "math.isnan", [value]:
                return self._apply("!=", value, value)
            case _, [value] if is_unary and sign in ON_TENSORS:
                result = self._apply(sign, value)
            case _, [_, _, *_] if not is_unary and sign in ON_TENSORS:
                if sign in BITWISE and any(x.kind is float for x in values):
                    raise Inexpressible(sign)
                result = functools.reduce(functools.partial(self._apply, sign), values)
            case _:
                raise Inexpressible(sign)
        if sign in _PARTIAL and result.kind is float:
            is_finite = self._apply("==", self._apply("*", result, _ZERO), _ZERO)
            self._scalars.require(is_finite, self._message)
        return self._scalars.in_tensor(result, int) if sign in ROUNDING else result

    def _minus(self, left: Scalar, right: Scalar) -> Scalar:
        return self._apply("+", left, self._operation("neg", [right]))

    def _read(self, read: Input) -> Scalar:
        refs = argument_refs(self._inputs.argument(read))
        meta = self._graph.tensor_values.get(refs[0].name) if refs else None
        if meta and read.query == "item":
            return self._scalars.item(refs[0], meta)
        is_offset = read.query == "storage_offset"
        declared = (
            meta.storage_offset if meta and is_offset else self._inputs.declared(read)
        )
        if len(refs) != 1 or not isinstance(declared, Symbolic):
            raise Inexpressible(format_guard(read))
        if isinstance(declared, s.SymFloat):
            return Scalar(refs[0], float)
        expr = expression_of(declared)
        if not read.query:
            return Scalar(refs[0], bool if refs[0].kind == "sym_bool" else int, expr)
        arguments = {"self": refs[0]} | ({} if read.dim is None else {"dim": read.dim})
        return self._scalars.query(_QUERIES[read.query], arguments, expr)


def _constant(guard: Guard) -> Scalar:
    try:
        value = evaluate_guard(guard, lambda read: None)
    except Error:
        value = None
    limit = math.inf if isinstance(value, float) else 2**63
    if not isinstance(value, int | float) or not abs(value) < limit:
        raise Inexpressible(format_guard(guard))
    return constant(value)


def _is_boolean(guard: Guard) -> bool:
    if not isinstance(guard, Operation):
        return isinstance(guard, Literal) and isinstance(guard.value, bool)
    if guard.operator in ("and", "or", "&", "|"):
        return all(map(_is_boolean, guard.operands))
    return guard.operator in ("not", "math.isnan", *COMPARISONS)
