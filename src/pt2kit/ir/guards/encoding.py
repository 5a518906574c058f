"""A guard on integers as a formula for the solver, which knows only polynomials.

A quotient, a `max` and an `if` each become a new variable, with a formula that defines
it. It is named by a digest of its meaning, so no spelling or order changes the result.
"""

import functools
import hashlib
from collections.abc import Mapping

from pt2kit.ir.guards.polynomials import (
    Polynomial,
    collected,
    constant,
    minus,
    times,
    variable,
    whole_part,
)
from pt2kit.ir.guards.solver import (
    MAX_BITS,
    Formula,
    Unproved,
    all_of,
    any_of,
    nonnegative,
)
from pt2kit.syntax.guards import Guard, Input, Literal, Operation, format_guard

Bounds = tuple[int, int]

_MAX_TERMS, _MAX_DEGREE, _MAX_VARIABLES = 64, 8, 128
_OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_INTEGER_CASTS = ("int", "torch.sym_int", "math.floor", "math.ceil", "math.trunc")


def _compared(sign: str, left: Polynomial, right: Polynomial) -> Formula:
    if sign == "==":
        return nonnegative(minus(left, right), minus(right, left))
    if sign == "!=":
        return any_of(_compared("<", left, right), _compared(">", left, right))
    larger, smaller = (left, right) if ">" in sign else (right, left)
    return nonnegative(minus(larger, smaller, 0 if "=" in sign else -1))


class Encoding:
    """`failure` has a solution if the guard is false or divides by 0 for some input."""

    def __init__(self, guard: Guard, bounds: Mapping[Input, Bounds]) -> None:
        self.bounds = {format_guard(read): ends for read, ends in bounds.items()}
        self._definitions: list[Formula] = []
        self._divisors: set[Polynomial] = set()
        self._term = functools.cache(self._polynomial)
        is_false = self._is(guard, False)
        faults = (_compared("==", divisor, ()) for divisor in self._divisors)
        self.failure = all_of(any_of(is_false, *faults), *self._definitions)

    def _is(self, guard: Guard, truth: bool) -> Formula:
        match guard:
            case Operation("not", (operand,)):
                return self._is(operand, not truth)
            case Operation("and" | "or" as sign, operands):
                join = all_of if (sign == "and") == truth else any_of
                return join(*(self._is(operand, truth) for operand in operands))
            case Operation(sign, (left, right)) if sign in _OPPOSITES:
                sign = sign if truth else _OPPOSITES[sign]
                return _compared(sign, self._term(left), self._term(right))
        return _compared("!=" if truth else "==", self._term(guard), ())

    def _polynomial(self, guard: Guard) -> Polynomial:
        match guard:
            case Literal(int(number)):
                return constant(int(number))
            case Input():
                return variable(format_guard(guard))
            case Operation("if", (condition, *branches)):
                cases = self._is(condition, True), self._is(condition, False)
                return self._chosen(cases, *map(self._term, branches))
            case Operation(sign, _) if sign in _OPPOSITES or sign == "not":
                return self._term(Operation("if", (guard, Literal(1), Literal(0))))
            case Operation(sign, operands):
                return self._applied(sign, [self._term(x) for x in operands])
        raise Unproved

    def _applied(self, sign: str, operands: list[Polynomial]) -> Polynomial:
        match sign, operands:
            case "+", _:
                return collected(term for operand in operands for term in operand)
            case "neg", [value]:
                return minus((), value)
            case "*", _:
                return functools.reduce(_product, sorted(operands))
            case "**", [base, [((), power)]] if 0 < power <= _MAX_DEGREE:
                return functools.reduce(_product, [base] * power)
            case "//", [dividend, divisor]:
                return self._quotient(dividend, divisor)
            case "%", [dividend, divisor]:
                quotient = self._quotient(dividend, divisor)
                return minus(dividend, _product(quotient, divisor))
            case "max" | "torch.sym_max", [_, _, *_]:
                return self._largest(operands)
            case "min" | "torch.sym_min", [_, _, *_]:
                return minus((), self._largest([minus((), x) for x in operands]))
            case "abs", [value]:
                return self._largest([value, minus((), value)])
            case _, [value] if sign in _INTEGER_CASTS:
                return value
        raise Unproved

    def _quotient(self, dividend: Polynomial, divisor: Polynomial) -> Polynomial:
        if not divisor:
            raise Unproved
        (least, most), whole = self._span(divisor), whole_part(dividend, divisor)
        rest = minus(dividend, _product(whole, divisor))
        divisors = [least, most, *(n for n in (-1, 1) if least < n < most)]
        ends = [a // b for a in self._span(rest) for b in divisors if b] or [0]
        quotient = self._variable(("//", rest, divisor), min(ends), max(ends))
        left = minus(rest, _product(quotient, divisor))
        cases = [nonnegative(left, minus(divisor, left, -1))]
        if least <= 0:
            self._divisors.add(divisor)
            below = nonnegative(minus((), left), minus(left, divisor, -1))
            cases += [below, _compared("==", divisor, ())]
        self._definitions.append(any_of(*cases))
        if (
            least != most
        ):  # the product is of use only once the quotient's sign is known
            signs = (_compared(sign, quotient, ()) for sign in ("<", "==", ">"))
            self._definitions.append(any_of(*signs))
        return collected([*whole, *quotient])

    def _largest(self, operands: list[Polynomial]) -> Polynomial:
        """Operands that another is sure to reach are left out."""
        if len(operands) > _MAX_TERMS:
            raise Unproved
        kept: list[Polynomial] = []
        for new in sorted(operands):
            if all(self._span(minus(old, new))[0] < 0 for old in kept):
                kept = [x for x in kept if self._span(minus(new, x))[0] < 0] + [new]
        if len(kept) == 1:
            return kept[0]
        lows, highs = zip(*map(self._span, kept), strict=True)
        result = self._variable(("max", kept), max(lows), max(highs))
        self._definitions += (_compared(">=", result, x) for x in kept)
        self._definitions.append(any_of(*(_compared("<=", result, x) for x in kept)))
        return result

    def _chosen(self, cases: tuple[Formula, ...], *values: Polynomial) -> Polynomial:
        ends = [end for value in values for end in self._span(value)]
        result = self._variable(("if", cases, values), min(ends), max(ends))
        equal = [_compared("==", result, value) for value in values]
        self._definitions.append(any_of(*map(all_of, cases, equal)))
        return result

    def _variable(self, meaning: object, low: int, high: int) -> Polynomial:
        if low == high:
            return constant(low)
        name = hashlib.sha256(repr(meaning).encode()).hexdigest()
        self.bounds[name] = low, high
        if len(self.bounds) > _MAX_VARIABLES or max(-low, high) >> MAX_BITS:
            raise Unproved
        return variable(name)

    def _span(self, polynomial: Polynomial) -> Bounds:
        low = high = 0
        for monomial, factor in polynomial:
            ends = [factor]
            for name in monomial:
                ends = [
                    a * b for a in (min(ends), max(ends)) for b in self.bounds[name]
                ]
            low, high = low + min(ends), high + max(ends)
        return low, high


def _product(left: Polynomial, right: Polynomial) -> Polynomial:
    if max(len(left), len(right)) > _MAX_TERMS:
        raise Unproved
    product = times(left, right)
    if any(len(m) > _MAX_DEGREE or abs(k) >> MAX_BITS for m, k in product):
        raise Unproved
    return product
