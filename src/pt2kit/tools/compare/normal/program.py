"""A program together with what its archive stores for it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import pt2schema as s
from pt2kit.archive import Archive, Delegate, Tensor
from pt2kit.archive.container.blobs import Progress
from pt2kit.archive.reading.tables import RawTable
from pt2kit.archive.signature import require_weights
from pt2kit.errors import FormatError
from pt2kit.ir.additions import ADDITIONS, used_additions
from pt2kit.ir.effects import Effect
from pt2kit.ir.signature import output_specs, program_inputs, program_outputs
from pt2kit.ir.unknown import unknown_parts, without_unknown
from pt2kit.messages import quoted
from pt2kit.records import replace
from pt2kit.syntax.treespec import TreeSpec, parse_treespec
from pt2kit.tools.compare.normal.additions import FIELDS, Parts, without_fields
from pt2kit.tools.compare.normal.contents import (
    Stored,
    content_texts,
    sha256,
    shared_memory,
)
from pt2kit.tools.compare.normal.dataflow import Added, Dataflow, Vertex
from pt2kit.tools.compare.normal.inline_objects import with_objects_as_text
from pt2kit.tools.compare.normal.symbols import Symbols

_SHORT_TYPES = {
    "builtins.tuple": "tuple",
    "builtins.list": "list",
    "builtins.dict": "dict",
}


class Program:
    """`stored` is None where the weights' values are to be left out.

    `method` is the hash method that says what counts. With None, all additions do.
    """

    def __init__(
        self,
        program: s.ExportedProgram,
        method: int | None,
        stored: Mapping[str, Stored] | None = None,
        progress: Progress | None = None,
        configs: Sequence[tuple[str, s.PayloadConfig]] = (),
    ) -> None:
        self.method = method
        self.unknown_parts = unknown_parts(program)
        program = without_unknown(program, "telling what the program computes")
        self._whole, self._configs = program, configs
        self._dropped = [x for x in FIELDS if method == 1 or (method and x.is_metadata)]
        self.stored = stored or {}
        self.with_weights = stored is not None
        self.contents = content_texts(self.stored, progress)
        if method:  # `canonicalize` has put in texts of its own
            program = with_objects_as_text(
                program,
                lambda x: f"{x.class_fqn} {self.contents.get(x.name, 'object')}",
            )
        self.source = source = without_fields(program, self._dropped)
        ports = program_inputs(source), program_outputs(source)
        self.flow = Dataflow(
            source.graph_module.graph, *ports, sorts_subgraphs=method == 2
        )
        self._delegates: dict[Vertex, DelegateContents] = {}
        self.range_additions: dict[str, list[Added]] = {}
        if ADDITIONS:
            self._find_additions()

    @classmethod
    def of(
        cls,
        archive: Archive,
        name: str | None,
        method: int | None,
        with_weights: bool,
        progress: Progress | None = None,
    ) -> "Program":
        if not with_weights:
            return cls(archive.program(name), method)
        stored: dict[str, Stored] = {**archive.tensors(name), **archive.opaque(name)}
        entry = archive._entry(name)
        configs = [
            (role, s.PayloadConfig(config={}, **entry.config_fields(role)))
            for role in ("weights", "constants")
        ]
        program = archive.program(name)
        require_weights(program, stored)
        result = cls(program, method, stored, progress, configs)
        for table in (
            (entry.stored.weights, entry.stored.constants) if entry.stored else ()
        ):
            if isinstance(table, RawTable):
                result.unknown_parts += unknown_parts(table.config)
        return result

    def _find_additions(self) -> None:
        """Those outside the graph go with their input or output, or with the top graph."""
        flow, module = self.flow, self.source.graph_module
        specs = *module.signature.input_specs, *output_specs(self.source)
        for index, spec in zip((*flow.inputs, *flow.outputs), specs, strict=True):
            vertex = flow.vertices[index]
            stored = self.stored.get(vertex.target) if index in flow.inputs else None
            found = self._counted(
                [("spec", spec), ("entry", getattr(stored, "entry", None))]
            )
            vertex.added = [*vertex.added, *found]
        signature = replace(module.signature, input_specs=[], output_specs=[])
        rest = replace(module, signature=signature, module_call_graph=[])
        parts: list[tuple[str, Any]] = [
            ("", replace(self.source, graph_module=rest, range_constraints={})),
            *self._configs,
            *((f"module {json.dumps(x.fqn)}", x) for x in module.module_call_graph),
        ]
        flow.added += sorted(self._counted(parts), key=lambda added: added.label)
        for key, allowed in self.source.range_constraints.items():
            if found := flow.additions_in([("", allowed)]):
                self.range_additions[key] = found

    def _counted(self, parts: Parts) -> list[Added]:
        kept = (
            (at, without_fields(x, self._dropped)) for at, x in parts if x is not None
        )
        return self.flow.additions_in(kept)

    @cached_property
    def guards(self) -> list[str]:
        return self._counted_guards(self.method)

    def _counted_guards(self, method: int | None) -> list[str]:
        if not self.source.guards_code:
            return []
        # Late: most programs have no guards, and need no prover.
        from pt2kit.tools.compare.normal.guards import counted_guards

        return counted_guards(self.source, method)

    def guard_texts(self, symbols: Symbols) -> dict[str, str]:
        if not self.guards:
            return {}
        from pt2kit.tools.compare.normal.guards import guard_texts

        return guard_texts(self.source, self.guards, symbols, self.method)

    def left_out(self) -> Iterator[str]:
        """What method 1 passes over and method 2 counts, once the program is listed."""
        if sampled := set(self.source.guards_code).difference(self.guards):
            try:
                unproved = self._counted_guards(2)
            except FormatError:  # too much to prove, which method 1 never asked for
                unproved = self.source.guards_code
            yield from (f"the guard {quoted(x)}" for x in unproved if x in sampled)
        entries = [x.entry for x in self.stored.values() if x.entry]
        parts = [self._whole, *entries, *(config for _, config in self._configs)]
        counted = without_fields(parts, [x for x in FIELDS if x.is_metadata])
        found = (addition for _, addition, _ in used_additions(counted))
        yield from (f"the field {x}" for x in found if x in self._dropped)
        for contents in self._delegates.values():
            yield from contents.original.left_out()

    def new_symbols(self) -> Symbols:
        return Symbols(self.source.range_constraints)

    def content(self, vertex: Vertex) -> str:
        return self.contents.get(vertex.target, "absent")

    def delegate(self, vertex: Vertex) -> "DelegateContents":
        if vertex not in self._delegates:
            delegate = Delegate.from_node(vertex.node, "the graph")
            self._delegates[vertex] = DelegateContents(
                delegate, self.method, self.with_weights
            )
        return self._delegates[vertex]

    def nesting(self) -> dict[str, str]:
        """How the caller's arguments, and the results, nest."""
        entries = self.source.graph_module.module_call_graph
        if not (signature := next((e.signature for e in entries if not e.fqn), None)):
            return {}
        specs = {"takes": signature.in_spec, "returns": signature.out_spec}
        return {key: _spec_text(parse_treespec(t)) for key, t in specs.items() if t}

    def spare_contents(self) -> dict[str, str]:
        """What is stored under no input's name, unless an input holds the same."""
        flow = self.flow
        inputs = [flow.vertices[index] for index in flow.inputs]
        if any(x.operator not in ("input", "stored", "token") for x in inputs):
            # A new kind of input may name any of them, so their names count.
            spare = self.contents.keys() - {vertex.target for vertex in inputs}
            return {x: f"{json.dumps(x)} {self.contents[x]}" for x in sorted(spare)}
        used = {self.content(x) for x in inputs if x.operator == "stored"}
        return {name: text for name, text in self.contents.items() if text not in used}

    def sharing(self) -> list[dict[int, str]]:
        """Inputs that share memory, each with its place in it. Only a write can tell."""
        flow = self.flow
        if flow.effect is not Effect.WRITES and not flow.with_role("mutation"):
            return []
        read = {index for vertex in flow.vertices for index, _ in vertex.operands}
        tensors = {
            index: tensor
            for index in flow.with_role("stored")
            if index in read
            and isinstance(
                tensor := self.stored.get(flow.vertices[index].target), Tensor
            )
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


class DelegateContents:
    """An ExecuTorch delegate. What a backend compiled holds weights, so counts as such."""

    def __init__(
        self, delegate: Delegate, method: int | None, with_weights: bool
    ) -> None:
        self._delegate = delegate
        self._with_weights = with_weights
        self.backend = delegate.backend_id
        self.original = Program.of(delegate.original, None, method, with_weights)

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
