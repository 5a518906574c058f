"""Symbolic sizes, built as sympy objects from the trees of our own parser."""

import contextlib
import re
from collections.abc import Iterable
from typing import Any

import sympy
import torch

import pt2schema as s
from pt2kit.errors import Error, FormatError
from pt2kit.ir.sizes import parsed, solve_size
from pt2kit.messages import quoted
from pt2kit.syntax import expressions as e
from pt2kit.torch import compat
from pt2kit.torch.compat import ValueRanges, int_oo

MAX_EXPONENT = 1024
MAX_INTEGER_BITS = 1 << 16

_MOST_COMPARED = 8  # sympy compares every pair
_UNBACKED = re.compile(r"(u|zuf)([0-9]{1,9})")
_POWERS = ("Pow", "PowByNatural", "FloatPow", "LShift", "RShift", "RoundDecimal")
_CONSTANTS = {
    "oo": sympy.oo,
    "-oo": -sympy.oo,
    "int_oo": int_oo,
    "-int_oo": -int_oo,
    "zoo": sympy.zoo,
    "nan": sympy.nan,
}
_SUCCESSORS = {"TrueDiv": "FloatTrueDiv", "Trunc": "TruncToInt", "Round": "RoundToInt"}


def _function(name: str) -> Any:
    """torch's own class where it has one: its Max, Min and Mod replace sympy's."""
    if name == "ExprCondPair":
        return sympy.Tuple
    own = getattr(compat.sympy_functions, _SUCCESSORS.get(name, name), None)
    return own or getattr(sympy, name, None)


_FUNCTIONS = {name: _function(name) for name in e.FUNCTIONS}


class Symbols:
    """The symbols of one program, in a shape environment of their own."""

    def __init__(self, program: s.ExportedProgram) -> None:
        self.shapes = compat.ShapeEnv(assume_static_by_default=True)
        self.unbound: set[Any] = set()  # data-dependent, and not yet given to a node
        self._ranges = {
            parsed(text): _range(text, allowed)
            for text, allowed in program.range_constraints.items()
        }
        self._hints = _input_hints(program.graph_module.graph)
        self._symbols: dict[str, Any] = {}
        self._values: dict[tuple[type, str, object], Any] = {}
        for expr in self._ranges:
            for name in e.symbols(expr):
                self._reserve(name)

    def value(self, stored: s.SymInt | s.SymFloat | s.SymBool) -> Any:
        """A plain number, or a SymInt, SymFloat or SymBool."""
        if stored.type != "as_expr":
            return stored.value
        text, hint = stored.value.expr_str, stored.value.hint
        key = (type(stored), text, hint and hint.value)
        if key not in self._values:
            self._values[key] = self._new_value(*key)
        return self._values[key]

    def range_constraints(self) -> dict[Any, Any]:
        """The ranges of the expressions whose symbols the graph has used."""
        return {
            self._build(expr): allowed
            for expr, allowed in self._ranges.items()
            if (names := e.symbols(expr)) and self._symbols.keys() >= set(names)
        }

    def _new_value(self, kind: type, text: str, hint: Any) -> Any:
        tree = parsed(text)
        names = e.symbols(tree)
        if isinstance(tree, e.Symbol) and isinstance(hint, int):
            self._hints.setdefault(tree.name, hint)
        if any(map(_UNBACKED.fullmatch, names)) or not names:
            hint = None
        elif self._hints.keys() >= set(names):
            # torch would work it out with no bound on the size of the numbers.
            computed = e.evaluate(tree, self._hints)
            hint = computed if hint is None else hint
        expr = self._build(tree)
        if kind is s.SymInt:
            return self.shapes.create_symintnode(expr, hint=hint)
        if kind is s.SymFloat:
            return self.shapes.create_symfloatnode(expr, hint=hint)
        return self.shapes.create_symboolnode(expr)

    def _build(self, tree: e.Expr) -> Any:
        match tree:
            case e.Symbol():
                return self._symbol(tree)
            case e.Integer(number):
                return sympy.Integer(number)
            case e.Rational(numerator, denominator):
                return sympy.Rational(numerator, denominator)
            case e.Float(real):
                return sympy.Float(real)
            case e.Boolean(truth):
                return sympy.true if truth else sympy.false
            case e.Constant(name):
                return _CONSTANTS[name]
        return _call(tree.function, [self._build(arg) for arg in tree.args])

    def _symbol(self, tree: e.Symbol) -> Any:
        name = tree.name
        if name not in self._symbols:
            symbol = sympy.Symbol(name, **dict(e.assumptions_of(tree)))
            is_unbacked = self._reserve(name)
            hint = None if is_unbacked else self._hints.get(name)
            allowed = self._ranges.get(tree) or _widest_range(symbol)
            compat.declare_symbol(self.shapes, symbol, allowed, hint)
            self._symbols[name] = symbol
            if is_unbacked:
                self.unbound.add(symbol)
        return self._symbols[name]

    def _reserve(self, name: str) -> bool:
        """Whether the symbol depends on data. If so, torch will not use its name."""
        if found := _UNBACKED.fullmatch(name):
            count = int(found[2]) + 1
            counts = (count, 0) if found[1] == "u" else (0, count)
            compat.reserve_unbacked(self.shapes, *counts)
        return bool(found)


