"""Rebuild a graph, and its subgraphs and delegates, in canonical order."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import pt2schema as s
from pt2kit.archive import Archive
from pt2kit.ir.arguments import value_names
from pt2kit.ir.walking import list_name
from pt2kit.tools.compare.canonical.copies import (
    SizeCopier,
    copied_argument,
    with_argument,
)
from pt2kit.tools.compare.normal.arguments import ASSERTION, is_generated_message
from pt2kit.tools.compare.normal.dataflow import Flow, Vertex
from pt2kit.tools.compare.normal.listing import Listing
from pt2kit.tools.compare.normal.operators import DELEGATE, operator_name
from pt2kit.tools.compare.normal.ordering import stable_order
from pt2kit.tools.compare.normal.program import Program


@dataclass
class _Scope:
    """One graph on its way: the new names of its values, and counts of its parts."""

    old: s.Graph
    new: s.Graph
    names: dict[str, str] = field(default_factory=dict)
    subgraphs: int = 0
    delegates: int = 0
    allocations: int = 0


class Rewriter:
    def __init__(
        self,
        program: Program,
        keep_metadata: bool,
        canonicalize_original: Callable[[Archive], Archive],
    ) -> None:
        self.sizes = SizeCopier(program.new_symbols())
        self._listing = Listing(program)
        self._keep_metadata = keep_metadata
        self._canonicalize_original = canonicalize_original

    def graph(
        self, flow: Flow, inputs: Sequence[int], outputs: Sequence[int]
    ) -> tuple[s.Graph, dict[str, str]]:
        """The new graph, with inputs and outputs in the order given, and the new names."""
        old, steps = flow.graph, flow.steps
        new = s.Graph(
            inputs=[],
            outputs=[],
            nodes=[],
            tensor_values={},
            sym_int_values={},
            sym_bool_values={},
            is_single_tensor_return=old.is_single_tensor_return,
        )
        scope = _Scope(old, new)
        for index in inputs:
            self._define(scope, steps[index])
            new.inputs.append(copied_argument(old.inputs[index], scope.names))
        for index in self._call_order(flow, inputs, outputs):
            self._define(scope, steps[index])
            new.nodes.append(self._node(scope, steps[index]))
        returned = (old.outputs[index - flow.outputs.start] for index in outputs)
        new.outputs = [copied_argument(output, scope.names) for output in returned]
        return new, scope.names

    def _call_order(
        self, flow: Flow, inputs: Sequence[int], outputs: Sequence[int]
    ) -> list[int]:
        """Every effect is a fence. Between two fences, calls go as they are needed."""
        stretches: dict[int, int] = {}
        fences: list[int] = []
        for index in flow.calls:
            step = flow.steps[index]
            is_in_place = step.operator != operator_name(step.node.target)
            is_fence = bool(step.effect) or is_in_place
            stretches[index] = 2 * len(fences) + is_fence
            if is_fence:
                fences.append(index)

        def label(index: int) -> str:
            return f"{stretches[index]} {self._listing.label(flow, flow.steps[index])}"

        order = stable_order(flow.operand_steps(), [*inputs, *fences, *outputs], label)
        return sorted(filter(stretches.__contains__, order), key=stretches.__getitem__)

    def _define(self, scope: _Scope, step: Vertex) -> None:
        old, new, sizes = scope.old, scope.new, self.sizes.sizes
        for name in step.names:
            fresh = scope.names[name] = f"_{len(scope.names)}"
            if name in old.tensor_values:
                new.tensor_values[fresh] = self.sizes.tensor(old.tensor_values[name])
            if name in old.sym_int_values:
                [new.sym_int_values[fresh]] = sizes([old.sym_int_values[name]])
            if name in old.sym_bool_values:
                [new.sym_bool_values[fresh]] = sizes([old.sym_bool_values[name]])
            if name in old.sym_float_values:
                [new.sym_float_values[fresh]] = sizes([old.sym_float_values[name]])
            if name in old.custom_obj_values:
                new.custom_obj_values[fresh] = s.CustomObjArgument(
                    name=fresh, class_fqn=old.custom_obj_values[name].class_fqn
                )

    def _node(self, scope: _Scope, step: Vertex) -> s.Node:
        node, names = step.node, scope.names
        if step.flows:
            flows = iter(step.flows)
            inputs = [
                with_argument(i, self._nested(scope, i.arg, flows)) for i in node.inputs
            ]
        else:
            inputs = [
                with_argument(i, copied_argument(i.arg, names)) for i in node.inputs
            ]
        if step.operator == DELEGATE:
            self._rewrite_delegate(scope, node, inputs[0])
        elif step.effect:
            for item in filter(is_generated_message, inputs):
                item.arg = s.Argument(as_string=self._message(scope, node))
        if whole := list_name(node):
            # The loader ignores this name, and finds the list by counting allocations.
            count = scope.allocations
            names.setdefault(whole, f"alloc_{count}" if count else "alloc")
        scope.allocations += node.target == "memory.alloc"
        return s.Node(
            name=names[whole] if whole else None,
            target=node.target,
            inputs=inputs,
            outputs=[copied_argument(output, names) for output in node.outputs],
            metadata=dict(node.metadata) if self._keep_metadata else {},
            is_hop_single_tensor_return=node.is_hop_single_tensor_return,
        )

    def _nested(
        self, scope: _Scope, argument: s.Argument, flows: Iterator[Flow]
    ) -> s.Argument:
        if argument.type == "as_string_to_argument":
            inner = argument.as_string_to_argument.items()
            items = {key: self._nested(scope, item, flows) for key, item in inner}
            return s.Argument(as_string_to_argument=items)
        if argument.type != "as_graph":
            return copied_argument(argument, scope.names)
        flow = next(flows)
        graph, _ = self.graph(flow, flow.inputs, flow.outputs)
        name = f"_g{scope.subgraphs}"
        scope.subgraphs += 1
        return s.Argument(as_graph=s.GraphArgument(name=name, graph=graph))

    def _rewrite_delegate(
        self, scope: _Scope, node: s.Node, payload: s.NamedArgument
    ) -> None:
        from pt2kit.archive import Delegate  # its types are slow to import

        delegate = Delegate.from_node(node, "the graph")
        original = self._canonicalize_original(delegate.original)
        payload.arg = s.Argument(as_string=delegate.with_original(original).to_text())
        payload.name = f"lowered_module_{scope.delegates}"
        scope.delegates += 1

    def _message(self, scope: _Scope, node: s.Node) -> str:
        """torch's own message for an assertion, which names the condition's node."""
        for name in value_names(node.inputs[0].arg):
            if condition := scope.old.sym_bool_values.get(name):
                text = self.sizes.infix(condition)
                return (
                    f"{ASSERTION} for expression {text} on node '{scope.names[name]}'"
                )
        return ASSERTION
