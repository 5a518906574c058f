"""Rebuild a graph, and its subgraphs and delegates, in canonical order."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import pt2schema as s
from pt2kit.archive import Archive, Delegate
from pt2kit.ir.arguments import renaming, value_names
from pt2kit.ir.effects import DELEGATE
from pt2kit.ir.operators import short_target
from pt2kit.ir.sizes import parsed
from pt2kit.ir.walking import VALUE_TABLES, list_name
from pt2kit.syntax.expressions import to_infix
from pt2kit.tools.compare.canonical.symbols import SymbolRenamer
from pt2kit.tools.compare.normal.arguments import ASSERTION, is_generated_message
from pt2kit.tools.compare.normal.dataflow import Dataflow, emptied
from pt2kit.tools.compare.normal.listing import Listing
from pt2kit.tools.compare.normal.ordering import stable_order

_T = TypeVar("_T")


class Rewriter:
    """Copies one graph, and whatever else names its values."""

    def __init__(
        self,
        flow: Dataflow,
        listing: Listing,
        symbols: SymbolRenamer,
        keep_metadata: bool,
        canonicalize_original: Callable[[Archive], Archive],
    ) -> None:
        self.names: dict[str, str] = {}
        self._flow = flow
        self._shared = listing, symbols, keep_metadata, canonicalize_original
        self._listing, self._symbols, self._keep_metadata, self._original = self._shared
        self._subgraphs, self._delegates = itertools.count(), itertools.count()

    def copy(self, value: _T) -> _T:
        """Symbols and subgraphs get their names in the order in which they are copied."""
        changes: dict[type, Callable[[Any], Any]] = {
            **renaming(self.names),
            s.SymExpr: self._symbols.rename,
            s.Graph: self._subgraph,
            s.GraphArgument: self._numbered,
        }
        return s.transform(value, changes, skip=s.Graph)

    def graph(self, inputs: Sequence[int], outputs: Sequence[int]) -> s.Graph:
        """The new graph, with inputs and outputs in the order given."""
        flow, old, names = self._flow, self._flow.graph, self.names
        calls = self._call_order(inputs, outputs)
        sources = [*old.inputs, *old.nodes, *old.outputs]
        tables = [(key, table) for key in VALUE_TABLES if (table := getattr(old, key))]
        parts: list[Any] = []
        places: list[int] = []  # of the parts that are inputs, calls and outputs
        entries: dict[str, dict[str, int]] = {key: {} for key, _ in tables}
        allocations = 0
        for index in (*inputs, *calls, *outputs):
            for name in flow.vertices[index].names:
                fresh = names[name] = f"_{len(names)}"
                for key, table in tables:
                    if name in table:
                        entries[key][fresh] = len(parts)
                        parts.append(table[name])
            places.append(len(parts))
            parts.append(source := sources[index])
            if type(source) is s.Node and source.target == "memory.alloc":
                # The loader ignores this name, and finds the list by counting.
                if whole := list_name(source):
                    names.setdefault(whole, f"alloc_{allocations}".removesuffix("_0"))
                allocations += 1
        parts, new = self.copy(parts), self.copy(emptied(old))
        for key, found in entries.items():
            setattr(new, key, {name: parts[place] for name, place in found.items()})
        rest = map(parts.__getitem__, places)
        new.inputs = list(itertools.islice(rest, len(inputs)))
        new.nodes = [self._finished(next(rest), index) for index in calls]
        new.outputs = list(rest)
        return new

    def _call_order(self, inputs: Sequence[int], outputs: Sequence[int]) -> list[int]:
        """Every effect is a fence. Between two fences, calls go as they are needed."""
        flow = self._flow
        stretches: dict[int, int] = {}
        fences: list[int] = []
        for index, node in zip(flow.calls, flow.graph.nodes, strict=True):
            vertex = flow.vertices[index]
            is_in_place = vertex.operator != short_target(node.target)
            stretches[index] = 2 * len(fences)
            if vertex.effect or is_in_place:
                stretches[index] += 1
                fences.append(index)

        def label(index: int) -> str:
            return (
                f"{stretches[index]} {self._listing.label(flow, flow.vertices[index])}"
            )

        order = stable_order(
            flow.operand_vertices(), [*inputs, *fences, *outputs], label
        )
        return sorted(filter(stretches.__contains__, order), key=stretches.__getitem__)

    def _subgraph(self, graph: s.Graph) -> s.Graph:
        if (flow := self._flow.subflows.get(id(graph))) is None:
            return s.transform(graph, {})  # an emptied one
        return Rewriter(flow, *self._shared).graph(flow.inputs, flow.outputs)

    def _numbered(self, argument: s.GraphArgument) -> s.GraphArgument:
        argument.name = f"_g{next(self._subgraphs)}"
        return argument

    def _finished(self, node: s.Node, index: int) -> s.Node:
        """A fresh copy of a call, rid of the names that only its text holds."""
        vertex = self._flow.vertices[index]
        if vertex.operator == DELEGATE:
            self._rewrite_delegate(node)
        elif vertex.effect:
            for item in filter(is_generated_message, node.inputs):
                item.arg = s.Argument(as_string=self._message(vertex.node))
        whole = node.target == "memory.alloc" and list_name(vertex.node)
        node.name = self.names[whole] if whole else None
        if not self._keep_metadata:
            node.metadata = {}
        return node

    def _rewrite_delegate(self, node: s.Node) -> None:
        delegate, payload = Delegate.from_node(node, "the graph"), node.inputs[0]
        original = self._original(delegate.original)
        payload.arg = s.Argument(as_string=delegate.with_original(original).to_text())
        payload.name = f"lowered_module_{next(self._delegates)}"

    def _message(self, node: s.Node) -> str:
        """torch's own message for an assertion, which names the condition's node."""
        for name in value_names(node.inputs[0].arg):
            if condition := self._flow.graph.sym_bool_values.get(name):
                text: Any = condition.value
                if isinstance(text, s.SymExpr):
                    text = to_infix(parsed(self._symbols.text(text.expr_str)))
                return f"{ASSERTION} for expression {text} on node '{self.names[name]}'"
        return ASSERTION
