"""Pair the vertices of two graphs by how they are wired, never by their values' names.

Pairs spread from the inputs, the weights and the outputs, strict rules before loose
ones. Each rule is one sweep, and the number of sweeps is bounded.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator

from pt2kit.tools.compare.normal.arguments import HOLE, Key
from pt2kit.tools.compare.normal.dataflow import Dataflow, Vertex
from pt2kit.tools.compare.normal.lines import call_text, results_text
from pt2kit.tools.compare.normal.program import Program

Slot = tuple[Key, int]  # an argument, and which of the values in it
Likeness = Callable[["Side", int], Hashable]

_STRICT_SWEEPS = 8
_LOOSE_SWEEPS = 3


class Side:
    """One of the two graphs. `partners` maps its vertices to those of the other."""

    def __init__(self, program: Program, flow: Dataflow) -> None:
        self.program = program
        self.flow = flow
        self.vertices = flow.vertices
        self.partners: dict[int, int] = {}
        self.arguments = [vertex.arguments() for vertex in flow.vertices]
        self.calls = [
            (vertex.kind, call_text(vertex.operator, arguments))
            for vertex, arguments in zip(flow.vertices, self.arguments, strict=True)
        ]
        roles = _grouped(flow.outputs, self, _same_operator).values()
        self._positions = {i: place for role in roles for place, i in enumerate(role)}

    def position(self, output: int) -> int:
        """Its place among the outputs of its role."""
        return self._positions[output]

    def slots(self, index: int) -> dict[Slot, tuple[int, int]]:
        arguments = self.arguments[index].items()
        holes = ((key, n) for key, text in arguments for n in range(text.count(HOLE)))
        return dict(zip(holes, self.vertices[index].operands, strict=True))

    def single(self, among: Iterable[int] | None = None) -> list[int]:
        """The vertices that have no partner yet."""
        among = range(len(self.vertices)) if among is None else among
        return [index for index in among if index not in self.partners]


def _same_call(side: Side, index: int) -> Hashable:
    return side.calls[index]


def _same_result(side: Side, index: int) -> Hashable:
    """The same call, with the same dtypes and fixed sizes."""
    types = results_text(side.flow, side.vertices[index], lambda _: "?")
    return side.calls[index], types


def _same_operator(side: Side, index: int) -> Hashable:
    return side.vertices[index].kind, side.vertices[index].operator


def _any_call(side: Side, index: int) -> Hashable:
    return (
        "call" if side.vertices[index].kind == "call" else _same_operator(side, index)
    )


class Aligner:
    def __init__(self, old: Side, new: Side) -> None:
        self.old = old
        self.new = new

    def pair(self, old: int, new: int) -> None:
        self.old.partners[old], self.new.partners[new] = new, old

    def align(self) -> None:
        self._pair_ends()
        self._pair_weights()
        self._settle()
        loose: list[tuple[Callable[[Likeness], None], Likeness]] = [
            (self._by_origins, _same_result),
            (self._by_operands, _same_operator),
            (self._by_one_operand, _same_operator),
            (self._by_users, _same_operator),
            (self._by_origins, _same_call),
            (self._twins, _same_call),
            (self._by_operands, _any_call),
            (self._by_users, _any_call),
        ]
        for _ in range(_LOOSE_SWEEPS):
            for rule, likeness in loose:
                if self._progress(rule, likeness):
                    self._settle()
        self._pair_by("stored", lambda _, vertex: vertex.target)

    def _settle(self) -> None:
        rules = (self._by_operands, self._by_one_operand, self._by_users)
        for _ in range(_STRICT_SWEEPS):
            if not sum(self._progress(rule, _same_call) for rule in rules):
                break

    def _progress(self, rule: Callable[[Likeness], None], likeness: Likeness) -> bool:
        before = len(self.old.partners)
        rule(likeness)
        return len(self.old.partners) > before

    def _pair_ends(self) -> None:
        """Inputs and outputs by position, unless some were added or removed."""
        olds, news = (
            _grouped((*side.flow.inputs, *side.flow.outputs), side, _same_operator)
            for side in (self.old, self.new)
        )
        for role, old in olds.items():
            new = news.get(role, [])
            is_placed = self.old.vertices[old[0]].operator not in ("stored", "mutation")
            if is_placed and len(old) == len(new):
                for pair in zip(old, new, strict=True):
                    self.pair(*pair)
        self._pair_by("input", lambda _, vertex: vertex.port and vertex.port.name)

    def _pair_weights(self) -> None:
        """By name, unless the names differ: one more layer renumbers those after it."""
        old_names, new_names = (
            {side.vertices[index].target for index in side.flow.with_role("stored")}
            for side in (self.old, self.new)
        )
        if old_names == new_names:
            self._pair_by("stored", lambda _, vertex: vertex.target)
            return
        if self.old.program.with_weights:
            self._pair_by("stored", lambda at, it: (it.target, at.program.content(it)))
            self._pair_by("stored", lambda at, it: at.program.content(it), unique=True)
        self._pair_by(
            "stored", lambda at, it: (it.target, results_text(at.flow, it, str))
        )

    def _pair_by(
        self, role: str, key: Callable[[Side, Vertex], Hashable], unique: bool = False
    ) -> None:
        olds, news = (
            _grouped(
                side.single(side.flow.with_role(role)),
                side,
                lambda side, index: key(side, side.vertices[index]),
            )
            for side in (self.old, self.new)
        )
        for found, old in olds.items():
            new = news.get(found, [])
            if not unique or len(old) == len(new) == 1:
                for pair in zip(old, new, strict=False):
                    self.pair(*pair)

    def _by_operands(self, likeness: Likeness, unique: bool = True) -> None:
        """Like vertices on the same operands."""

        def key(side: Side, index: int) -> Hashable:
            return likeness(side, index), tuple(side.vertices[index].operands)

        olds = _grouped(self.old.single(), self.old, key)
        news = _grouped(self.new.single(), self.new, key)
        for old in olds.values():
            vertex = self.old.vertices[old[0]]
            operands = tuple((self.old.partners.get(i), n) for i, n in vertex.operands)
            new = news.get((likeness(self.old, old[0]), operands), [])
            is_anchored = bool(operands) or (
                likeness is _same_call and vertex.kind == "call"
            )
            if not unique or (is_anchored and len(old) == len(new) == 1):
                for pair in zip(old, new, strict=False):
                    self.pair(*pair)

    def _twins(self, likeness: Likeness) -> None:
        """Vertices that nothing tells apart, in the order of the files."""
        self._by_operands(likeness, unique=False)

    def _by_origins(self, likeness: Likeness) -> None:
        """Like vertices that lead back to the same pairs, with others put in between."""
        olds = _origin_groups(self.old, likeness, dict(self.old.partners))
        news = _origin_groups(self.new, likeness, {i: i for i in self.new.partners})
        for key, old in olds.items():
            if len(new := news.get(key, [])) == len(old):
                for pair in zip(old, new, strict=True):
                    self.pair(*pair)

    def _by_one_operand(self, likeness: Likeness) -> None:
        """Like vertices that are each the only such user of one operand."""
        olds, news = _Uses(self.old, likeness), _Uses(self.new, likeness)
        for old in self.old.single():
            for use in olds.uses(old):
                like, slot, operand, result = use
                twin = like, slot, self.old.partners.get(operand), result
                if olds.only(use) is not None and (new := news.only(twin)) is not None:
                    self.pair(old, new)
                    olds.remove(old)
                    news.remove(new)
                    break

    def _by_users(self, likeness: Likeness) -> None:
        """Like vertices whose results go to the same place."""
        for user in reversed(range(len(self.old.vertices))):
            if user not in self.old.partners:
                continue
            if not self.old.single(i for i, _ in self.old.vertices[user].operands):
                continue
            new_slots = self.new.slots(self.old.partners[user])
            for slot, (old, _) in self.old.slots(user).items():
                new, _ = new_slots.get(slot, (None, 0))
                if new is None or old in self.old.partners or new in self.new.partners:
                    continue
                if likeness(self.old, old) == likeness(self.new, new):
                    self.pair(old, new)


_Use = tuple[Hashable, Slot, int | None, int]


class _Uses:
    """The single vertices of a side, by what they are like and by each thing they read."""

    def __init__(self, side: Side, likeness: Likeness) -> None:
        self._side = side
        self._likeness = likeness
        self._users: dict[_Use, set[int]] = {}
        for index in side.single():
            for use in self.uses(index):
                self._users.setdefault(use, set()).add(index)

    def uses(self, index: int) -> Iterator[tuple[Hashable, Slot, int, int]]:
        like = self._likeness(self._side, index)
        for slot, (operand, result) in self._side.slots(index).items():
            yield like, slot, operand, result

    def only(self, use: _Use) -> int | None:
        users = self._users.get(use, ())
        return next(iter(users)) if len(users) == 1 else None

    def remove(self, index: int) -> None:
        for use in self.uses(index):
            self._users[use].discard(index)


def _origin_groups(
    side: Side, likeness: Likeness, origins: dict[int, int]
) -> dict[Hashable, list[int]]:
    """`origins` numbers the pairs. A single vertex stands for the last pair behind it."""
    keys = {}
    for index in side.single(side.flow.calls):
        found = [origins.get(i, -1) for i, _ in side.vertices[index].operands]
        origins[index] = max(found, default=-1)
        keys[index] = likeness(side, index), tuple(found)
    return _grouped(keys, side, lambda _, index: keys[index])


def _grouped(
    indices: Iterable[int], side: Side, key: Likeness
) -> dict[Hashable, list[int]]:
    groups: dict[Hashable, list[int]] = {}
    for index in indices:
        groups.setdefault(key(side, index), []).append(index)
    return groups
