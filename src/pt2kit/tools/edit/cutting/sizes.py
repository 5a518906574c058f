"""Give a cut symbols that its own inputs decide.

Deep in a network an input's size may be `(s0 - 1)//2 + 1`, which does not tell `s0`. That
size becomes a new symbol `t`, and `s0` becomes one of the values that lead to it, here
`2*t - 1`. Any of them will do, since all later sizes follow from the inputs' sizes alone.
"""

import itertools
from collections.abc import Callable, Iterator
from contextlib import suppress

import pt2schema as s
from pt2kit.errors import Error
from pt2kit.ir.guards.inputs import line_of
from pt2kit.ir.symbols import (
    depends_on_data,
    expression_of,
    input_sizes,
    rewrite_sizes,
    sizes_of,
    symbols_in,
)
from pt2kit.messages import listed
from pt2kit.syntax import expressions as e
from pt2kit.syntax.expressions.substitution import fold

_UNBACKED_EXAMPLE = 2
_TRIALS = [*range(64), 1_001, 65_537]  # enough to meet each remainder of a usual stride


def with_own_symbols(
    program: s.ExportedProgram, known: dict[str, int]
) -> tuple[s.ExportedProgram, dict[str, int]]:
    """The program in those symbols, and an example of each. `known` has the old ones'."""
    graph, ranges = program.graph_module.graph, program.range_constraints
    sizes = list(dict.fromkeys(map(expression_of, input_sizes(graph))))
    old = {name for size in sizes for name in e.symbols(size)}
    examples = {name: _some_value(ranges.get(name)) for name in old} | known
    lines = filter(None, map(line_of, sizes))
    told = {x.symbol for x in lines if x.symbol and not depends_on_data(x.symbol)}
    taken = symbols_in(program) | examples.keys() | ranges.keys()
    fresh = (f"s{n}" for n in itertools.count() if f"s{n}" not in taken)
    replaced: dict[str, e.Expr] = {}
    standing_for: dict[e.Expr, e.Expr] = {}

    def change(expr: e.Expr) -> e.Expr:
        if expr in standing_for:
            return standing_for[expr]
        for name, value in replaced.items():
            expr = e.substitute(expr, {name: value})
        return expr

    # The largest first: a coarser size follows from a finer one, and not the reverse.
    for size in sorted(
        sizes, key=lambda x: (not isinstance(x, e.Symbol), -e.evaluate(x, examples))
    ):
        now = change(size)
        if untold := [x for x in e.symbols(now) if x not in told]:
            symbol = e.Symbol(next(fresh))
            solutions = ((x, _solved(now, x, symbol)) for x in untold)
            name, value = next((x for x in solutions if x[1]), (None, None))
            if name is None or value is None:
                raise _undecided(untold)
            replaced[name], standing_for[size] = value, symbol
            ranges[symbol.name] = _range_of(size, ranges)
            examples[symbol.name] = int(e.evaluate(size, examples))
            told.add(symbol.name)
    left = old - told - replaced.keys()
    replaced |= dict.fromkeys(sorted(left), e.Integer(1))
    _check(graph, old, examples, standing_for, change)
    examples = {name: value for name, value in examples.items() if name in told}
    # What is left stands only in strides, or in sizes that data decides.
    return (rewrite_sizes(program, change, examples) if replaced else program), examples


def _solved(expr: e.Expr, name: str, value: e.Expr) -> e.Expr | None:
    """A value of the symbol `name` for which `expr` is `value`."""
    if not isinstance(expr, e.Call):
        return value
    holding = [arg for arg in expr.args if name in e.symbols(arg)]
    rest = [arg for arg in expr.args if arg not in holding]
    if len(holding) != 1 or not rest:
        return None
    match expr.function:
        case "Add":
            value = fold("Add", value, *(fold("Mul", e.Integer(-1), x) for x in rest))
        case "Mul":
            value = fold("FloorDiv", value, fold("Mul", *rest))
        case "FloorDiv" | "CleanDiv" if holding[0] == expr.args[0]:
            value = fold("Mul", value, rest[0])
        case "Max" | "Min":
            pass
        case _:
            return None
    return _solved(holding[0], name, value)


def _check(
    graph: s.Graph,
    old: set[str],
    examples: dict[str, int],
    standing_for: dict[e.Expr, e.Expr],
    change: Callable[[e.Expr], e.Expr],
) -> None:
    """Every size has to come out as before, at several values of the old symbols."""
    tables = [
        x for g in s.walk(graph, s.Graph) for x in (g.tensor_values, g.sym_int_values)
    ]
    values = (value for table in tables for value in table.values())
    sizes = dict.fromkeys(expression_of(x) for value in values for x in sizes_of(value))
    for size in sizes:
        names = set(e.symbols(size))
        if untold := [x for x in names - old if not depends_on_data(x)]:
            raise _undecided(untold)
        if (new := change(size)) == size:
            continue
        for trial in _trials(examples, old | names):
            trial |= {
                e.to_infix(t): int(e.evaluate(x, trial))
                for x, t in standing_for.items()
            }
            if e.evaluate(new, trial) != e.evaluate(size, trial):
                raise _undecided(sorted(names))


def _trials(examples: dict[str, int], names: set[str]) -> Iterator[dict[str, int]]:
    for step in _TRIALS:
        numbered = enumerate(sorted(names), 1)
        yield {x: examples.get(x, _UNBACKED_EXAMPLE) + step * n for n, x in numbered}


def _undecided(names: list[str]) -> Error:
    return Error(
        f"its inputs do not decide the sizes that depend on {listed(sorted(names))}; "
        "pin those first"
    )


def _some_value(limits: s.RangeConstraint | None) -> int:
    low, high = (limits.min_val, limits.max_val) if limits else (None, None)
    value = max(_UNBACKED_EXAMPLE, low or 0)
    return value if high is None else min(value, high)


def _range_of(size: e.Expr, ranges: dict[str, s.RangeConstraint]) -> s.RangeConstraint:
    """From the ends of the symbols' ranges, for a size that rises with each of them."""
    if own := ranges.get(e.to_infix(size)):
        return s.RangeConstraint(min_val=max(own.min_val or 0, 0), max_val=own.max_val)
    names = e.symbols(size)
    low, high = 0, None
    with suppress(Error, KeyError):
        lows = {x: ranges[x].min_val or 0 for x in names}
        # torch enforces no lower bound of 2 or less.
        lows = {x: value if value > 2 else min(value, 1) for x, value in lows.items()}
        at_low = e.evaluate(size, lows)
        if all(e.evaluate(size, lows | {x: lows[x] + 10**6}) > at_low for x in names):
            low = max(int(at_low), 0)
            highs = {x: end for x in names if (end := ranges[x].max_val) is not None}
            high = int(e.evaluate(size, highs))
    return s.RangeConstraint(min_val=low, max_val=high)
