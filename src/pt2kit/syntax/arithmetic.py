"""Arithmetic on numbers from a file, bounded so that none can exhaust the machine."""

import operator
from collections.abc import Callable
from typing import Any

MAX_BITS = 4096
MATH_FUNCTIONS = (
    *("sqrt", "exp", "log", "log2", "cos", "sin", "tan"),
    *("acos", "asin", "atan", "cosh", "sinh", "tanh", "asinh"),
)
# What Python raises when an operation has no result for its operands.
FAILURES = (ArithmeticError, ValueError, TypeError)


def _bits(value: Any) -> int:
    if hasattr(value, "denominator"):
        return int(max(value.numerator.bit_length(), value.denominator.bit_length()))
    return 0


def _check_bits(bits: Any) -> None:
    if bits > MAX_BITS:
        raise OverflowError(f"a value has more than {MAX_BITS} bits")


def folding(step: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    """`step` from left to right over any number of operands."""

    def fold(result: Any, *rest: Any) -> Any:
        for operand in rest:
            result = step(result, operand)
            _check_bits(_bits(result))
        return result

    return fold


def power(base: Any, exponent: Any) -> Any:
    if _bits(base) > 1 and not isinstance(exponent, float):
        _check_bits((_bits(base) - 1) * abs(exponent))
    result = base**exponent
    if isinstance(result, complex):
        raise ValueError("a power is not a real number")
    return result


def shift_left(value: int, count: int) -> int:
    _check_bits(_bits(value) + count)
    return value << count


def round_to(value: Any, digits: int | None = None) -> Any:
    _check_bits(abs(digits or 0))
    return round(value, digits)


def is_dense(*sizes_then_strides: int) -> int:
    """1 if the strides lay the elements out with no gap and no overlap, else 0."""
    rank = len(sizes_then_strides) // 2
    sizes, strides = sizes_then_strides[:rank], sizes_then_strides[rank:]
    if rank == 1 and sizes[0] < 2:
        return 1
    expected = 1
    for stride, size in sorted(zip(strides, sizes, strict=True), key=lambda p: p[0]):
        if size != 1 and stride != expected:
            return 0
        expected = multiply(expected, size)
    return 1


add = folding(operator.add)
multiply = folding(operator.mul)
