"""A program together with what its archive stores for it."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pt2schema as s
from pt2kit.archive import Archive, Tensor
from pt2kit.archive.container.blobs import Progress
from pt2kit.syntax.treespec import TreeSpec, parse_treespec
from pt2kit.tools.compare.normal.contents import (
    Stored,
    content_texts,
    sha256,
    shared_memory,
)
from pt2kit.tools.compare.normal.dataflow import Flow, Vertex
from pt2kit.tools.compare.normal.operators import Effect
from pt2kit.tools.compare.normal.symbols import Symbols

if TYPE_CHECKING:
    from pt2kit.archive import Delegate

_SHORT_TYPES = {
    "builtins.tuple": "tuple",
    "builtins.list": "list",
    "builtins.dict": "dict",
}


class Program:
    """`stored` is None where the weights' values are to be left out."""

    def __init__(
        self,
        program: s.ExportedProgram,
        stored: Mapping[str, Stored] | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.source = program
        self.flow = Flow.of(program)
        self.stored = stored or {}
        self.with_weights = stored is not None
        self.contents = content_texts(self.stored, progress)
        self._lowered: dict[Vertex, Lowered] = {}

    @classmethod
    def of(
        cls,
        archive: Archive,
        name: str | None,
        with_weights: bool,
        progress: Progress | None = None,
    ) -> "Program":
        if not with_weights:
            return cls(archive.program(name))
        stored: dict[str, Stored] = {**archive.tensors(name), **archive.opaque(name)}
        return cls(archive.program(name), stored, progress)

    def new_symbols(self) -> Symbols:
        return Symbols(self.source.range_constraints)

    def content(self, step: Vertex) -> str:
        return self.contents.get(step.target, "absent")

    def lowered(self, step: Vertex) -> "Lowered":
        from pt2kit.archive import Delegate  # its types are slow to import

        if step not in self._lowered:
            delegate = Delegate.from_node(step.node, "the graph")
            self._lowered[step] = Lowered(delegate, self.with_weights)
        return self._lowered[step]

    def nesting(self) -> dict[str, str]:
        """How the caller's arguments, and the results, nest."""
        entries = self.source.graph_module.module_call_graph
        if not (signature := next((e.signature for e in entries if not e.fqn), None)):
            return {}
        specs = {"takes": signature.in_spec, "returns": signature.out_spec}
        return {key: _spec_text(parse_treespec(t)) for key, t in specs.items() if t}

    def spare_contents(self) -> dict[str, str]:
        """What is stored under no input's name, unless an input holds the same."""
        steps = (self.flow.steps[index] for index in self.flow.with_role("stored"))
        used = {self.content(step) for step in steps}
        return {name: text for name, text in self.contents.items() if text not in used}

    def sharing(self) -> list[dict[int, str]]:
        """Inputs that share memory, each with its place in it. Only a write can tell."""
        flow = self.flow
        if flow.effect is not Effect.WRITES and not flow.with_role("mutation"):
            return []
        read = {index for step in flow.steps for index, _ in step.operands}
        tensors = {
            index: tensor
            for index in flow.with_role("stored")
            if index in read
            and isinstance(tensor := self.stored.get(flow.steps[index].target), Tensor)
        }
        groups = [{i: tensors[i] for i in group} for group in shared_memory(tensors)]
        return [_views(group) for group in groups]


def _views(group: dict[int, Tensor]) -> dict[int, str]:
    start = min(tensor.offset for tensor in group.values())
    return {
        index: f"+{tensor.offset - start}"
        + ("" if tensor.is_contiguous else str(list(tensor.strides)))
        for index, tensor in group.items()
    }


class Lowered:
    """An ExecuTorch delegate. What a backend compiled holds weights, so counts as such."""

    def __init__(self, delegate: "Delegate", with_weights: bool) -> None:
        self._delegate = delegate
        self._with_weights = with_weights
        self.backend = delegate.backend_id
        self.original = Program.of(delegate.original, None, with_weights)

    @cached_property
    def facts(self) -> dict[str, str]:
        delegate = self._delegate
        facts = {"backend": json.dumps(self.backend)}
        for place, (key, value) in enumerate(delegate.compile_specs):
            facts[f"compile spec {place}"] = f"{json.dumps(key)} {value.hex()}"
        if self._with_weights:
            facts["processed bytes"] = sha256([delegate.processed_bytes])
            named = delegate.named_data
            for key, data in sorted(named.by_key().items()) if named else ():
                facts[f"named data {json.dumps(key)}"] = sha256([data])
        return facts


def _spec_text(spec: TreeSpec) -> str:
    if spec.type is None:
        return "*"
    context = _decoded(spec.context)
    if spec.type == "collections.namedtuple" and isinstance(context, str):
        context = context.rpartition(".")[2]  # torch 2.3 keeps no more of its name
    head = _SHORT_TYPES.get(spec.type) or json.dumps(spec.type)
    head += "" if context is None else json.dumps(context, sort_keys=True)
    return f"{head}({', '.join(map(_spec_text, spec.children))})"


def _decoded(context: Any) -> Any:
    """Most contexts are JSON again, whose layout means nothing."""
    try:
        return s.parse(context) if isinstance(context, str) else context
    except s.DecodeError:
        return context
