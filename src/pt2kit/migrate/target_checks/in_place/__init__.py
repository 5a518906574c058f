"""In-place operators, which torch 2.3 and 2.4 refuse to load.

Each becomes its out-of-place form, and later nodes read that result. A write to an input
becomes an output that torch copies back, as in those releases' own exports.
"""

from collections.abc import Collection

import pt2schema as s
from pt2kit.ir.arguments import rename_values, value_names
from pt2kit.ir.building import NodeBuilder
from pt2kit.ir.in_place import functional_names
from pt2kit.ir.operators import short_target
from pt2kit.ir.signature import program_inputs, program_outputs
from pt2kit.ir.walking import read_names
from pt2kit.messages import listed
from pt2kit.migrate.report import Report
from pt2kit.migrate.target_checks.in_place.forms import mutates
from pt2kit.migrate.target_checks.in_place.out_arguments import split_out_calls
from pt2kit.migrate.target_checks.in_place.rewriting import Rewriter


def make_functional(
    program: s.ExportedProgram,
    graphs: list[s.Graph],
    report: Report,
    overlapping: Collection[tuple[str, ...]],
) -> None:
    """`overlapping` holds each group of weights that share memory."""
    graphs = [g for g in graphs if any(map(mutates, {n.target for n in g.nodes}))]
    if not graphs:
        return
    builder, module = NodeBuilder(program), program.graph_module
    for graph in reversed(graphs):  # a node that is copied takes its subgraphs along
        is_top = graph is module.graph
        as_hashed = functional_names(graph)
        split_out_calls(graph, builder, report)
        writable = _writable_inputs(program, overlapping) if is_top else set()
        rewriter = Rewriter(graph, builder, report, writable)
        rewriter.run()
        if is_top:
            signature, renamed = module.signature, rewriter.renamed_outputs
            signature.output_specs = [
                rename_values(spec, renamed) for spec in signature.output_specs
            ]
            _return_written_inputs(program, rewriter.written_inputs(), report)
        if as_hashed != [short_target(node.target) for node in graph.nodes]:
            report.note("the program's digest changes with its in-place operators")


def _writable_inputs(
    program: s.ExportedProgram, overlapping: Collection[tuple[str, ...]]
) -> set[str]:
    """Nothing is copied back into a parameter, and a tied weight would see it late."""
    graph, inputs = program.graph_module.graph, program_inputs(program)
    read = {
        *value_names(graph.outputs),
        *(x for n in graph.nodes for x in read_names(n)),
    }
    used = {port.target for port in inputs if port.name in read}
    tied = {
        x for group in overlapping if len(used.intersection(group)) > 1 for x in group
    }
    taken = {port.target for port in program_outputs(program)}
    return {
        port.name
        for port in inputs
        if port.name and port.kind in ("buffer", "tensor_constant", "user_input")
        if (port.target or port.name) not in taken and port.target not in tied
    }


def _return_written_inputs(
    program: s.ExportedProgram, values: dict[str, str], report: Report
) -> None:
    module = program.graph_module
    inputs, outputs = module.signature.input_specs, module.signature.output_specs
    position = sum(x.type == "token" or x.type.endswith("_mutation") for x in outputs)
    written = []
    for index, port in enumerate(program_inputs(program)):
        if port.name not in values:
            continue
        name, value = port.target or port.name, s.TensorArgument(name=values[port.name])
        if port.kind == "tensor_constant":  # stored in the same place, and may change
            buffer = s.InputToBufferSpec(
                arg=port.argument.as_tensor, buffer_name=name, persistent=False
            )
            inputs[index] = s.InputSpec(buffer=buffer)
            report.note("made each constant that is written to a non-persistent buffer")
        if port.kind == "user_input":
            change = s.UserInputMutationSpec(arg=value, user_input_name=name)
            spec = s.OutputSpec(user_input_mutation=change)
        else:
            update = s.BufferMutationSpec(arg=value, buffer_name=name)
            spec = s.OutputSpec(buffer_mutation=update)
        outputs.insert(position, spec)
        argument = s.Argument(as_tensor=s.TensorArgument(name=value.name))
        module.graph.outputs.insert(position, argument)
        position += 1
        written.append(name)
    if written:
        report.note(
            f"moved the writes to {listed(written)} to the end of the call, so pass no "
            "other input that shares their memory"
        )
