"""The parts of a typed program that several passes look at."""

from collections.abc import Iterator

import pt2schema as s
from pt2kit.migrate.report import node_place


def graphs_of(program: s.ExportedProgram) -> list[s.Graph]:
    graphs = [program.graph_module.graph]
    for graph in graphs:
        graphs += [
            named.arg.as_graph.graph
            for node in graph.nodes
            for named in node.inputs
            if named.arg.type == "as_graph"
        ]
    return graphs


def names_in(held: object) -> Iterator[str]:
    """The values that an argument stands for."""
    match held:
        case s.TensorArgument(name=name):
            yield name
        case s.Argument() | s.OptionalTensorArgument():
            yield from names_in(held.value)
        case s.SymIntArgument() | s.SymBoolArgument() | s.SymFloatArgument():
            if isinstance(held.value, str):
                yield held.value
        case list() | dict():
            for item in held.values() if isinstance(held, dict) else held:
                yield from names_in(item)


def place_of(node: s.Node) -> str:
    return node_place(node.name or next(names_in(node.outputs), None), node.target)
