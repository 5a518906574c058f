"""Gather the facts of an archive. No tensor's elements are read."""

from collections import Counter

import pt2schema as s
from pt2kit import archive as archives
from pt2kit import migrate
from pt2kit.archive import Archive, Opaque, is_delegate, shared_tensors
from pt2kit.archive.limits import LimitError
from pt2kit.archive.signature import missing_weights
from pt2kit.ir.arguments import python_value, value_names
from pt2kit.ir.devices import device_text
from pt2kit.ir.dtypes import dtype_name
from pt2kit.ir.formatting import format_argument, format_type, size_value
from pt2kit.ir.operators import is_custom_operator
from pt2kit.ir.signature import (
    STORED_KINDS,
    Port,
    program_inputs,
    program_outputs,
    stored_inputs,
)
from pt2kit.ir.sizes import expression_text
from pt2kit.ir.walking import graphs_in, value_metadata
from pt2kit.records import replace
from pt2kit.tools.inspect import facts
from pt2kit.tools.sources import (
    BareProgram,
    NamedProgram,
    Source,
    named_programs,
    opened,
)

_LITERALS = ("as_none", "as_bool", "as_int", "as_float", "as_string")


def inspect(source: Source, program: str | None = None) -> facts.ArchiveSummary:
    """Describe an archive or a bare program: every program of it, or the one named."""
    with opened(source) as found:
        summary = facts.ArchiveSummary(
            path=found.label,
            release=str(found.release) if named_programs(found) else "unknown",
            layout="json",
            pickles=_pickles(found),
            programs=[_program(each) for each in named_programs(found, program)],
        )
        return _with_members(summary, found) if isinstance(found, Archive) else summary


def _with_members(
    summary: facts.ArchiveSummary, archive: Archive
) -> facts.ArchiveSummary:
    members = [
        (m.role, facts.FileSummary(name=m.name, bytes=m.size)) for m in archive.members
    ]
    return replace(
        summary,
        layout=archive.layout,
        extra_files=[
            replace(file, name=file.name.partition("/")[2])
            for role, file in members
            if role == "extra"
        ],
        other_members=[file for role, file in members if role == "unknown"],
        compiled_models=[
            facts.CompiledSummary(
                name=name,
                bytes=sum(member.size for member in model.members),
                metadata=model.metadata,
            )
            for name, model in archive.compiled_models().items()
        ],
    )


def _pickles(source: Archive | BareProgram) -> list[facts.PickleSummary]:
    return [
        facts.PickleSummary(
            member=pickle.member,
            tensors_only=pickle.tensors_only,
            imports=list(pickle.foreign),
            problem=pickle.problem,
        )
        for pickle in source.pickles()
    ]


def _program(stored: NamedProgram) -> facts.ProgramSummary:
    program, unknown = stored.read()
    summary = summarize_graph(program, stored.source.label)
    return replace(with_storage(summary, program, stored), unknown_fields=unknown)


def summarize_graph(program: s.ExportedProgram, label: str) -> facts.ProgramSummary:
    """What a program says by itself, without the file that it came from."""
    top = program.graph_module.graph
    graphs = graphs_in(program)
    nodes = [node for graph in graphs for node in graph.nodes]
    ports = program_inputs(program)
    inputs = [_port(port, top) for port in ports if port.kind not in STORED_KINDS]
    operators = _counts(nodes)
    delegates = [_delegate(node, label) for node in nodes if is_delegate(node)]
    return facts.ProgramSummary(
        name="",
        producer="",
        schema_version=(program.schema_version.major, program.schema_version.minor),
        verifiers=program.verifiers,
        opset_version=program.opset_version,
        nodes=len(top.nodes),
        subgraphs=len(graphs) - 1,
        inputs=inputs,
        outputs=[_port(port, top) for port in program_outputs(program)],
        ranges=_ranges(program, inputs),
        operators=operators,
        custom_operators=sorted(filter(is_custom_operator, operators)),
        guards=program.guards_code,
        delegates=delegates,
        cpu_operators=_counts([node for node in nodes if not is_delegate(node)]),
        unknown_fields=[],
    )


def with_storage(
    summary: facts.ProgramSummary, program: s.ExportedProgram, stored: NamedProgram
) -> facts.ProgramSummary:
    """Add what the file says: the program's name, its producer and its weights."""
    summary = replace(
        summary,
        name=stored.name,
        producer=_producer(program, stored.source.release),
        schema_version=migrate.read_stamp(stored.data).version,
    )
    if isinstance(stored.source, Archive):
        held = {*stored.source.tensors(stored.name), *stored.source.opaque(stored.name)}
        summary = replace(summary, missing_weights=missing_weights(program, held))
        return _with_weights(summary, stored.source, program)
    return summary


