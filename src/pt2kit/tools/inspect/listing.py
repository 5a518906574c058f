"""A program as text, in the manner of torch's `print(program)`."""

import functools
from collections.abc import Iterator

import pt2schema as s
from pt2kit import archive
from pt2kit.archive import is_delegate
from pt2kit.ir.arguments import value_names
from pt2kit.ir.formatting import format_argument, format_call, format_type
from pt2kit.ir.signature import Port, program_inputs, program_outputs
from pt2kit.ir.sizes import expression_text
from pt2kit.ir.walking import defined_names, subgraphs, value_metadata
from pt2kit.syntax.stack_trace import parse_stack_trace

_INDENT = "    "


def listing(program: s.ExportedProgram) -> Iterator[str]:
    """The lines of a listing: for reading, never for running."""
    inputs = program_inputs(program)
    yield "ExportedProgram:"
    yield from _class(program.graph_module.graph, "GraphModule", inputs, _INDENT)
    yield ""
    yield "Graph signature:"
    for title, ports in (("inputs", inputs), ("outputs", program_outputs(program))):
        yield f"{_INDENT}# {title}"
        yield from (_INDENT + _port(port) for port in ports)
        yield ""
    ranges = (
        f"{expression_text(text)}: VR[{_bound(r.min_val, '-')}, {_bound(r.max_val)}]"
        for text, r in program.range_constraints.items()
    )
    yield f"Range constraints: {{{', '.join(ranges)}}}"
    for guard in program.guards_code:
        yield f"Guard: {guard}"


def _bound(value: int | None, sign: str = "") -> str:
    return f"{sign}int_oo" if value is None else str(value)


def _port(port: Port) -> str:
    target = "" if port.target is None else f" target={port.target!r}"
    name = port.name or format_argument(port.argument)
    return f"{name}: {port.kind.upper()}{target}"


def _class(graph: s.Graph, name: str, ports: list[Port], indent: str) -> Iterator[str]:
    inner, body = indent + _INDENT, indent + 2 * _INDENT
    yield f"{indent}class {name}(torch.nn.Module):"
    yield f"{inner}def forward({', '.join(['self', *_parameters(graph, ports)])}):"
    nested: list[tuple[str, s.Graph, list[Port]]] = []
    last_source = None
    _, *inner_graphs = s.walk(graph, s.Graph, skip=s.Graph)
    for index, node in enumerate(graph.nodes):
        source = _source_line(node.metadata.get("stack_trace", ""))
        if source and source != last_source:
            yield from [""] * bool(index) + [f"{body}# {source}"]
        last_source = source
        label = None
        if is_delegate(node):
            delegate = archive.Delegate.from_node(node)
            label = delegate.name or f"lowered_module_{len(nested)}"
            original = delegate.original.program()
            nested.append(
                (label, original.graph_module.graph, program_inputs(original))
            )
            yield f"{body}# Delegated to {delegate.backend_id}"
        if inner_graphs:
            nested += [(found.name, found.graph, []) for found in subgraphs(node)]
        yield body + _statement(graph, node, label)
    yield f"{body}return {_returned(graph)}"
    for label, subgraph, subgraph_ports in nested:
        yield ""
        yield from _class(subgraph, label, subgraph_ports, inner)


def _parameters(graph: s.Graph, ports: list[Port]) -> Iterator[str]:
    for index, argument in enumerate(graph.inputs):
        if names := value_names(argument):
            yield from (_typed(graph, name) for name in names)
        else:
            name = ports[index].name if index < len(ports) else None
            yield f"{name or f'arg{index}'}={format_argument(argument)}"


def _typed(graph: s.Graph, name: str) -> str:
    return f'{name}: "{format_type(value_metadata(graph, name))}"'


def _statement(graph: s.Graph, node: s.Node, label: str | None) -> str:
    results = ", ".join(_typed(graph, name) for name in defined_names(node))
    call = format_call(node, first=label)
    return f"{results} = {call}" if results else call


def _returned(graph: s.Graph) -> str:
    outputs = ", ".join(map(format_argument, graph.outputs))
    if graph.is_single_tensor_return:
        return outputs
    return f"({outputs},)" if len(graph.outputs) == 1 else f"({outputs})"


@functools.lru_cache(maxsize=1024)
def _source_line(stack_trace: str) -> str | None:
    """The innermost frame of a trace."""
    for frame in parse_stack_trace(stack_trace)[-1:]:
        return (
            f"File: {frame.file}:{frame.line} in {frame.function}, code: {frame.code}"
        )
    return None
