"""Guard code: which of it says more than the shapes do, and its normal text.

A conversion adds and drops guards that the inputs' shapes and ranges already imply.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import pt2schema as s
from pt2kit.errors import Error
from pt2kit.ir.guards.inputs import Inputs
from pt2kit.ir.sizes import Symbolic, evaluate_size, parsed
from pt2kit.ir.walking import value_metadata
from pt2kit.syntax import expressions
from pt2kit.syntax.guards import (
    Guard,
    Input,
    Literal,
    Operation,
    evaluate_guard,
    format_guard,
    guard_inputs,
    parse_guard,
)
from pt2kit.tools.compare.normal.dataflow import Flow
from pt2kit.tools.compare.normal.lines import size_text
from pt2kit.tools.compare.normal.symbols import Bounds, Symbols, bounds

Known = Symbolic | Literal

_COMMUTATIVE = frozenset(["+", "*", "==", "!=", "max", "min"])
_FAR_SIZES = (97, 1009, 65537)
_MOST_PROBES = 2_000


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


class Guards:
    def __init__(self, program: s.ExportedProgram, flow: Flow) -> None:
        self._program = program
        self._flow = flow
        self._inputs = Inputs(program) if program.guards_code else None
        self._steps = flow.with_role("input")
        self._ranges: dict[str, dict[str, Bounds]] = {}
        for key, allowed in program.range_constraints.items():
            for name in expressions.symbols(parsed(key)):
                self._ranges.setdefault(name, {})[key] = bounds(allowed)

    def texts(self, symbols: Symbols) -> dict[str, str]:
        """From the normal text of each guard that is not implied, to its code."""
        texts = {}
        for code in self._program.guards_code:
            try:
                guard = parse_guard(code)
            except Error:
                texts[code] = code
                continue
            if not self._is_implied(guard):
                texts[self._text(guard, symbols)] = code
        return texts

    def _text(self, guard: Guard, symbols: Symbols) -> str:
        def replace(read: Input) -> Guard:
            known = self._known(read)
            if isinstance(known, Literal):
                return known
            if known is None:
                position = self._position(read)
                path = read.path if position is None else ("flat_args", position)
                return Input(path, read.query, read.dim)
            return Literal(size_text(known, symbols.text))

        return format_guard(rewritten(guard, replace))

    def _position(self, read: Input) -> int | None:
        return self._inputs.position(read.path) if self._inputs else None

    def _known(self, read: Input) -> Known | None:
        """What the graph says of the thing that a guard reads."""
        position = self._position(read)
        if position is None or position >= len(self._steps):
            return None
        step = self._flow.steps[self._steps[position]]
        if not step.names:
            value = step.source.value if isinstance(step.source, s.Argument) else None
            plain = isinstance(value, int | float | str) and not read.query
            return Literal(value) if plain else None
        metadata = value_metadata(self._flow.graph, step.names[0])
        if isinstance(metadata, s.TensorMeta):
            sizes = {"size": metadata.sizes, "stride": metadata.strides}
            row, dim = sizes.get(read.query or "", []), read.dim or 0
            return row[dim] if -len(row) <= dim < len(row) else None
        is_scalar = isinstance(metadata, Symbolic) and not read.query
        return metadata if is_scalar else None  # type: ignore[return-value]

    def _is_implied(self, guard: Guard) -> bool:
        """Whether it holds at every probed size that the ranges allow."""
        known = {read: self._known(read) for read in guard_inputs(guard)}
        if any(value is None for value in known.values()):
            return False
        try:
            return all(
                evaluate_guard(guard, _reader(known, sizes))
                for sizes in self._probes(guard, known)
                if self._allows(sizes)
            )
        except Error:
            return False

    def _probes(
        self, guard: Guard, known: Mapping[Input, Any]
    ) -> Iterator[dict[str, int]]:
        """Each symbol in turn runs through its sizes, with the others at either end."""
        values = (k.value for k in known.values())
        texts = {value.expr_str for value in values if isinstance(value, s.SymExpr)}
        names = {name for text in texts for name in expressions.symbols(parsed(text))}
        near = {n + step for n in _integers(guard) for step in (-1, 0, 1)}
        if len(names) * len(near) > _MOST_PROBES or len(names) ** 2 > _MOST_PROBES:
            raise Error("too large to probe")
        choices = {name: self._sizes(name, near) for name in names}
        for end in (0, -1):
            others = {name: sizes[end] for name, sizes in choices.items()}
            yield others
            for name, sizes in choices.items():
                yield from ({**others, name: size} for size in sizes)

    def _sizes(self, name: str, near: set[int]) -> list[int]:
        low, high = self._ranges.get(name, {}).get(name, (None, None))
        low = 2 if low is None else low
        high = max(low, *_FAR_SIZES, *near) + 1 if high is None else max(low, high)
        sizes = {*range(low, low + 16), *near, *_FAR_SIZES, high}
        return sorted(size for size in sizes if low <= size <= high)

    def _allows(self, sizes: dict[str, int]) -> bool:
        for name in sizes:
            for key, (low, high) in self._ranges.get(name, {}).items():
                if sizes.keys() >= set(expressions.symbols(parsed(key))):
                    size = expressions.evaluate(parsed(key), sizes)
                    if (low is not None and size < low) or (
                        high is not None and size > high
                    ):
                        return False
        return True


def _reader(
    known: Mapping[Input, Any], sizes: dict[str, int]
) -> Callable[[Input], Any]:
    def read(what: Input) -> Any:
        value = known[what]
        return (
            value.value if isinstance(value, Literal) else evaluate_size(value, sizes)
        )

    return read


def _integers(guard: Guard) -> Iterator[int]:
    if isinstance(guard, Operation):
        for operand in guard.operands:
            yield from _integers(operand)
    elif isinstance(guard, Literal) and type(guard.value) is int:
        yield guard.value
