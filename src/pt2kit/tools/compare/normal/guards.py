"""Guard code: which of it counts, and its normal text.

A conversion adds and drops guards that the inputs' shapes and ranges already imply.
"""

from collections.abc import Callable

import pt2schema as s
from pt2kit.errors import Error
from pt2kit.ir.guards.inputs import Inputs
from pt2kit.ir.guards.prover import unproved_guards
from pt2kit.syntax.guards import (
    Guard,
    Input,
    Literal,
    Operation,
    format_guard,
    parse_plain_guard,
)
from pt2kit.tools.compare.normal.lines import size_text
from pt2kit.tools.compare.normal.sampling import Sampler
from pt2kit.tools.compare.normal.symbols import Symbols

_COMMUTATIVE = frozenset(["+", "*", "==", "!=", "max", "min"])


def rewritten(guard: Guard, replace: Callable[[Input], Guard]) -> Guard:
    """The guard with its inputs replaced, and its commutative operands sorted."""
    if isinstance(guard, Input):
        return replace(guard)
    if isinstance(guard, Literal):
        return guard
    operands = [rewritten(operand, replace) for operand in guard.operands]
    if guard.operator in _COMMUTATIVE:
        operands.sort(key=format_guard)
    return Operation(guard.operator, tuple(operands))


def counted_guards(program: s.ExportedProgram, method: int | None) -> list[str]:
    if method != 1:
        return unproved_guards(program)
    sampler = Sampler(program, Inputs(program))
    guards = ((code, _parsed(code)) for code in program.guards_code)
    return [code for code, guard in guards if not guard or not sampler.holds(guard)]


def guard_texts(
    program: s.ExportedProgram, codes: list[str], symbols: Symbols, method: int | None
) -> dict[str, str]:
    """From the normal text of each guard to its code."""
    inputs = Inputs(program)

    def replace(read: Input) -> Guard:
        # The graph's strides are only those of the sample inputs.
        known = inputs.declared(read) if method == 1 or read.query != "stride" else None
        if known is None:
            return inputs.flat(read) or read
        if isinstance(known, Literal):
            return known
        return Literal(size_text(known, symbols.text))

    guards = ((code, _parsed(code)) for code in codes)
    return {
        format_guard(rewritten(g, replace)) if g else code: code for code, g in guards
    }


def _parsed(code: str) -> Guard | None:
    try:
        return parse_plain_guard(code)
    except Error:
        return None
