"""All that can be checked of a decoded program, without its archive."""

from collections.abc import Iterator, Sequence

import pt2schema as s
from pt2kit.errors import FormatError
from pt2kit.messages import quoted
from pt2kit.syntax import module_stack
from pt2kit.syntax.guards import parse_guard
from pt2kit.tools.validate.calling import check_calling
from pt2kit.tools.validate.findings import Finding
from pt2kit.tools.validate.symbols import check_symbols
from pt2kit.tools.validate.values import check_values


def check_meaning(
    program: s.ExportedProgram, graphs: Sequence[tuple[str, s.Graph]], no_pickle: bool
) -> Iterator[Finding]:
    yield from check_values(program, graphs)
    yield from check_calling(program)
    yield from check_symbols(program, graphs)
    yield from _check_module_stacks(graphs)
    yield from _check_guards(program.guards_code, no_pickle)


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
        "`pt2kit convert` mends it"
    )


def _check_guards(guards: Sequence[str], no_pickle: bool) -> Iterator[Finding]:
    for index, text in enumerate(guards):
        path = f"$.guards_code[{index}]"
        try:
            parse_guard(text)
        except FormatError as error:
            yield Finding("bad-guard", path, str(error))
        if no_pickle:
            message = f"torch executes the guard code {quoted(text)}"
            yield Finding("guard-code", path, message)
