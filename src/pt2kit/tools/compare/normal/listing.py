"""The text whose SHA-256 is a program's digest. docs/toolkit/hash-method.md describes it."""

import json
from collections.abc import Callable, Iterable, Iterator

from pt2kit.ir.effects import DELEGATE
from pt2kit.tools.compare.normal.additions import Spelling, value_text
from pt2kit.tools.compare.normal.arguments import word
from pt2kit.tools.compare.normal.dataflow import (
    ALL_RESULTS,
    Added,
    Dataflow,
    Value,
    Vertex,
)
from pt2kit.tools.compare.normal.lines import filled, vertex_text
from pt2kit.tools.compare.normal.ordering import stable_order
from pt2kit.tools.compare.normal.program import Program


class Listing:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._symbols = program.new_symbols()
        self._orders: dict[Dataflow, list[int]] = {}

    def lines(self) -> list[str]:
        program, symbols = self._program, self._symbols
        lines = [f"{key} {text}" for key, text in program.nesting().items()]
        lines += self._graph_lines(program.flow, symbols.text)
        ranges = symbols.binding_ranges().items()
        lines += sorted(f"range {symbols.text(key)} {text}" for key, text in ranges)
        lines += self._range_additions()
        guards = program.guard_texts(symbols)
        lines += sorted(f"guard {json.dumps(text)}" for text in guards)
        places = _places(self.order(program.flow))
        lines += sorted(_sharing_line(group, places) for group in program.sharing())
        lines += sorted({f"spare {text}" for text in program.spare_contents().values()})
        return lines

    def label(self, flow: Dataflow, vertex: Vertex) -> str:
        """All that tells a vertex from others, apart from which vertices it reads."""
        results = [str(result) for _, result in vertex.operands]
        spell = self._symbols.nameless_text
        return "\n".join(self._lines(flow, vertex, results, lambda _: "?", spell))

    def outline(self, flow: Dataflow) -> list[str]:
        """A graph's lines, with its symbols known only by their ranges."""
        return list(self._graph_lines(flow, self._symbols.nameless_text))

    def order(self, flow: Dataflow) -> list[int]:
        if flow not in self._orders:
            self._orders[flow] = self._order(flow)
        return self._orders[flow]

    def _order(self, flow: Dataflow) -> list[int]:
        vertices, free = flow.vertices, set(flow.free_mutations())
        roots = [
            *(i for i in flow.inputs if vertices[i].operator != "stored"),
            *(i for i in flow.calls if vertices[i].effect),
            *(i for i in flow.outputs if i not in free),
        ]
        return stable_order(
            flow.operand_vertices(),
            roots,
            lambda index: self.label(flow, vertices[index]),
        )

    def _references(self, flow: Dataflow) -> tuple[Callable[[Value], str], Spelling]:
        """The text of a value, and of a value's name."""
        places = _places(self.order(flow))

        def reference(value: Value) -> str:
            index, result = value
            if result == ALL_RESULTS:
                return f"%{places[index]}.*"
            several = len(flow.vertices[index].names) > 1
            return f"%{places[index]}.{result}" if several else f"%{places[index]}"

        def refer(name: str) -> str:
            value = flow.values.get(name)
            return reference(value) if value else json.dumps(name)

        return reference, refer

    def _graph_lines(self, flow: Dataflow, spell: Spelling) -> Iterator[str]:
        reference, refer = self._references(flow)
        for place, index in enumerate(self.order(flow)):
            vertex = flow.vertices[index]
            operands = map(reference, vertex.operands)
            first, *rest = self._lines(flow, vertex, operands, refer, spell)
            yield f"%{place} = {first}"
            yield from rest
        yield from self._added_lines(flow.added, refer, spell)

    def _lines(
        self,
        flow: Dataflow,
        vertex: Vertex,
        operands: Iterable[str],
        refer: Spelling,
        spell: Spelling,
    ) -> Iterator[str]:
        line = filled(vertex_text(flow, vertex, spell), operands)
        if vertex.kind == "call":
            line = f"call {line}"
        elif vertex.operator == "stored" and self._program.with_weights:
            line += f" = {self._program.content(vertex)}"
        yield line
        if vertex.flows or vertex.added:
            yield from self._subgraph_lines(vertex.flows, spell)
            yield from indented(self._added_lines(vertex.added, refer, spell))
        if vertex.operator == DELEGATE:
            contents = self._program.delegate(vertex)
            yield from (f"  {key} {text}" for key, text in contents.facts.items())
            yield "  original"
            yield from indented(indented(Listing(contents.original).lines()))

    def _subgraph_lines(
        self, flows: Iterable[Dataflow], spell: Spelling
    ) -> Iterator[str]:
        for inner in flows:
            yield "  graph bare" if inner.graph.is_single_tensor_return else "  graph"
            yield from indented(indented(self._graph_lines(inner, spell)))

    def _added_lines(
        self, found: Iterable[Added], refer: Spelling, spell: Spelling
    ) -> Iterator[str]:
        for added in found:
            yield f"added {word(added.label)} = {value_text(added.value, refer, spell)}"
            yield from self._subgraph_lines(added.flows, spell)

    def _range_additions(self) -> Iterator[str]:
        program, spell = self._program, self._symbols.text
        keys = [
            k for k, _ in self._symbols.used_ranges() if k in program.range_additions
        ]
        refer = self._references(program.flow)[1] if keys else str
        for key in sorted(keys, key=spell):
            yield f"range {spell(key)}"
            yield from indented(
                self._added_lines(program.range_additions[key], refer, spell)
            )


def indented(lines: Iterable[str]) -> Iterator[str]:
    return (f"  {line}" for line in lines)


def _places(order: list[int]) -> dict[int, int]:
    return {index: place for place, index in enumerate(order)}


def _sharing_line(group: dict[int, str], places: dict[int, int]) -> str:
    members = sorted(group, key=places.__getitem__)
    return "shared " + " ".join(f"%{places[i]}{group[i]}" for i in members)
