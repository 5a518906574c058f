"""One graph without its writes: each gives a new value, which later nodes read.

A base is a tensor that is not known to be a view. After a write, its views are taken
again from its new value, when they are next read.
"""

import math
from collections import Counter, defaultdict
from dataclasses import replace

import pt2schema as s
from pt2kit.ir.aliasing import AliasGroups, Kind, alias_of
from pt2kit.ir.arguments import Ref, rename_values, value_names
from pt2kit.ir.building import NodeBuilder
from pt2kit.ir.operator_schemas import OperatorSchema
from pt2kit.ir.operators import short_target
from pt2kit.ir.symbols import expression_of, symbolic_size
from pt2kit.ir.walking import defined_names, read_names
from pt2kit.migrate.kernels.shapes import is_contiguous
from pt2kit.migrate.releases import Feature
from pt2kit.migrate.report import Report, place_of
from pt2kit.migrate.target_checks.in_place import forms
from pt2kit.migrate.target_checks.in_place.views import Sum, inverse, size_of
from pt2kit.syntax.expressions import Call


class Rewriter:
    def __init__(
        self, graph: s.Graph, builder: NodeBuilder, report: Report, writable: set[str]
    ) -> None:
        self.renamed_outputs: dict[str, str] = {}
        self._graph, self._builder, self._report = graph, builder, report
        self._inputs, self._writable = set(value_names(graph.inputs)), writable
        self._nodes: list[s.Node] = []
        self._same: dict[str, str] = {}  # the first name of each tensor with several
        self._views: dict[str, tuple[s.Node, str]] = {}  # the call, and its argument
        self._bases: dict[str, str] = {}
        self._groups = AliasGroups()  # of bases
        self._writes: Counter[str] = Counter()  # to each base, so far
        self._latest: dict[str, tuple[str, int]] = {}  # a value, after so many writes
        self._last_reads: dict[str, float] = {
            name: index
            for index, node in enumerate(graph.nodes)
            for name in read_names(node)
        }
        self._last_reads |= dict.fromkeys(value_names(graph.outputs), math.inf)
        # Of a base, through any of its names and views so far. The caller keeps inputs.
        self._needed_until: dict[str, float] = defaultdict(lambda: -1)
        self._needed_until |= dict.fromkeys(self._inputs, math.inf)

    def run(self) -> None:
        graph = self._graph
        for index, node in enumerate(graph.nodes):
            is_write = forms.mutates(node.target)
            if not (is_write and self._rewrite(node, index)):
                self._keep(node)
        self.renamed_outputs = self._current_names(value_names(graph.outputs))
        graph.outputs = [rename_values(x, self.renamed_outputs) for x in graph.outputs]
        graph.nodes = self._nodes

    def written_inputs(self) -> dict[str, str]:
        """The last value of each."""
        return {x: self._latest[x][0] for x in self._inputs if self._writes[x]}

    def _keep(self, node: s.Node) -> None:
        alias, results = alias_of(node, self._graph), defined_names(node)
        sources = [self._same.get(x, x) for x in alias.sources] if alias else []
        for name in results:
            if alias and alias.kind is Kind.SAME:
                self._same[name] = sources[0]
            elif alias and alias.kind is Kind.VIEW:
                self._views[name] = node, sources[0]
                self._bases[name] = self._base(sources[0])
            self._defined(name)
        if alias and alias.kind is Kind.MAYBE:
            self._groups.join([self._base(name) for name in sources + results])
        self._nodes.append(self._reading_current(node))

    def _base(self, name: str) -> str:
        name = self._same.get(name, name)
        return self._bases.get(name, name)

    def _defined(self, name: str) -> None:
        base = self._base(name)
        self._latest[name] = name, self._writes[base]
        until = self._needed_until[base], self._last_reads.get(name, -1)
        self._needed_until[base] = max(until)

    def _reading_current(self, node: s.Node) -> s.Node:
        if names := self._current_names(read_names(node)):
            return replace(node, inputs=[rename_values(x, names) for x in node.inputs])
        return node

    def _current_names(self, names: list[str]) -> dict[str, str]:
        return {x: self._current(x) for x in names if self._is_stale(x)}

    def _is_stale(self, name: str) -> bool:
        value, writes = self._latest.get(name, (name, 0))
        return value != name or writes != self._writes[self._base(name)]

    def _current(self, name: str) -> str:
        """The value that the tensor has by now."""
        if not self._is_stale(name):
            return name
        name, stale = self._same.get(name, name), []
        writes = self._writes[self._base(name)]
        while self._latest[name][1] != writes:
            stale.append(name)
            name = self._views[name][1]
        for view in reversed(stale):
            node = self._views[view][0]
            names = {x: self._builder.fresh_name(x) for x in defined_names(node)}
            for old, new in names.items():
                self._graph.tensor_values[new] = self._meta(old)
                self._latest[old] = new, writes
            again = rename_values(self._viewing(node, name), names)
            again.name = names.get(node.name or "") or self._builder.fresh_name("views")
            self._nodes.append(again)
            name = view
        return self._latest[name][0]

    def _viewing(self, node: s.Node, parent: str) -> s.Node:
        """A view's other arguments give only sizes, which no write changes."""
        return rename_values(node, {read_names(node)[0]: self._latest[parent][0]})

    def _meta(self, name: str) -> s.TensorMeta:
        return replace(self._graph.tensor_values[name])

    def _rewrite(self, node: s.Node, index: int) -> bool:
        form = forms.out_of_place(node, self._report.target)
        names = read_names(node)[:1] + defined_names(node)
        if not form or len(names) != 2 or set(names) - self._graph.tensor_values.keys():
            return self._refuse(node, "that has no out-of-place form")
        written = self._same.get(names[0], names[0])
        if form.aliased:  # it changes the shape, or the history, and no element
            base = self._base(written)
            is_seen = self._needed_until[base] > index or self._is_shared(base, index)
            if is_seen and form.name != "aten.detach.default":
                return self._refuse(
                    node, "that reshapes a tensor which is still in use"
                )
            self._keep(replace(node, target=f"torch.ops.{form.name}"))
        elif obstacle := self._obstacle(written, index):
            return self._refuse(node, obstacle)
        else:
            self._write(node, form, written, index)
        old = short_target(node.target)
        self._report.note(f"rewrote {old} as {form.name}, which gives the same there")
        return True

    def _refuse(self, node: s.Node, which: str) -> bool:
        feature = Feature.IN_PLACE_OPERATORS
        self._report.too_new(place_of(node), f"{feature.text} {which}", feature.first)
        return False

    def _is_shared(self, base: str, index: int) -> bool:
        """Whether another base that may have the same memory is still needed."""
        group = self._groups.members(base)
        group -= {x for x in group if x != base and self._needed_until[x] <= index}
        return bool(group - {base})

    def _obstacle(self, written: str, index: int) -> str | None:
        base = self._base(written)
        if base in self._inputs and base not in self._writable:
            return "on a parameter, a shared weight or the input of a subgraph"
        if self._is_shared(base, index):
            return "on a tensor that may or may not be a view of one still in use"
        anything = Ref(base, "tensor")
        while written != base and self._needed_until[base] > index:
            view, parent = self._views[written]
            if not inverse(view, written, self._graph, anything, anything):
                return f"on the result of {short_target(view.target)}"
            written = parent
        return None

    def _write(
        self, node: s.Node, form: OperatorSchema, written: str, index: int
    ) -> None:
        [result], base = defined_names(node), self._base(written)
        tensors = self._graph.tensor_values
        before = Ref(self._current(written), "tensor")
        call = replace(self._reading_current(node), target=f"torch.ops.{form.name}")
        self._nodes.append(call)
        operands = [tensors[name] for name in read_names(node) if name in tensors]
        dtype, meta = forms.result_dtype(form, operands), self._meta(result)
        tensors[result] = replace(meta, dtype=dtype)
        value = Ref(result, "tensor")
        is_laid_out = written == base and forms.keeps_layout(form, meta)
        if dtype != meta.dtype:
            value, is_laid_out = self._copy(before, value, node), True
        if self._needed_until[base] > index:
            while written != base:
                view, parent = self._views[written]
                whole = Ref(self._current(parent), "tensor")
                undoing = inverse(view, written, self._graph, whole, value)
                assert undoing, "it was no obstacle"
                value = self._add(*undoing, whole, node)
                written, before, is_laid_out = parent, whole, "scatter" in undoing[0]
        elif written != base:  # nothing reads the rest again, so the view stands alone
            base = written = result
            is_laid_out |= is_contiguous(meta)
        if not is_laid_out:
            value = self._copy(before, value, node)
        self._writes[base] += 1
        if result != base:
            self._same[result] = self._same.get(
                read_names(node)[0], read_names(node)[0]
            )
        self._defined(result)
        self._latest[result] = "", -1  # it is read by the tensor's first name
        self._latest[base] = value.name, self._writes[base]

    def _copy(self, old: Ref, new: Ref, like: s.Node) -> Ref:
        """The new elements, with the old dtype and strides."""
        return self._add("copy.default", {"self": old, "src": new}, old, like)

    def _sum(self, terms: Sum, like: s.Node) -> Ref:
        parts = tuple(expression_of(size_of(term, self._graph)) for term in terms)
        total = symbolic_size(Call("Add", parts), None)
        operands = zip("ab", terms, strict=True)
        node = self._builder.call(
            self._graph, "_operator.add", operands, total, like=like
        )
        self._nodes.append(node)
        return Ref(defined_names(node)[0], "sym_int")

    def _add(
        self, operator: str, arguments: dict[str, object], shaped: Ref, like: s.Node
    ) -> Ref:
        target, meta = f"torch.ops.aten.{operator}", self._meta(shaped.name)
        if isinstance(end := arguments.get("end"), Sum):
            arguments["end"] = self._sum(end, like)
        node = self._builder.call(self._graph, target, arguments, meta, like=like)
        self._nodes.append(node)
        return Ref(defined_names(node)[0], "tensor")
