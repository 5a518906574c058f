"""Symbolic sizes: read them, and work them out for given dimensions."""

from __future__ import annotations

import functools
import math
from collections.abc import Mapping, Sequence

import pt2schema as s
from pt2kit.errors import Error, FormatError
from pt2kit.syntax import expressions

Symbolic = s.SymInt | s.SymBool | s.SymFloat
Sizes = Mapping[str, int | float]

_CACHED_LENGTH = 2_000


@functools.lru_cache(maxsize=1024)
def _cached_parse(text: str) -> expressions.Expr:
    return expressions.parse_expression(text)


def parsed(text: str) -> expressions.Expr:
    """`parse_expression`, remembered: a program repeats a few texts thousands of times."""
    short = len(text) <= _CACHED_LENGTH
    return _cached_parse(text) if short else expressions.parse_expression(text)


def expression_text(text: str) -> str:
    """An expression in infix, or as it stands if it cannot be read."""
    try:
        return expressions.to_infix(parsed(text))
    except FormatError:
        return text


def evaluate_size(size: Symbolic, sizes: Sizes) -> int | float | bool:
    """A symbolic int, bool or float, where `sizes` gives the value of each symbol."""
    value: s.SymExpr | int | float = size.value
    if isinstance(value, s.SymExpr):
        return expressions.evaluate(parsed(value.expr_str), sizes)
    return value


def evaluate_shape(meta: s.TensorMeta, sizes: Sizes) -> tuple[int, ...]:
    shape = tuple(evaluate_size(size, sizes) for size in meta.sizes)
    if any(size < 0 or size % 1 != 0 for size in shape):
        raise Error(f"these sizes give {shape}, which is not a shape")
    return tuple(map(int, shape))


def bind_sizes(
    program: s.ExportedProgram, shapes: Mapping[str, Sequence[int]]
) -> dict[str, int]:
    """The value of each symbol, from the shapes of input tensors given by name.

    Shapes that break a fixed size, a relation between sizes or a range are refused.
    """
    dimensions = _dimensions(program.graph_module.graph, shapes)
    sizes: dict[str, int] = {}
    for _, declared, actual in dimensions:
        if declared.type == "as_expr":
            solve_size(parsed(declared.as_expr.expr_str), actual, sizes)
    for place, declared, actual in dimensions:
        if (expected := evaluate_size(declared, sizes)) != actual:
            raise Error(f"{place} is {actual}, and must be {expected}")
    for text, allowed in program.range_constraints.items():
        if sizes.keys() >= set(expressions.symbols(parsed(text))):
            check_range(text, expressions.evaluate(parsed(text), sizes), allowed)
    return sizes


def _dimensions(
    graph: s.Graph, shapes: Mapping[str, Sequence[int]]
) -> list[tuple[str, s.SymInt, int]]:
    found = []
    for name, shape in shapes.items():
        if name not in graph.tensor_values:
            raise Error(f"the graph has no tensor {name!r}")
        declared = graph.tensor_values[name].sizes
        if len(shape) != len(declared):
            raise Error(f"{name} has {len(shape)} dimensions, not {len(declared)}")
        if any(size < 0 for size in shape):
            raise Error(f"{name}: {tuple(shape)} is not a shape")
        for dim, size in enumerate(declared):
            found.append((f"dimension {dim} of {name}", size, int(shape[dim])))
    return found


def solve_size(expr: expressions.Expr, actual: int, sizes: dict[str, int]) -> None:
    """torch lets an input's size be `a*s + b` at most, so two points fix the line."""
    names = expressions.symbols(expr)
    if len(names) == 1 and names[0] not in sizes:
        at_one, at_two = (expressions.evaluate(expr, {names[0]: n}) for n in (1, 2))
        if type(at_one) is type(at_two) is int and at_one != at_two:
            sizes[names[0]] = int(1 + (actual - at_one) // (at_two - at_one))


def check_range(text: str, value: float, allowed: s.RangeConstraint) -> None:
    # torch traces as if sizes were 2 or more, yet runs such a program on 0 and 1.
    if allowed.min_val is not None and allowed.min_val > 2 and value < allowed.min_val:
        raise Error(f"{text} is {value}, and must be at least {allowed.min_val}")
    if allowed.max_val is not None and value > allowed.max_val:
        raise Error(f"{text} is {value}, and must be at most {allowed.max_val}")


def contiguous_strides(sizes: Sequence[s.SymInt]) -> list[s.SymInt]:
    strides = [s.SymInt(as_int=1)]
    for size in reversed(sizes[1:]):
        strides.append(_product(strides[-1], size))
    return strides[::-1][: len(sizes)]


def _product(left: s.SymInt, right: s.SymInt) -> s.SymInt:
    if left.type == right.type == "as_int":
        return s.SymInt(as_int=left.as_int * max(right.as_int, 1))
    factors: list[expressions.Expr] = []
    hints = []
    for size in left, right:
        if size.type == "as_expr":
            factors.append(parsed(size.as_expr.expr_str))
            hints.append(size.as_expr.hint.value if size.as_expr.hint else None)
        elif size.as_int > 1:
            factors.append(expressions.Integer(size.as_int))
            hints.append(size.as_int)
    whole = expressions.Call("Mul", tuple(factors)) if factors[1:] else factors[0]
    known = [int(hint) for hint in hints if hint is not None]
    hint = s.SymExprHint(as_int=math.prod(known)) if len(known) == len(hints) else None
    return s.SymInt(as_expr=s.SymExpr(expr_str=expressions.to_srepr(whole), hint=hint))