def _producer(program: s.ExportedProgram, release: migrate.Release) -> str:
    """Older releases do not name themselves, so the format has to tell."""
    if release.family == "torch" and program.torch_version[:1].isdigit():
        return f"torch {program.torch_version}"
    return f"{release.title} (judged by the format)"


def _counts(nodes: list[s.Node]) -> dict[str, int]:
    return dict(Counter([node.target for node in nodes]).most_common())


def _port(port: Port, graph: s.Graph) -> facts.PortSummary:
    text = format_argument(port.argument)
    summary = facts.PortSummary(
        name=port.name, kind=port.kind, target=port.target, type=f"= {text}"
    )
    if port.argument.type in _LITERALS:
        return replace(summary, value=python_value(port.argument))
    if value_names(port.argument) != [text]:
        return summary
    meta = value_metadata(graph, text)
    summary = replace(summary, type=format_type(meta))
    if not isinstance(meta, s.TensorMeta):
        return summary
    shape = [size_value(size) for size in meta.sizes]
    device = device_text(meta.device)
    return replace(summary, dtype=dtype_name(meta.dtype), shape=shape, device=device)


def _ranges(
    program: s.ExportedProgram, inputs: list[facts.PortSummary]
) -> list[facts.RangeSummary]:
    places: dict[object, list[str]] = {}
    for port in inputs:
        for dim, size in enumerate(port.shape or ()):
            places.setdefault(size, []).append(f"{port.name}.shape[{dim}]")
        if port.name and port.name in program.graph_module.graph.sym_int_values:
            size = size_value(program.graph_module.graph.sym_int_values[port.name])
            places.setdefault(size, []).append(port.name)
    return [
        facts.RangeSummary(
            expression=expression_text(text),
            min=allowed.min_val,
            max=allowed.max_val,
            used_by=places.get(expression_text(text), []),
        )
        for text, allowed in program.range_constraints.items()
    ]


def _with_weights(
    summary: facts.ProgramSummary, archive: Archive, program: s.ExportedProgram
) -> facts.ProgramSummary:
    tensors = archive.tensors(summary.name)
    kinds = {name: kind for name, (kind, _) in stored_inputs(program).items()}
    sharing = {
        name: (group.kind, group.names[1 if name == group.names[0] else 0])
        for group in shared_tensors(tensors)
        for name in group.names
    }
    weights = [
        facts.WeightSummary(
            name=name,
            kind=kinds.get(name, "unused"),
            dtype=tensor.dtype,
            shape=list(tensor.shape),
            device=tensor.device,
            bytes=tensor.nbytes,
            has_data=tensor.has_data,
            sharing=sharing[name][0] if name in sharing else None,
            shares_with=sharing[name][1] if name in sharing else None,
        )
        for name, tensor in tensors.items()
    ]
    pickled = archive.opaque(summary.name)
    distinct = {item.blob: item for item in pickled.values()}
    imports = {blob: _imports(item) for blob, item in distinct.items()}
    objects = [
        facts.ObjectSummary(name=name, bytes=item.nbytes, imports=imports[item.blob])
        for name, item in pickled.items()
    ]
    stored = sum(storage.nbytes for storage in {t.storage for t in tensors.values()})
    return replace(summary, weights=weights, stored_bytes=stored, objects=objects)


def _imports(item: Opaque) -> list[str]:
    try:
        return list(item.names)
    except LimitError:  # the list of pickles says so
        return []


def _delegate(node: s.Node, label: str) -> facts.DelegateSummary:
    delegate = archives.Delegate.from_node(node, label)
    named_data = store.by_key() if (store := delegate.named_data) else {}
    [original] = named_programs(delegate.original)
    return facts.DelegateSummary(
        name=delegate.name,
        backend=delegate.backend_id,
        processed_bytes=len(delegate.processed_bytes),
        compile_specs=[
            facts.FileSummary(name=key, bytes=len(value))
            for key, value in delegate.compile_specs
        ],
        named_data=[
            facts.FileSummary(name=key, bytes=len(data))
            for key, data in named_data.items()
        ],
        pickles=_pickles(delegate.original),
        program=_program(original),
    )
