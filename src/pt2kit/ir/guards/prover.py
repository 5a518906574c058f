"""Proving that a guard holds for every input that the check by shapes lets through.

Sums of sizes are kept as linear forms, so that `y == x + 1` cancels; all else becomes
an interval. What that leaves open is tried value by value, if there are few.
"""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

import pt2schema as s
from pt2kit.errors import Error
from pt2kit.ir.guards.inputs import Inputs, Line
from pt2kit.syntax.guards import (
    Guard,
    Input,
    Literal,
    Operation,
    evaluate_guard,
    guard_inputs,
)

MAX_TRIALS = 200_000  # for all the guards of a program
_CONSTANTS = {"as_int", "as_float", "as_bool", "as_string"}


Exact = int | Fraction


class _Unknown(Exception):
    """The guard reads or does something that the proof does not follow."""


@dataclass(frozen=True, slots=True)
class _Form:
    """Some number from `low` to `high`, plus a multiple of each symbol."""

    low: Exact
    high: Exact
    slopes: Mapping[str, Exact] = field(default_factory=dict)

    def __add__(self, other: "_Form") -> "_Form":
        symbols = self.slopes.keys() | other.slopes.keys()
        slopes = {x: self.slopes.get(x, 0) + other.slopes.get(x, 0) for x in symbols}
        return _Form(self.low + other.low, self.high + other.high, slopes)

    def times(self, factor: Exact) -> "_Form":
        low, high = sorted((self.low * factor, self.high * factor))
        return _Form(low, high, {x: k * factor for x, k in self.slopes.items()})

    @property
    def number(self) -> int | None:
        fixed = self.low == self.high and not any(self.slopes.values())
        return int(self.low) if fixed else None


class _Algebra:
    """A quotient as an interval has exact ends; with slopes it can still cancel."""

    def __init__(self, inputs: Inputs, *, keeps_slopes: bool) -> None:
        self._inputs = inputs
        self._bounds = inputs.bounds()
        self._keeps_slopes = keeps_slopes

    def proves(self, guard: Guard) -> bool:
        match guard:
            case Operation("and", operands):
                return all(map(self.proves, operands))
            case Operation("or", operands):
                return any(map(self.proves, operands))
            case Operation(
                "==" | "!=" | "<" | "<=" | ">" | ">=" as sign, (left, right)
            ):
                try:
                    difference = self._form(left) + self._form(right).times(-1)
                except _Unknown:
                    return False
                low, high = self._span(difference)
                holds = {"<": high < 0, "<=": high <= 0, ">": low > 0, ">=": low >= 0}
                holds |= {"==": low == high == 0, "!=": high < 0 or low > 0}
                return holds[sign]
        return False

    def _form(self, guard: Guard) -> _Form:
        match guard:
            case Literal(int(number)):
                return _Form(number, number)
            case Input() if isinstance(line := self._inputs.read(guard), Line):
                slopes = {line.symbol: line.slope} if line.symbol else {}
                return _Form(line.offset, line.offset, slopes)
            case Operation(sign, operands):
                return self._combined(sign, [self._form(x) for x in operands])
        raise _Unknown

    def _combined(self, sign: str, forms: list[_Form]) -> _Form:
        match sign, forms:
            case "+", _:
                return sum(forms, _Form(0, 0))
            case "neg", [form]:
                return form.times(-1)
            case "*", [product, *factors]:
                for factor in factors:
                    product = self._product(product, factor)
                return product
            case "//" | "%", [form, _Form(number=int(divisor))] if divisor > 0:
                return self._divided(form, divisor)[sign == "%"]
            case "%", [form, divisor]:
                room = self._span(divisor + form.times(-1))[0]
                if self._span(form)[0] >= 0 and room > 0:
                    return form
            case "max" | "min", [_, *_]:
                pick = max if sign == "max" else min
                lows, highs = zip(*map(self._span, forms), strict=True)
                return _Form(pick(lows), pick(highs))
        raise _Unknown

    def _product(self, left: _Form, right: _Form) -> _Form:
        for form, factor in (left, right.number), (right, left.number):
            if factor is not None:
                return form.times(factor)
        ends = [a * b for a in self._span(left) for b in self._span(right)]
        if max(map(abs, ends)).bit_length() > 4096:
            raise _Unknown
        return _Form(min(ends), max(ends))

    def _divided(self, form: _Form, divisor: int) -> tuple[_Form, _Form]:
        """The quotient and the remainder."""
        if form.low == form.high and not any(k % divisor for k in form.slopes.values()):
            whole, left = divmod(form.low, divisor)
            slopes = {x: k // divisor for x, k in form.slopes.items()}
            return _Form(whole, whole, slopes), _Form(left, left)
        rest = _Form(0, divisor - 1)
        if self._keeps_slopes:
            return (form + rest.times(-1)).times(Fraction(1, divisor)), rest
        low, high = self._span(form)
        return _Form(low // divisor, high // divisor), rest

    def _span(self, form: _Form) -> tuple[int, int]:
        low, high = form.low, form.high
        for symbol, slope in form.slopes.items():
            ends = [slope * bound for bound in self._bounds[symbol]]
            low, high = low + min(ends), high + max(ends)
        return math.ceil(low), math.floor(high)


class Prover:
    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._bounds = inputs.bounds()
        self._algebras = [_Algebra(inputs, keeps_slopes=k) for k in (False, True)]
        self._trials_left = MAX_TRIALS

    def implies(self, guard: Guard) -> bool:
        return any(a.proves(guard) for a in self._algebras) or self._by_trial(guard)

    def _by_trial(self, guard: Guard) -> bool:
        held = {source: self._inputs.read(source) for source in guard_inputs(guard)}
        symbols = {x.symbol for x in held.values() if isinstance(x, Line) and x.symbol}
        bounds = {symbol: self._bounds[symbol] for symbol in symbols}
        trials = math.prod(max(0, high - low + 1) for low, high in bounds.values())
        if trials > self._trials_left:
            return False
        self._trials_left -= trials
        choices = [range(low, high + 1) for low, high in bounds.values()]
        try:
            return all(
                _holds(guard, held, dict(zip(bounds, values, strict=True)))
                for values in itertools.product(*choices if trials else [()])
            )
        except (_Unknown, Error):
            return False


def _holds(guard: Guard, held: dict[Input, Any], sizes: dict[str, int]) -> bool:
    def read(source: Input) -> Any:
        match held[source]:
            case Line(symbol, slope, offset):
                return slope * sizes[symbol] + offset if symbol else offset
            case s.Argument() as constant if constant.type in _CONSTANTS:
                return constant.value
        raise _Unknown

    return bool(evaluate_guard(guard, read))
