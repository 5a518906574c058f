"""Sizes of inputs that an old release's check cannot follow, such as `s0 + s2`.

Up to 2.6 it fails on a size of several symbols. Up to 2.8 it fails on one such as
`s0 // 2`, unless an earlier size gave it the symbol. Each gets a symbol of its own.
"""

import itertools

import pt2schema as s
from pt2kit.ir.guards.inputs import Inputs
from pt2kit.ir.sizes import parsed
from pt2kit.ir.symbols import symbols_in
from pt2kit.migrate.releases import Feature
from pt2kit.migrate.report import Report
from pt2kit.syntax import expressions as e


def start_ranges_at_two(program: s.ExportedProgram, report: Report) -> None:
    """torch 2.3 cannot load a size that may be 0 or 1, yet lets both through its check."""
    symbols = {size.line.symbol for size in Inputs(program).sizes if size.line}
    for symbol, allowed in program.range_constraints.items():
        has_two = allowed.max_val is None or allowed.max_val >= 2
        if symbol in symbols and has_two and allowed.min_val in (0, 1):
            allowed.min_val = 2
            report.note(
                f"started the ranges of dynamic sizes at 2, as {report.target.title} "
                "needs; it still takes 0 and 1, but the program's digest changes"
            )


def free_compound_sizes(program: s.ExportedProgram, report: Report) -> None:
    """Run it before guards are proved: those that state such a size then stay."""
    takes_sums = report.target.has(Feature.COMPOUND_INPUT_SIZES)
    inputs = Inputs(program)
    known: set[str | None] = set()
    awkward: list[tuple[s.SymExpr, e.Expr]] = []
    for size in inputs.sizes:
        declared = inputs.declared(size.source)
        if size.line:
            known.add(size.line.symbol)
        elif isinstance(declared, s.SymInt) and declared.type == "as_expr":
            expr = parsed(declared.as_expr.expr_str)
            names = e.symbols(expr)
            if not (takes_sums if len(names) > 1 else known.issuperset(names)):
                awkward.append((declared.as_expr, expr))
    if not awkward:
        return
    taken = symbols_in(program) | program.range_constraints.keys()
    unused = (f"s{n}" for n in itertools.count() if f"s{n}" not in taken)
    for recorded, expr in awkward:
        # One each: the source did not compare two such sizes either.
        symbol = e.Symbol(next(unused))
        recorded.expr_str = e.to_srepr(symbol)
        unbounded = s.RangeConstraint(min_val=2, max_val=None)  # it lets 0 and 1 pass
        program.range_constraints[symbol.name] = unbounded
        report.note(
            f"gave the input size {e.to_infix(expr)} a symbol of its own, since "
            f"{report.target.title} cannot check it; the program's digest changes"
        )
