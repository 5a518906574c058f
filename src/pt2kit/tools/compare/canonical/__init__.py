"""Put a program in a stable order, with stable names."""

import functools
from dataclasses import replace
from typing import TypeVar, overload

import pt2schema as s
from pt2kit.archive import Archive
from pt2kit.errors import FormatError
from pt2kit.ir.arguments import inline_object
from pt2kit.ir.signature import output_specs, stale_mutations
from pt2kit.ir.unknown import without_unknown
from pt2kit.messages import located
from pt2kit.tools.compare.canonical.graphs import Rewriter
from pt2kit.tools.compare.canonical.interface import finish_interface, ordered_ports
from pt2kit.tools.compare.canonical.symbols import SymbolRenamer
from pt2kit.tools.compare.normal.dataflow import emptied
from pt2kit.tools.compare.normal.inline_objects import with_objects_as_text
from pt2kit.tools.compare.normal.listing import Listing
from pt2kit.tools.compare.normal.program import Program
from pt2kit.tools.sources import Source, as_archive, required_programs
from pt2schema._collector import collector_paused

_T = TypeVar("_T")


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
    for name in [program.name for program in required_programs(source)]:
        with located(source.label):
            program = canonicalize(source.program(name), keep_metadata=keep_metadata)
            result.set_program(program, name)
    return result


def _canonical_program(
    source: s.ExportedProgram, keep_metadata: bool
) -> s.ExportedProgram:
    source = without_unknown(source, "canonicalizing")
    # An object that is passed like a literal is rare, and shows as an undefined value.
    try:
        return _rewritten(source, keep_metadata)
    except FormatError:
        if not any(map(inline_object, s.walk(source, s.Argument))):
            raise
    return _with_inline_objects(source, keep_metadata)


def _with_inline_objects(
    source: s.ExportedProgram, keep_metadata: bool
) -> s.ExportedProgram:
    objects: dict[str, s.CustomObjArgument] = {}

    def stand_in(custom: s.CustomObjArgument) -> str:
        objects[text := f"\0{custom.name}"] = custom
        return text

    def restored(argument: s.Argument) -> s.Argument:
        custom = argument.type == "as_string" and objects.get(argument.value)
        return s.Argument(as_custom_obj=replace(custom)) if custom else argument

    result = _rewritten(with_objects_as_text(source, stand_in), keep_metadata)
    return s.transform(result, {s.Argument: restored})


def _rewritten(source: s.ExportedProgram, keep_metadata: bool) -> s.ExportedProgram:
    program = Program(source, method=None)
    module, flow, specs = source.graph_module, program.flow, output_specs(source)
    symbols = SymbolRenamer(program.new_symbols())
    inner = functools.partial(canonicalize, keep_metadata=keep_metadata)
    rewriter = Rewriter(flow, Listing(program), symbols, keep_metadata, inner)
    inputs, outputs = ordered_ports(flow)
    graph = rewriter.graph(inputs, outputs)
    module = replace(
        module,
        graph=emptied(graph),
        signature=replace(
            module.signature,
            input_specs=[module.signature.input_specs[index] for index in inputs],
            output_specs=[
                *stale_mutations(source),
                *(specs[index - flow.outputs.start] for index in outputs),
            ],
        ),
        module_call_graph=sorted(module.module_call_graph, key=lambda x: x.fqn),
        metadata=_sorted(module.metadata),
        treespec_namedtuple_fields=_sorted(module.treespec_namedtuple_fields),
    )
    result = rewriter.copy(replace(source, graph_module=module, range_constraints={}))
    result.graph_module.graph = graph
    result.opset_version = _sorted(result.opset_version)
    result.range_constraints = rewriter.copy(symbols.ranges())
    for place in range(len(stale_mutations(source))):  # which name no value
        result.graph_module.signature.output_specs[place].value.arg.name = f"_m{place}"
    finish_interface(result, rewriter.names)
    return result


def _sorted(table: dict[str, _T]) -> dict[str, _T]:
    return {key: table[key] for key in sorted(table)}
