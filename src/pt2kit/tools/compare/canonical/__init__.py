"""Put a program in a stable order, with stable names."""

import functools
from typing import overload

import pt2schema as s
from pt2kit.archive import Archive
from pt2kit.collector import collector_paused
from pt2kit.messages import located
from pt2kit.tools.compare.canonical.graphs import Rewriter
from pt2kit.tools.compare.canonical.interface import (
    calling_convention,
    ordered_ports,
    renamed_signature,
)
from pt2kit.tools.compare.normal.program import Program
from pt2kit.tools.sources import Source, as_archive


@overload
def canonicalize(source: Source, *, keep_metadata: bool = False) -> Archive: ...
@overload
def canonicalize(
    source: s.ExportedProgram, *, keep_metadata: bool = False
) -> s.ExportedProgram: ...
def canonicalize(
    source: Source | s.ExportedProgram, *, keep_metadata: bool = False
) -> Archive | s.ExportedProgram:
    """A copy that is equal for programs that differ only in names or in a free order.

    Weights keep their qualified names, and no node crosses an effect. The nodes'
    metadata, which holds names and paths, is dropped unless `keep_metadata` is set.
    """
    if isinstance(source, s.ExportedProgram):
        with collector_paused():
            return _canonical_program(source, keep_metadata)
    source = as_archive(source)
    result = source.copy()
    for name in source.programs:
        with located(source.label):
            program = canonicalize(source.program(name), keep_metadata=keep_metadata)
            result.set_program(program, name)
    return result


def _canonical_program(
    source: s.ExportedProgram, keep_metadata: bool
) -> s.ExportedProgram:
    program = Program(source)
    module, flow = source.graph_module, program.flow
    inner = functools.partial(canonicalize, keep_metadata=keep_metadata)
    rewriter = Rewriter(program, keep_metadata, inner)
    inputs, outputs = ordered_ports(flow)
    graph, names = rewriter.graph(flow, inputs, outputs)
    entries, guards = calling_convention(source, names)
    return s.ExportedProgram(
        graph_module=s.GraphModule(
            graph=graph,
            signature=renamed_signature(module.signature, flow, inputs, outputs, names),
            module_call_graph=entries,
            metadata=dict(sorted(module.metadata.items())),
            treespec_namedtuple_fields={
                key: s.NamedTupleDef(field_names=list(value.field_names))
                for key, value in sorted(module.treespec_namedtuple_fields.items())
            },
        ),
        opset_version=dict(sorted(source.opset_version.items())),
        range_constraints=rewriter.sizes.ranges(),
        schema_version=s.SchemaVersion(
            major=source.schema_version.major, minor=source.schema_version.minor
        ),
        verifiers=list(source.verifiers),
        torch_version=source.torch_version,
        guards_code=guards,
    )
