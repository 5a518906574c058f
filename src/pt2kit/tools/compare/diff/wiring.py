"""Whether paired vertices read the same values, and keep their places among the effects."""

import bisect
from collections.abc import Sequence

from pt2kit.ir.effects import Effect
from pt2kit.tools.compare.diff.alignment import Side
from pt2kit.tools.compare.normal.arguments import Key
from pt2kit.tools.compare.normal.dataflow import Value

_MOST_ORIGINS = 32


class Wiring:
    def __init__(self, old: Side, new: Side) -> None:
        self._old, self._new = old, new
        self._old_origins, self._new_origins = _Origins(old), _Origins(new)
        effects = [
            index
            for index in old.flow.calls
            if index in old.partners
            and old.vertices[index].effect
            and new.vertices[old.partners[index]].effect
        ]
        writes = [
            index
            for index in effects
            if old.vertices[index].effect is Effect.WRITES
            and new.vertices[old.partners[index]].effect is Effect.WRITES
        ]
        self._old_writes = writes
        self._new_writes = sorted(old.partners[index] for index in writes)
        self._reordered = _out_of_order(old, effects)
        if not old.flow.free_mutations() and not new.flow.free_mutations():
            mutations = [i for i in old.flow.with_role("mutation") if i in old.partners]
            self._reordered |= _out_of_order(old, mutations)

    def rewired(self, index: int) -> set[Key]:
        """The arguments of an old vertex that its partner takes from somewhere else.

        A node that was only put in between, or taken out, has its own line already.
        """
        partners = self._old.partners
        theirs = self._new.slots(partners[index])
        keys = set()
        for slot, value in self._old.slots(index).items():
            if slot in theirs:
                origins = [(partners[i], n) for i, n in self._old_origins.of(value)]
                if set(origins).isdisjoint(self._new_origins.of(theirs[slot])):
                    keys.add(slot[0])
        return keys

    def move(self, index: int) -> str | None:
        """How an old vertex's partner moved, if that can change a result."""
        if index in self._reordered:
            return "moved past another effect"
        partner = self._old.partners[index]
        ours, theirs = self._old.vertices[index], self._new.vertices[partner]
        if ours.kind != "call" or ours.effect or theirs.effect:
            return None
        before = bisect.bisect(self._old_writes, index)
        after = bisect.bisect(self._new_writes, partner)
        return None if before == after else "moved past a mutation"


class _Origins:
    """The paired values that a value comes from, looking through unpaired vertices."""

    def __init__(self, side: Side) -> None:
        self._found: dict[int, list[Value]] = {}
        for index in side.single():
            origins = (
                o for value in side.vertices[index].operands for o in self.of(value)
            )
            self._found[index] = list(dict.fromkeys(origins))[:_MOST_ORIGINS]

    def of(self, value: Value) -> list[Value]:
        return self._found.get(value[0], [value])


def _out_of_order(side: Side, indices: Sequence[int]) -> set[int]:
    """The fewest of these vertices that must move to give their partners' order."""
    tails: list[int] = []  # of the longest rising runs: the partner that ends each
    ends: list[int] = []
    previous: dict[int, int | None] = {}
    for index in indices:
        length = bisect.bisect(tails, side.partners[index])
        previous[index] = ends[length - 1] if length else None
        tails[length : length + 1] = [side.partners[index]]
        ends[length : length + 1] = [index]
    moved = set(indices)
    kept = ends[-1] if ends else None
    while kept is not None:
        moved.remove(kept)
        kept = previous[kept]
    return moved
