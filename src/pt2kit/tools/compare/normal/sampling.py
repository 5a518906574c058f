"""Hash method 1's guess at whether the shapes imply a guard: it tries some sizes.

The guess can be wrong. It is frozen with that method's digests, and nothing else may use
it: `pt2kit.ir.guards.prover` gives the sure answer.
"""

from collections.abc import Iterator

import pt2schema as s
from pt2kit.errors import Error
from pt2kit.ir.guards.inputs import Inputs
from pt2kit.ir.sizes import evaluate_size, parsed
from pt2kit.syntax import expressions
from pt2kit.syntax.guards import (
    Guard,
    Literal,
    evaluate_guard,
    guard_inputs,
    guard_parts,
)
from pt2kit.tools.compare.normal.symbols import Bounds, bounds

_FAR_SIZES = (97, 1009, 65537)
_MOST_SAMPLES = 2_000


class Sampler:
    def __init__(self, program: s.ExportedProgram, inputs: Inputs) -> None:
        self._inputs = inputs
        self._ranges: dict[str, dict[str, Bounds]] = {}
        for key, allowed in program.range_constraints.items():
            for name in expressions.symbols(parsed(key)):
                self._ranges.setdefault(name, {})[key] = bounds(allowed)

    def holds(self, guard: Guard) -> bool:
        """Whether it holds at every sampled size that the ranges allow."""
        reads = set(guard_inputs(guard))
        known = {x: found for x in reads if (found := self._inputs.declared(x))}
        values = (each.value for each in known.values())
        texts = {value.expr_str for value in values if isinstance(value, s.SymExpr)}
        names = {name for text in texts for name in expressions.symbols(parsed(text))}
        literals = (x.value for x in guard_parts(guard) if isinstance(x, Literal))
        near = {n + gap for n in literals if type(n) is int for gap in (-1, 0, 1)}
        too_many = len(names) * max(len(near), len(names)) > _MOST_SAMPLES
        if too_many or len(known) < len(reads):
            return False

        def holds_at(sizes: dict[str, int]) -> object:
            return evaluate_guard(
                guard,
                lambda read: (
                    x.value
                    if isinstance(x := known[read], Literal)
                    else evaluate_size(x, sizes)
                ),
            )

        try:
            return all(map(holds_at, filter(self._allows, self._samples(names, near))))
        except Error:
            return False

    def _samples(self, names: set[str], near: set[int]) -> Iterator[dict[str, int]]:
        """Each symbol in turn runs through its sizes, with the others at either end."""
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
