"""Put values or other expressions in the place of symbols, and fold the result."""

import math
from collections.abc import Iterable, Mapping

from pt2kit.syntax.expressions.evaluation import evaluate
from pt2kit.syntax.expressions.printing import to_infix
from pt2kit.syntax.expressions.tree import (
    Boolean,
    Call,
    Expr,
    Float,
    Integer,
    Symbol,
    symbols,
)

# A sum, as the integer factor of each term. The term None stands for 1.
_Sum = dict[Expr | None, int]


def substitute(expr: Expr, values: Mapping[str, "int | float | Expr"]) -> Expr:
    """`expr` with symbols replaced. What has no symbol left becomes a number."""
    if isinstance(expr, Symbol):
        value = values.get(expr.name, expr)
        return literal(value) if isinstance(value, int | float) else value
    names = symbols(expr)
    if not isinstance(expr, Call) or values.keys().isdisjoint(names):
        return expr
    numbers = {n: x for n in names if isinstance(x := values.get(n), int | float)}
    if len(numbers) == len(names) and expr.function != "ExprCondPair":
        return literal(evaluate(expr, numbers))
    return fold(expr.function, *(substitute(arg, values) for arg in expr.args))


def literal(value: int | float) -> Expr:
    if isinstance(value, bool):
        return Boolean(value)
    return Integer(value) if isinstance(value, int) else Float(value)


def fold(function: str, *args: Expr) -> Expr:
    """The call, with sums and products collected as sympy collects them."""
    call = Call(function, args)
    if not symbols(call) and function != "ExprCondPair":
        return literal(evaluate(call, {}))
    match function, args:
        case "Add", _:
            return _joined(_terms(args))
        case "Mul", _:
            return _product(args)
        case "FloorDiv" | "CleanDiv", (dividend, Integer(divisor)) if divisor > 0:
            terms = _terms([dividend])
            common = math.gcd(divisor, *(n for term, n in terms.items() if term))
            rest = _joined({term: n // common for term, n in terms.items()})
            if common == divisor:
                return rest
            return Call(function, (rest, Integer(divisor // common)))
    return call


def normalized(expr: Expr) -> Expr:
    """Folded, with terms and factors in one order. Equal results are equal sizes."""
    if not isinstance(expr, Call):
        return expr
    function = "FloorDiv" if expr.function == "CleanDiv" else expr.function
    folded = fold(function, *map(normalized, expr.args))
    if isinstance(folded, Call) and folded.function in ("Add", "Mul", "Max", "Min"):
        return Call(folded.function, tuple(sorted(folded.args, key=to_infix)))
    return folded


def _factors(args: Iterable[Expr]) -> tuple[int, list[Expr]]:
    flat = [x for arg in args for x in _operands(arg, "Mul")]
    number = math.prod(x.value for x in flat if isinstance(x, Integer))
    return number, [x for x in flat if not isinstance(x, Integer)]


def _operands(expr: Expr, function: str) -> list[Expr]:
    if isinstance(expr, Call) and expr.function == function:
        return [x for arg in expr.args for x in _operands(arg, function)]
    return [expr]


def _terms(args: Iterable[Expr]) -> _Sum:
    found: _Sum = {}
    for each in (x for arg in args for x in _operands(arg, "Add")):
        number, rest = _factors([each])
        term = _scaled(1, rest) if rest else None
        found[term] = found.get(term, 0) + number
    return found


def _product(args: Iterable[Expr]) -> Expr:
    number, rest = _factors(args)
    if len(rest) > 1:
        return _scaled(number, rest) if number else Integer(0)
    return _joined({term: number * n for term, n in _terms(rest).items()})


def _scaled(number: int, factors: list[Expr]) -> Expr:
    args = factors if number == 1 else [Integer(number), *factors]
    return args[0] if len(args) == 1 else Call("Mul", tuple(args))


def _joined(terms: _Sum) -> Expr:
    """The number comes last: torch looks a range up by text such as `s0 + 1`."""
    args = [_scaled(n, _operands(x, "Mul")) for x, n in terms.items() if x and n]
    if terms.get(None) or not args:
        args.append(Integer(terms.get(None, 0)))
    return args[0] if len(args) == 1 else Call("Add", tuple(args))
