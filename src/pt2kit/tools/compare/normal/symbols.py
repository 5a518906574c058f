"""Symbolic expressions, apart from their spelling and the names of their symbols."""

import functools
from collections.abc import Callable, Iterator, Mapping

import pt2schema as s
from pt2kit.ir.sizes import parsed
from pt2kit.syntax import expressions
from pt2kit.syntax.expressions import (
    Boolean,
    Call,
    Constant,
    Expr,
    Float,
    Integer,
    Rational,
    Symbol,
)

Naming = Callable[[str], str]
Bounds = tuple[int | None, int | None]

_COMMUTATIVE = frozenset(
    ["Add", "Mul", "Max", "Min", "And", "Or", "Xor", "Equality", "Unequality"]
)
# Infix text, and older releases, cannot tell these apart.
_SAME_FUNCTION = {"CleanDiv": "FloorDiv", "PythonMod": "Mod"}
_MIRRORED = {"GreaterThan": "LessThan", "StrictGreaterThan": "StrictLessThan"}
_ENDLESS = 2**63 - 2  # how torch 2.4 writes an open end


def simplified(expr: Expr) -> Expr:
    """One tree for all the spellings that a conversion may give an expression."""
    if not isinstance(expr, Call):
        return expr
    name = _SAME_FUNCTION.get(expr.function, expr.function)
    args = [simplified(arg) for arg in expr.args]
    if name == "Identity":
        return args[0]
    if name in _MIRRORED:
        return Call(_MIRRORED[name], tuple(reversed(args)))
    if name in ("Add", "Mul"):
        return _gathered(name, args)
    return Call(name, tuple(args))


def _gathered(name: str, args: list[Expr]) -> Expr:
    """A sum or product without inner ones, and with at most one exact number."""
    from fractions import Fraction  # slow to import, and static shapes need none

    neutral = number = Fraction(name == "Mul")
    rest: list[Expr] = []
    for arg in args:
        inner = arg.args if isinstance(arg, Call) and arg.function == name else (arg,)
        for part in inner:
            if isinstance(part, Float) and name == "Mul" and part.value < 0:
                number, part = -number, Float(-part.value)
            if isinstance(part, Rational):
                exact = Fraction(part.numerator, part.denominator)
            elif isinstance(part, Integer):
                exact = Fraction(part.value)
            else:
                rest.append(part)
                continue
            number = number * exact if name == "Mul" else number + exact
    if number != neutral or not rest:
        above, below = number.as_integer_ratio()
        rest.append(Integer(above) if below == 1 else Rational(above, below))
    return rest[0] if len(rest) == 1 else Call(name, tuple(rest))


def arranged(expr: Expr, naming: Naming) -> tuple[str, Expr]:
    """The text and the tree, with the operands of commutative functions sorted."""
    match expr:
        case Call(function, args):
            parts = [arranged(arg, naming) for arg in args]
            if function in _COMMUTATIVE:
                parts.sort(key=lambda part: part[0])
            text = f"{function}({', '.join([text for text, _ in parts])})"
            return text, Call(function, tuple(tree for _, tree in parts))
        case Symbol(name):
            return naming(name), expr
        case Rational(numerator, denominator):
            return f"{numerator}/{denominator}", expr
        case Constant(name):
            return name, expr
        case Boolean(truth):
            return "true" if truth else "false", expr
    return repr(expr.value), expr


def bounds(allowed: s.RangeConstraint) -> Bounds:
    low, high = allowed.min_val, allowed.max_val
    return (
        None if low is None or low <= -_ENDLESS else low,
        None if high is None or high >= _ENDLESS else high,
    )


def _bounds_text(limits: Bounds) -> str:
    return "..".join("" if limit is None else str(limit) for limit in limits)


class Symbols:
    """Numbers a program's symbols in the order in which they are first asked for."""

    def __init__(self, ranges: Mapping[str, s.RangeConstraint]) -> None:
        self.numbers: dict[str, int] = {}
        self._ranges = ranges
        self._count = 0
        self.text = functools.cache(self._text)
        self.nameless_text = functools.cache(self._nameless_text)

    def _text(self, expr_str: str) -> str:
        """The normal text, in which the symbols are `#0`, `#1` and so on."""
        for name in self.fresh(expr_str):
            self.assign(name, self._count)
        return arranged(simplified(parsed(expr_str)), self.numbered)[0]

    def _nameless_text(self, expr_str: str) -> str:
        """A text that numbers nothing: each symbol is known only by its range."""
        return arranged(simplified(parsed(expr_str)), self._by_range)[0]

    def fresh(self, expr_str: str) -> list[str]:
        """The symbols that have no number yet, in an order that owes nothing to names."""
        _, tree = arranged(simplified(parsed(expr_str)), self.numbered)
        return [name for name in expressions.symbols(tree) if name not in self.numbers]

    def assign(self, name: str, number: int) -> None:
        self.numbers[name] = number
        self._count = max(self._count, number + 1)

    def numbered(self, name: str) -> str:
        number = self.numbers.get(name)
        return self._by_range(name) if number is None else f"#{number}"

    def _by_range(self, name: str) -> str:
        allowed = self._ranges.get(name)
        return "#?" + _bounds_text(bounds(allowed) if allowed else (None, None))

    def used_ranges(self) -> Iterator[tuple[str, s.RangeConstraint]]:
        """torch also leaves ranges of symbols that nothing mentions. They bind nothing."""
        for key, allowed in self._ranges.items():
            if not self.fresh(key):
                yield key, allowed

    def binding_ranges(self) -> dict[str, str]:
        """As `2..64`, by their keys in the file, once the symbols are numbered."""
        limits = ((key, bounds(allowed)) for key, allowed in self.used_ranges())
        return {key: _bounds_text(ends) for key, ends in limits if ends != (None, None)}