def _call(name: str, args: list[Any]) -> Any:
    if _FUNCTIONS[name] is None:
        raise FormatError(f"torch {torch.__version__} has no function {name}")
    if name in _POWERS and args[1].is_Number:
        numbers = args[0].atoms(sympy.Rational)
        bits = max((max(abs(n.p), n.q).bit_length() for n in numbers), default=1)
        if abs(args[1]) > min(MAX_EXPONENT, MAX_INTEGER_BITS // bits):
            raise FormatError(
                f"an exponent of {name} is past the limit of {MAX_EXPONENT}, or its "
                f"result past that of {MAX_INTEGER_BITS:,} bits"
            )
    if name in ("Min", "Max") and len(args) <= _MOST_COMPARED:
        # sympy's own sees that Min(a, a*b) is a, and torch's loader gives that.
        simplest = getattr(sympy, name)(*args)
        if not isinstance(simplest, getattr(sympy, name)):
            return simplest
        args = list(simplest.args)
    return _FUNCTIONS[name](*args)


def _range(text: str, stored: s.RangeConstraint) -> Any:
    low, high = stored.min_val, stored.max_val
    if low is not None and high is not None and low > high:
        raise FormatError(f"the range of {quoted(text)} is empty: {low} to {high}")
    return ValueRanges(
        -int_oo if low is None else low, int_oo if high is None else high
    )


def _widest_range(symbol: Any) -> Any:
    if not symbol.is_integer:
        return ValueRanges(-sympy.oo, sympy.oo)
    return ValueRanges(1 if symbol.is_positive else -int_oo, int_oo)


def _input_hints(graph: s.Graph) -> dict[str, int]:
    """The value that each symbol had when the program was traced."""
    hinted = {
        parsed(size.value.expr_str): size.value.hint.value
        for size in _input_sizes(graph)
        if size.type == "as_expr" and size.value.hint is not None
    }
    hints = {x.name: int(hint) for x, hint in hinted.items() if isinstance(x, e.Symbol)}
    for expr, hint in hinted.items():
        # A derived size is `a*s + b`, and no input need have the size `s` itself.
        known = {name: hints[name] for name in e.symbols(expr) if name in hints}
        with contextlib.suppress(Error):
            solve_size(expr, int(hint), known)
            if e.evaluate(expr, known) == hint:
                hints.update(known)
    return hints


def _input_sizes(graph: s.Graph) -> Iterable[s.SymInt]:
    for item in graph.inputs:
        if item.type == "as_tensor" and item.value.name in graph.tensor_values:
            yield from graph.tensor_values[item.value.name].sizes
        elif item.type == "as_sym_int" and item.value.value in graph.sym_int_values:
            yield graph.sym_int_values[item.value.value]
