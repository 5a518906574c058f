"""Work an expression out for given sizes."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from pt2kit.errors import Error
from pt2kit.messages import quoted
from pt2kit.syntax.arithmetic import FAILURES
from pt2kit.syntax.expressions.functions import CONSTANTS, FUNCTIONS
from pt2kit.syntax.expressions.printing import to_infix
from pt2kit.syntax.expressions.tree import Call, Constant, Expr, Rational, Symbol


def evaluate(expr: Expr, sizes: Mapping[str, int | float]) -> int | float | bool:
    """The value of `expr`, where `sizes` gives that of each symbol.

    Integer arithmetic is exact. A missing symbol or an undefined result is an `Error`.
    """
    try:
        value: int | float | Fraction = _value(expr, sizes)
        return float(value) if isinstance(value, Fraction) else value
    except FAILURES as error:
        raise Error(f"cannot work out {quoted(to_infix(expr))}: {error}") from None


def _value(expr: Expr, sizes: Mapping[str, int | float]) -> Any:
    match expr:
        case Symbol(name):
            if name not in sizes:
                raise ValueError(f"no value is given for {name}")
            return sizes[name]
        case Rational(numerator, denominator):
            return Fraction(numerator, denominator)
        case Constant(name):
            return CONSTANTS[name]
        case Call(function, args):
            compute = FUNCTIONS[function].compute
            if compute is None:
                return _value(_chosen(expr, sizes), sizes)
            result = compute(*[_value(arg, sizes) for arg in args])
            whole = isinstance(result, Fraction) and result.denominator == 1
            return result.numerator if whole else result
    return expr.value


def _chosen(choice: Call, sizes: Mapping[str, int | float]) -> Expr:
    if choice.function != "Piecewise":
        condition, if_true, if_false = choice.args
        return if_true if _value(condition, sizes) else if_false
    for pair in choice.args:
        if isinstance(pair, Call) and _value(pair.args[1], sizes):
            return pair.args[0]
    raise ValueError("no condition of a Piecewise holds")
