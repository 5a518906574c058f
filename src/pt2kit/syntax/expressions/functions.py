"""Every function that an expression may name: sympy's and torch's own."""

import math
import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from types import MappingProxyType
from typing import Any, NamedTuple

from pt2kit.syntax import arithmetic


class Function(NamedTuple):
    arity: int | None  # None: one argument or more
    compute: Callable[..., Any] | None  # None: it chooses which arguments to work out


def _exact_power(base: Any, exponent: Any) -> Any:
    return arithmetic.power(Fraction(base) if type(base) is int else base, exponent)


def _true_divide(dividend: Any, divisor: Any) -> float:
    return float(dividend / divisor)


_SYMPY = {
    "Add": Function(None, arithmetic.add),
    "Mul": Function(None, arithmetic.multiply),
    "Pow": Function(2, _exact_power),
    "Mod": Function(2, operator.mod),
    "Max": Function(None, lambda *values: max(values)),
    "Min": Function(None, lambda *values: min(values)),
    "Abs": Function(1, abs),
    "floor": Function(1, math.floor),
    "ceiling": Function(1, math.ceil),
    "Equality": Function(2, operator.eq),
    "Unequality": Function(2, operator.ne),
    "LessThan": Function(2, operator.le),
    "GreaterThan": Function(2, operator.ge),
    "StrictLessThan": Function(2, operator.lt),
    "StrictGreaterThan": Function(2, operator.gt),
    "And": Function(None, lambda *values: all(values)),
    "Or": Function(None, lambda *values: any(values)),
    "Xor": Function(None, lambda *values: sum(map(bool, values)) % 2 == 1),
    "Not": Function(1, operator.not_),
    "ITE": Function(3, None),
    "Piecewise": Function(None, None),
    "ExprCondPair": Function(2, None),
}
_TORCH = {
    "FloorDiv": Function(2, operator.floordiv),
    "CleanDiv": Function(2, operator.floordiv),
    "CeilDiv": Function(2, lambda a, b: -(-a // b)),
    "PythonMod": Function(2, operator.mod),
    "ModularIndexing": Function(3, lambda a, b, c: a // b % c),
    "Where": Function(3, None),
    "LShift": Function(2, arithmetic.shift_left),
    "RShift": Function(2, operator.rshift),
    "PowByNatural": Function(2, _exact_power),
    "FloatPow": Function(2, math.pow),
    "FloatTrueDiv": Function(2, _true_divide),
    "IntTrueDiv": Function(2, _true_divide),
    "CeilToInt": Function(1, math.ceil),
    "FloorToInt": Function(1, math.floor),
    "TruncToInt": Function(1, math.trunc),
    "TruncToFloat": Function(1, lambda a: float(math.trunc(a))),
    "RoundToInt": Function(1, round),
    "RoundDecimal": Function(2, lambda a, n: arithmetic.round_to(float(a), n)),
    "ToFloat": Function(1, float),
    "Identity": Function(1, lambda a: a),
    "IsNonOverlappingAndDenseIndicator": Function(None, arithmetic.is_dense),
    "BitwiseFn_bitwise_and": Function(2, operator.and_),
    "BitwiseFn_bitwise_or": Function(2, operator.or_),
    "BitwiseFn_bitwise_xor": Function(2, operator.xor),
    **{
        f"OpaqueUnaryFn_{name}": Function(1, getattr(math, name))
        for name in arithmetic.MATH_FUNCTIONS
    },
}
# Written by releases that did not yet keep integer and float arithmetic apart.
_RETIRED = {
    "TrueDiv": Function(2, _true_divide),
    "Trunc": Function(1, math.trunc),
    "Round": Function(1, round),
    **{
        name: Function(1, getattr(math, name))
        for name in arithmetic.MATH_FUNCTIONS
        if name not in ("sqrt", "log2")
    },
}
FUNCTIONS: Mapping[str, Function] = MappingProxyType(_SYMPY | _TORCH | _RETIRED)

# The functions that infix text spells with a sign, or by a short name.
SIGNS = {
    "LessThan": "<=",
    "GreaterThan": ">=",
    "StrictLessThan": "<",
    "StrictGreaterThan": ">",
    "And": "&",
    "Or": "|",
    "Xor": "^",
}
SHORT_NAMES = {"Equality": "Eq", "Unequality": "Ne"}
CONSTANTS = {
    "oo": math.inf,
    "-oo": -math.inf,
    "int_oo": math.inf,
    "-int_oo": -math.inf,
    "zoo": math.nan,
    "nan": math.nan,
}
