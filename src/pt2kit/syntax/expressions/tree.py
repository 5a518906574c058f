"""The typed tree of an expression."""

from collections.abc import Iterator, Mapping

from pt2kit.records import dataclass, field

Assumptions = tuple[tuple[str, bool], ...]


@dataclass(frozen=True, slots=True)
class Symbol:
    """A size such as `s0`. Infix text states no assumptions: they are then None."""

    name: str
    assumptions: Assumptions | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Integer:
    value: int


@dataclass(frozen=True, slots=True)
class Rational:
    numerator: int
    denominator: int


@dataclass(frozen=True, slots=True)
class Float:
    value: float


@dataclass(frozen=True, slots=True)
class Boolean:
    value: bool


@dataclass(frozen=True, slots=True)
class Constant:
    """One of `oo`, `-oo`, `int_oo`, `-int_oo`, `zoo` and `nan`."""

    name: str


@dataclass(frozen=True, slots=True)
class Call:
    """A function of `FUNCTIONS`, under the name that `srepr` gives it."""

    function: str
    args: tuple["Expr", ...]


Expr = Symbol | Integer | Rational | Float | Boolean | Constant | Call

# What torch assumes of each family of symbols, which it tells apart by prefix.
_USUAL_ASSUMPTIONS: dict[str, Assumptions] = {
    "s": (("positive", True), ("integer", True)),
    "zf": (("real", True),),
    "zuf": (),
}


def assumptions_of(symbol: Symbol) -> Assumptions:
    """Those that the text stated, or else torch's usual ones for such a name."""
    if symbol.assumptions is not None:
        return symbol.assumptions
    family = symbol.name.rstrip("0123456789")
    return _USUAL_ASSUMPTIONS.get(family, (("integer", True),))


def subexpressions(expr: Expr) -> Iterator[Expr]:
    """`expr` and all below it, in reading order."""
    pending = [expr]
    while pending:
        current = pending.pop()
        yield current
        if isinstance(current, Call):
            pending.extend(reversed(current.args))


def symbols(expr: Expr) -> tuple[str, ...]:
    """The names of the symbols, each once, in reading order."""
    names = (e.name for e in subexpressions(expr) if isinstance(e, Symbol))
    return tuple(dict.fromkeys(names))


def rename_symbols(expr: Expr, names: Mapping[str, str]) -> Expr:
    if isinstance(expr, Symbol):
        return Symbol(names.get(expr.name, expr.name), expr.assumptions)
    if isinstance(expr, Call):
        return Call(expr.function, tuple(rename_symbols(a, names) for a in expr.args))
    return expr
