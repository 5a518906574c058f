"""Compare two programs, with their subgraphs and delegates."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace

from pt2kit.ir.effects import DELEGATE
from pt2kit.ir.operators import short_target
from pt2kit.ir.walking import subgraphs
from pt2kit.tools.compare.diff import describing, weights
from pt2kit.tools.compare.diff.additions import AddedPair, added_pairs
from pt2kit.tools.compare.diff.alignment import Aligner, Side
from pt2kit.tools.compare.diff.changes import Change, Section, compared
from pt2kit.tools.compare.diff.wiring import Wiring
from pt2kit.tools.compare.normal.dataflow import Dataflow, Vertex
from pt2kit.tools.compare.normal.lines import result_expressions, results_text
from pt2kit.tools.compare.normal.listing import Listing
from pt2kit.tools.compare.normal.program import Program


def placed(place: str, changes: Iterable[Change]) -> Iterator[Change]:
    return (replace(change, place=(place, *change.place)) for change in changes)


class ProgramComparison:
    def __init__(self, old: Program, new: Program, notes: list[str]) -> None:
        self.programs = old, new
        self.symbols = old.new_symbols(), new.new_symbols()
        self.notes = notes
        self._listings = Listing(old), Listing(new)
        self._numbers = itertools.count()

    def changes(self) -> list[Change]:
        old, new = self.programs
        sides = self.aligned(old.flow, new.flow)
        top = _GraphComparison(self, *sides)
        found = [
            *self._nesting_changes(),
            *top.changes("signature"),
            *self._range_changes(top),
            *weights.spare_changes(old, new),
            *weights.sharing_changes(*sides),
        ]
        return found or self._unexplained()

    def aligned(self, old: Dataflow, new: Dataflow) -> tuple[Side, Side]:
        aligner = Aligner(Side(self.programs[0], old), Side(self.programs[1], new))
        ours, theirs = self._listings
        if len(old.vertices) == len(new.vertices) and ours.outline(
            old
        ) == theirs.outline(new):
            for pair in zip(ours.order(old), theirs.order(new), strict=True):
                aligner.pair(*pair)
        else:
            aligner.align()
        return aligner.old, aligner.new

    def pair_symbols(self, old: Iterable[str], new: Iterable[str]) -> None:
        """Symbols that first appear in the same place are one. Others are numbered apart."""
        for texts in itertools.zip_longest(old, new, fillvalue="0"):
            if texts == ("0", "0"):
                continue
            fresh = [s.fresh(text) for s, text in zip(self.symbols, texts, strict=True)]
            for names in itertools.zip_longest(*fresh):
                number = next(self._numbers)
                for symbols, name in zip(self.symbols, names, strict=True):
                    if name is not None:
                        symbols.assign(name, number)

    def _nesting_changes(self) -> Iterator[Change]:
        old, new = (program.nesting() for program in self.programs)
        for key in old | new:
            yield from compared("signature", key, old.get(key), new.get(key))

    def _range_changes(self, top: "_GraphComparison") -> Iterator[Change]:
        old, new = (
            {symbols.text(key): (key, v) for key, v in symbols.binding_ranges().items()}
            for symbols in self.symbols
        )
        for normal, (key, _) in (old | new).items():
            before, after = (side.get(normal, (key, None))[1] for side in (old, new))
            yield from compared("ranges", key, before, after)
        keys = [{x.text(k): k for k, _ in x.used_ranges()} for x in self.symbols]
        for normal, key in (keys[0] | keys[1]).items():
            found = (
                program.range_additions.get(side.get(normal, ""), [])
                for program, side in zip(self.programs, keys, strict=True)
            )
            yield from placed(key, top.added_changes("ranges", added_pairs(*found)))
        ours, theirs = (
            program.guard_texts(symbols)
            for program, symbols in zip(self.programs, self.symbols, strict=True)
        )
        for text in ours | theirs:
            if (text in ours) != (text in theirs):
                yield from compared("ranges", "guard", ours.get(text), theirs.get(text))

    def _unexplained(self) -> list[Change]:
        """So that programs with different digests are never called the same."""
        old, new = (listing.lines() for listing in self._listings)
        for before, after in itertools.zip_longest(old, new):
            if before != after:
                return compared("nodes", "normal form", before, after)
        return []


class _GraphComparison:
    def __init__(self, whole: ProgramComparison, old: Side, new: Side) -> None:
        self._whole = whole
        self._old, self._new = old, new
        self._wiring = Wiring(old, new)
        self._retyped: set[int] = set()  # of the new side

    def changes(self, section: Section = "nodes") -> Iterator[Change]:
        """In the new graph's order. What was removed follows what stood before it."""
        old, new = self._old, self._new
        removed: dict[int, list[int]] = {}
        anchor = -1
        for index in range(len(old.vertices)):
            anchor = old.partners.get(index, anchor)
            if index not in old.partners:
                removed.setdefault(anchor, []).append(index)
        for index in range(-1, len(new.vertices)):
            if index in new.partners:
                yield from self._pair_changes(new.partners[index], index)
            for gone in removed.get(index, ()):
                yield self._lone(old, gone)
            if index >= 0 and index not in new.partners:
                yield self._lone(new, index)
        yield from self.added_changes(
            section, added_pairs(old.flow.added, new.flow.added)
        )

    def added_changes(
        self, section: Section, pairs: list[AddedPair]
    ) -> Iterator[Change]:
        for pair in pairs:
            yield from compared(section, pair.label, *self._shown(pair))
        yield from self._added_subgraph_changes(pairs)

    def _shown(self, pair: AddedPair) -> tuple[str | None, str | None]:
        self._whole.pair_symbols(*pair.expressions())
        return pair.shown(self._old, self._new, self._whole.symbols)

    def _added_details(self, pairs: Iterable[AddedPair]) -> Iterator[str]:
        for pair in pairs:
            if any(texts := self._shown(pair)):
                absent = "(default)" if pair.is_field else "(absent)"
                yield f"{pair.label} {' -> '.join(text or absent for text in texts)}"

    def _added_subgraph_changes(self, pairs: list[AddedPair]) -> Iterator[Change]:
        for label, old, new in pairs:
            for flows in zip(old.flows, new.flows, strict=False) if old and new else ():
                yield from placed(label, self._subgraph_changes(*flows))

    def _subgraph_changes(self, old: Dataflow, new: Dataflow) -> Iterator[Change]:
        yield from _GraphComparison(
            self._whole, *self._whole.aligned(old, new)
        ).changes()
        before, after = (
            "a value" if flow.graph.is_single_tensor_return else "a tuple"
            for flow in (old, new)
        )
        yield from compared("nodes", "returns", before, after)

    def _lone(self, side: Side, index: int) -> Change:
        vertex = side.vertices[index]
        sizes = result_expressions(side.flow, vertex)
        name, text = describing.name_text(side, index), describing.vertex_text(
            side, index
        )
        if side is self._old:
            self._whole.pair_symbols(sizes, ())
            return Change(self._section(vertex), "removed", name, old=text)
        self._whole.pair_symbols((), sizes)
        return Change(self._section(vertex), "added", name, new=text)

    def _section(self, vertex: Vertex) -> Section:
        if vertex.port is None:
            return "nodes"
        return "weights" if vertex.operator == "stored" else "signature"

    def _pair_changes(self, old: int, new: int) -> Iterator[Change]:
        ours, theirs = self._old.vertices[old], self._new.vertices[new]
        details = list(self._call_details(old, new))
        retyped = self._type_detail(old, new)
        added = (
            added_pairs(ours.added, theirs.added) if ours.added or theirs.added else []
        )
        if added:  # a change of variant or member mostly shows in the call or the type
            shows = bool(details or retyped)
            details += self._added_details(x for x in added if x.is_field or not shows)
        follows = not details and any(i in self._retyped for i, _ in theirs.operands)
        if retyped:
            self._retyped.add(new)
            details.append(retyped)
        if theirs.operator == "stored":
            yield from self._signature_changes(ours, theirs)
            programs = self._whole.programs
            if change := weights.content_change(
                programs[0], ours.target, programs[1], theirs.target
            ):
                yield change
                if change.old != change.new and not added:
                    return  # which has told of the type
        if details:
            if theirs.kind == "call" and ours.operator == theirs.operator:
                details[0] = f"{short_target(theirs.node.target)}: {details[0]}"
            yield Change(
                self._section(theirs),
                "changed",
                describing.name_text(self._new, new),
                describing.vertex_text(self._old, old),
                describing.vertex_text(self._new, new),
                tuple(details),
                follows=follows,
            )
        if theirs.kind == "call":
            yield from self._inner_changes(ours, theirs)
        if added:
            name = describing.name_text(self._new, new)
            yield from placed(name, self._added_subgraph_changes(added))

    def _signature_changes(self, ours: Vertex, theirs: Vertex) -> list[Change]:
        if ours.target != theirs.target:
            self._whole.notes.append(f"{ours.target} is now named {theirs.target}")
        before, after = (
            vertex.port.kind if vertex.port else None for vertex in (ours, theirs)
        )
        return compared("signature", theirs.target, before, after)

    def _call_details(self, old: int, new: int) -> Iterator[str]:
        ours, theirs = self._old.vertices[old], self._new.vertices[new]
        if ours.operator != theirs.operator:
            calls = describing.call_text(self._old, old), describing.call_text(
                self._new, new
            )
            yield " -> ".join(calls)
            return
        before, after = self._old.arguments[old], self._new.arguments[new]
        rewired = self._wiring.rewired(old)
        keys = [
            k for k in before | after if k in rewired or before.get(k) != after.get(k)
        ]
        if keys:
            shown_before = describing.argument_texts(self._old, old)
            shown_after = describing.argument_texts(self._new, new)
        for key in keys:
            name = key if isinstance(key, str) else f"argument {key}"
            first = shown_before[key] if key in before else "(absent)"
            second = shown_after[key] if key in after else "(absent)"
            text = f"{first} -> {second}" if first != second else f"another {second}"
            yield text if key == 0 and ours.kind != "call" else f"{name} {text}"
        if move := self._wiring.move(old):
            yield move

    def _type_detail(self, old: int, new: int) -> str | None:
        pair = (self._old, old), (self._new, new)
        self._whole.pair_symbols(
            *(result_expressions(side.flow, side.vertices[i]) for side, i in pair)
        )
        normal = [
            results_text(side.flow, side.vertices[i], symbols.text)
            for (side, i), symbols in zip(pair, self._whole.symbols, strict=True)
        ]
        if normal[0] == normal[1]:
            return None
        shown = [describing.type_text(side, i) for side, i in pair]
        texts = normal if shown[0] == shown[1] else shown
        return " -> ".join(text or "no result" for text in texts)

    def _inner_changes(self, ours: Vertex, theirs: Vertex) -> Iterator[Change]:
        found = subgraphs(theirs.node) if theirs.flows else ()
        names = {id(argument.graph): argument.name for argument in found}
        for old, new in zip(ours.flows, theirs.flows, strict=False):
            yield from placed(names[id(new.graph)], self._subgraph_changes(old, new))
        if ours.operator == theirs.operator == DELEGATE:
            changes = self._delegate_changes(ours, theirs)
            yield from placed(theirs.node.inputs[0].name, changes)

    def _delegate_changes(self, ours: Vertex, theirs: Vertex) -> Iterator[Change]:
        old = self._whole.programs[0].delegate(ours)
        new = self._whole.programs[1].delegate(theirs)
        for key in old.facts | new.facts:
            before, after = old.facts.get(key), new.facts.get(key)
            is_data = key.startswith(("processed", "named"))
            yield from compared("weights" if is_data else "nodes", key, before, after)
        notes = self._whole.notes
        yield from ProgramComparison(old.original, new.original, notes).changes()
