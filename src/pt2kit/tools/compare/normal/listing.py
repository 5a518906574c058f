"""The text whose SHA-256 is a program's digest. docs/hash-method.md describes it."""

import json
from collections.abc import Iterable, Iterator

from pt2kit.tools.compare.normal.dataflow import ALL_RESULTS, Flow, Value, Vertex
from pt2kit.tools.compare.normal.guards import Guards
from pt2kit.tools.compare.normal.lines import Spelling, filled, step_text
from pt2kit.tools.compare.normal.operators import DELEGATE
from pt2kit.tools.compare.normal.ordering import stable_order
from pt2kit.tools.compare.normal.program import Program


class Listing:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._symbols = program.new_symbols()
        self._orders: dict[Flow, list[int]] = {}

    def lines(self) -> list[str]:
        program, symbols = self._program, self._symbols
        lines = [f"{key} {text}" for key, text in program.nesting().items()]
        lines += self._graph_lines(program.flow, symbols.text)
        ranges = symbols.binding_ranges().items()
        lines += sorted(f"range {symbols.text(key)} {text}" for key, text in ranges)
        guards = Guards(program.source, program.flow).texts(symbols)
        lines += sorted(f"guard {json.dumps(text)}" for text in guards)
        places = _places(self.order(program.flow))
        lines += sorted(_sharing_line(group, places) for group in program.sharing())
        lines += sorted({f"spare {text}" for text in program.spare_contents().values()})
        return lines

    def label(self, flow: Flow, step: Vertex) -> str:
        """All that tells a step from others, apart from which steps it reads."""
        results = [str(result) for _, result in step.operands]
        return "\n".join(self._lines(flow, step, results, self._symbols.nameless_text))

    def outline(self, flow: Flow) -> list[str]:
        """A graph's lines, with its symbols known only by their ranges."""
        return list(self._graph_lines(flow, self._symbols.nameless_text))

    def order(self, flow: Flow) -> list[int]:
        if flow not in self._orders:
            self._orders[flow] = self._order(flow)
        return self._orders[flow]

    def _order(self, flow: Flow) -> list[int]:
        steps, free = flow.steps, set(flow.free_mutations())
        roots = [
            *(i for i in flow.inputs if steps[i].operator != "stored"),
            *(i for i in flow.calls if steps[i].effect),
            *(i for i in flow.outputs if i not in free),
        ]
        return stable_order(
            flow.operand_steps(), roots, lambda index: self.label(flow, steps[index])
        )

    def _graph_lines(self, flow: Flow, spell: Spelling) -> Iterator[str]:
        order = self.order(flow)
        places = _places(order)

        def reference(value: Value) -> str:
            index, result = value
            if result == ALL_RESULTS:
                return f"%{places[index]}.*"
            several = len(flow.steps[index].names) > 1
            return f"%{places[index]}.{result}" if several else f"%{places[index]}"

        for place, index in enumerate(order):
            step = flow.steps[index]
            first, *rest = self._lines(flow, step, map(reference, step.operands), spell)
            yield f"%{place} = {first}"
            yield from rest

    def _lines(
        self, flow: Flow, step: Vertex, operands: Iterable[str], spell: Spelling
    ) -> Iterator[str]:
        line = filled(step_text(flow, step, spell), operands)
        if step.kind == "call":
            line = f"call {line}"
        elif step.operator == "stored" and self._program.with_weights:
            line += f" = {self._program.content(step)}"
        yield line
        for inner in step.flows:
            yield "  graph bare" if inner.graph.is_single_tensor_return else "  graph"
            yield from indented(indented(self._graph_lines(inner, spell)))
        if step.operator == DELEGATE:
            lowered = self._program.lowered(step)
            yield from (f"  {key} {text}" for key, text in lowered.facts.items())
            yield "  original"
            yield from indented(indented(Listing(lowered.original).lines()))


def indented(lines: Iterable[str]) -> Iterator[str]:
    return (f"  {line}" for line in lines)


def _places(order: list[int]) -> dict[int, int]:
    return {index: place for place, index in enumerate(order)}


def _sharing_line(group: dict[int, str], places: dict[int, int]) -> str:
    members = sorted(group, key=places.__getitem__)
    return "shared " + " ".join(f"%{places[i]}{group[i]}" for i in members)
