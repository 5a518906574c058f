"""Carry guard code over to a program whose inputs have changed."""

from contextlib import suppress
from dataclasses import replace

import pt2schema as s
from pt2kit.errors import Error
from pt2kit.ir.guards.inputs import Inputs, Line
from pt2kit.ir.signature import USER_KINDS, program_inputs
from pt2kit.ir.sizes import Symbolic
from pt2kit.ir.symbols import same_size, symbols_in
from pt2kit.messages import quoted
from pt2kit.syntax.guards import (
    Guard,
    Input,
    Literal,
    evaluate_guard,
    format_guard,
    guard_inputs,
    parse_guard,
    replace_inputs,
)


class _Lost(Exception):
    """No input tells any more what the guard reads."""


class CarriedGuards:
    """A program's guards, tied to the names of its inputs and not to their places.

    Without `by_name` they are tied only to the sizes that they read.
    """

    def __init__(self, program: s.ExportedProgram, *, by_name: bool = True) -> None:
        self._guards = [(code, parse_guard(code)) for code in program.guards_code]
        self._reads: dict[Input, tuple[str | None, Symbolic | Literal | None]] = {}
        if not self._guards:
            return
        inputs, names = Inputs(program), _input_names(program)
        for code, guard in self._guards:
            for read in guard_inputs(guard):
                position = inputs.position(read.path)
                if position is None or position >= len(names):
                    raise Error(
                        f"cannot tell which input the guard {quoted(code)} reads"
                    )
                name = names[position] if by_name else None
                self._reads[read] = name, inputs.declared(read)

    def onto(
        self, program: s.ExportedProgram, former: s.ExportedProgram | None = None
    ) -> tuple[list[str], list[str]]:
        """The guards for `program`, and those lost that bear on a symbol of its own.

        A size that is fixed there becomes a number. A guard that then fails is refused.
        `former` is the same program before its symbols were replaced.
        """
        if not self._guards:
            return [], []
        inputs = Inputs(program)
        positions = {name: n for n, name in enumerate(_input_names(program)) if name}
        terms: dict[Input, Guard] = {}
        for read in self._reads:
            with suppress(_Lost):
                terms[read] = self._term(read, inputs, positions)
        used = symbols_in(former or program) if len(terms) < len(self._reads) else set()
        kept, lost = [], []
        for code, guard in self._guards:
            reads = set(guard_inputs(guard))
            if not reads <= terms.keys():
                declared = [self._reads[read][1] for read in reads]
                sizes = [x for x in declared if isinstance(x, Symbolic)]
                lost += [code] * bool(used & symbols_in(sizes))
            elif (new := replace_inputs(guard, terms.__getitem__)) == guard:
                kept.append(code)
            elif any(guard_inputs(new)):
                kept.append(format_guard(new))
            elif not evaluate_guard(new, terms.__getitem__):
                raise Error(f"it breaks the guard {quoted(code)}")
        return list(dict.fromkeys(kept)), lost

    def _term(self, read: Input, inputs: Inputs, positions: dict[str, int]) -> Guard:
        name, before = self._reads[read]
        if name in positions:
            flat = replace(read, path=("flat_args", positions[name]))
            now = inputs.declared(flat)
            if now != before and (number := _number(now)) and read.query != "stride":
                return number
            is_in_place = inputs.position(read.path) == positions[name]
            return read if is_in_place else inputs.spelled(flat) or flat
        if number := _number(before):
            return number
        for source, _, _ in inputs.sizes if isinstance(before, s.SymInt) else ():
            now = inputs.declared(source)
            if isinstance(now, s.SymInt) and same_size(now, before):  # type: ignore[arg-type]
                return inputs.spelled(source) or source
        raise _Lost


def relating_guards(program: s.ExportedProgram, name: str) -> list[str]:
    """Guards that tie each size `a*s + b` of an input to another input's size in `s`.

    With sample inputs, torch itself compares only sizes that are the same expression.
    """
    inputs, position = Inputs(program), _input_names(program).index(name)
    first: dict[str, tuple[str, Line]] = {}
    guards = []
    for source, line, _ in sorted(inputs.sizes, key=lambda x: x[0].path[1] == position):
        if line is None or line.symbol is None:
            continue
        text = format_guard(inputs.spelled(source) or source)
        other, known = first.setdefault(line.symbol, (text, line))
        if source.path[1] == position and line != known:
            ours = _scaled(text, known.slope, 0)
            offset = line.offset * known.slope - known.offset * line.slope
            guards.append(f"{ours} == {_scaled(other, line.slope, offset)}")
    return guards


def _scaled(text: str, factor: int, offset: int) -> str:
    product = text if factor == 1 else f"{factor}*{text}"
    return (
        f"{product} {'+' if offset > 0 else '-'} {abs(offset)}" if offset else product
    )


def _number(declared: Symbolic | Literal | None) -> Literal | None:
    if declared is None or isinstance(declared, Literal):
        return declared
    return None if isinstance(declared.value, s.SymExpr) else Literal(declared.value)


def _input_names(program: s.ExportedProgram) -> list[str | None]:
    return [port.name for port in program_inputs(program) if port.kind in USER_KINDS]
