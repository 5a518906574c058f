"""An order for the vertices of an acyclic graph that depends on its structure alone.

Vertices are numbered so that each comes after its operands. Nothing here recurses.
"""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

Operands = Sequence[Sequence[int]]

# Telling look-alikes apart is graph isomorphism, so the work must stop somewhere.
# Whatever still ties then keeps the order that it came in.
MAX_ROUNDS = 32


def stable_order(
    operands: Operands, roots: Iterable[int], label: Callable[[int], str]
) -> list[int]:
    """What each root needs, root by root; then the rest, one connected part at a time.

    `label` describes a vertex, and is asked only about those that no root needs.
    """
    depths: list[int] = []
    for needs in operands:
        depths.append(1 + max(map(depths.__getitem__, needs)) if needs else 0)
    places = _from_roots(operands, roots, depths)
    parts = [
        _Part(members, operands, places, label).arranged(depths)
        for members in _loose_parts(operands, places)
    ]
    parts.sort(key=lambda part: part[0])
    return [*places, *(vertex for _, members in parts for vertex in members)]


def _from_roots(
    operands: Operands, roots: Iterable[int], depths: list[int]
) -> dict[int, int]:
    """Depth first. The deepest operand goes first, so that few values are alive at once."""
    places: dict[int, int] = {}
    pending, depth = list(roots)[::-1], depths.__getitem__
    while pending:
        vertex = pending.pop()
        if vertex < 0:
            places[~vertex] = len(places)
        elif vertex not in places:
            pending.append(~vertex)  # to be placed once its operands are
            needs = operands[vertex][::-1]  # the last is taken first
            pending += sorted(needs, key=depth) if len(needs) > 1 else needs
    return places


def _loose_parts(operands: Operands, places: Mapping[int, int]) -> list[list[int]]:
    leaders = {v: v for v in range(len(operands)) if v not in places}

    def leader(vertex: int) -> int:
        while leaders[vertex] != vertex:
            leaders[vertex] = leaders[leaders[vertex]]
            vertex = leaders[vertex]
        return vertex

    for vertex in leaders:
        for operand in operands[vertex]:
            if operand in leaders:
                leaders[leader(vertex)] = leader(operand)
    parts: dict[int, list[int]] = {}
    for vertex in leaders:
        parts.setdefault(leader(vertex), []).append(vertex)
    return list(parts.values())


class _Part:
    """Connected vertices that no root needs: dead code, and updates of unread buffers."""

    def __init__(
        self,
        members: list[int],
        operands: Operands,
        places: Mapping[int, int],
        label: Callable[[int], str],
    ) -> None:
        self.members = members
        self.labels = {
            v: (label(v), [places.get(operand, -1) for operand in operands[v]])
            for v in members
        }
        self.operands = {
            v: [o for o in operands[v] if o not in places] for v in members
        }
        self.users: dict[int, list[tuple[int, int]]] = {v: [] for v in members}
        for vertex in members:
            for slot, operand in enumerate(self.operands[vertex]):
                self.users[operand].append((slot, vertex))

    def arranged(self, depths: list[int]) -> tuple[list[Any], list[int]]:
        """A description that equal parts share, and the members in order."""
        ranks = _ranked({v: (depths[v], self.labels[v]) for v in self.members})
        for _ in range(MAX_ROUNDS):
            if len(set(ranks.values())) == len(ranks):
                break
            refined = self._refined(ranks)
            ranks = _singled_out(ranks) if refined == ranks else refined
        order = sorted(self.members, key=ranks.__getitem__)
        local = {vertex: place for place, vertex in enumerate(order)}
        lines = [(self.labels[v], [local[o] for o in self.operands[v]]) for v in order]
        return lines, order

    def _refined(self, ranks: dict[int, int]) -> dict[int, int]:
        """Split equal ranks by all that lies before each vertex, and all that follows."""
        before: dict[int, str] = {}
        for v in self.members:
            before[v] = _digest([str(ranks[v]), *(before[o] for o in self.operands[v])])
        around: dict[int, str] = {}
        for v in reversed(self.members):
            uses = sorted(f"{slot}:{around[user]}" for slot, user in self.users[v])
            around[v] = _digest([before[v], *uses])
        return _ranked({v: (ranks[v], around[v]) for v in self.members})


def _singled_out(ranks: dict[int, int]) -> dict[int, int]:
    """Nothing tells the look-alikes apart, so choosing the first is as good as any."""
    tied = min(rank for rank, count in Counter(ranks.values()).items() if count > 1)
    chosen = next(vertex for vertex, rank in ranks.items() if rank == tied)
    return _ranked({v: (rank, v != chosen) for v, rank in ranks.items()})


def _ranked(keys: Mapping[int, Any]) -> dict[int, int]:
    """Each vertex's rank by its key. Equal keys share the rank of the first."""
    ranks = dict.fromkeys(keys, 0)
    rank, last = 0, None
    for place, vertex in enumerate(sorted(keys, key=keys.__getitem__)):
        if keys[vertex] != last:
            rank, last = place, keys[vertex]
        ranks[vertex] = rank
    return ranks


def _digest(words: list[str]) -> str:
    return hashlib.sha256(" ".join(words).encode()).hexdigest()
