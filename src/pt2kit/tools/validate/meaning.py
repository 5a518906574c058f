"""All that can be checked of a decoded program, without its archive."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import pt2schema as s
from pt2kit.errors import FormatError
from pt2kit.ir.guards.inputs import Inputs
from pt2kit.messages import quoted
from pt2kit.migrate import Release
from pt2kit.syntax import module_stack
from pt2kit.syntax.guards import Input, format_guard, guard_inputs, parse_guard
from pt2kit.tools.validate.calling import check_calling
from pt2kit.tools.validate.calls import check_calls
from pt2kit.tools.validate.findings import Finding
from pt2kit.tools.validate.loader import check_loading
from pt2kit.tools.validate.symbols import check_symbols
from pt2kit.tools.validate.values import check_values


def check_meaning(
    program: s.ExportedProgram,
    graphs: Sequence[tuple[str, s.Graph]],
    no_pickle: bool,
    release: Release | None,
) -> Iterator[Finding]:
    yield from (found := list(check_values(program, graphs)))
    faulty = {_node_of(finding) for finding in found}  # one fault needs one finding
    yield from (
        x for x in check_calls(program, graphs, release) if _node_of(x) not in faulty
    )
    yield from check_calling(program)
    yield from check_loading(program, graphs)
    yield from check_symbols(program, graphs)
    yield from _check_module_stacks(graphs)
    yield from _check_guards(program, no_pickle)


def _node_of(finding: Finding) -> tuple[str, str]:
    graph, _, rest = finding.path.rpartition(".nodes[")
    return graph, rest.partition("]")[0]


def _check_module_stacks(graphs: Sequence[tuple[str, s.Graph]]) -> Iterator[Finding]:
    seen = {""}
    for path, graph in graphs:
        for index, node in enumerate(graph.nodes):
            text = node.metadata.get("nn_module_stack", "")
            if text not in seen and not module_stack.is_loadable(text):
                place = f'{path}.nodes[{index}].metadata["nn_module_stack"]'
                yield Finding("unloadable-module-name", place, _why_unloadable(text))
            seen.add(text)


def _why_unloadable(text: str) -> str:
    try:
        frames = module_stack.parse_module_stack(text)
    except FormatError as error:
        return f"torch cannot load this: {error}"
    odd = (f.path for f in frames if not module_stack.is_loadable(",".join(f)))
    return (
        f"torch cannot load the module name {quoted(next(odd, text))}; "
        "`pt2kit convert` fixes it"
    )


def _check_guards(program: s.ExportedProgram, no_pickle: bool) -> Iterator[Finding]:
    inputs = None
    with suppress(FormatError):  # an expression that has a finding of its own
        inputs = Inputs(program) if program.guards_code else None
    for index, text in enumerate(program.guards_code):
        path = f"$.guards_code[{index}]"
        try:
            reads = dict.fromkeys(guard_inputs(parse_guard(text)))
        except FormatError as error:
            yield Finding("bad-guard", path, str(error))
        else:
            for read in (x for x in reads if inputs and _reads_nothing(x, inputs)):
                message = f"{quoted(format_guard(read))} is not among the inputs"
                yield Finding("guard-mismatch", path, message)
        if no_pickle:
            message = f"torch executes the guard code {quoted(text)}"
            yield Finding("guard-code", path, message)


def _reads_nothing(read: Input, inputs: Inputs) -> bool:
    if not inputs.may_name(read.path):
        return True
    is_dimension = read.dim is not None and inputs.argument(read) is not None
    return is_dimension and inputs.declared(read) is None
