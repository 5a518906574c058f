"""Objects that calls take like literals, though the archive stores them."""

from collections.abc import Callable

import pt2schema as s
from pt2kit.ir.arguments import inline_object


def with_objects_as_text(
    program: s.ExportedProgram, text_of: Callable[[s.CustomObjArgument], str]
) -> s.ExportedProgram:
    """So that they count as the literals that they are. Most programs have none."""
    if not any(s.walk(program.graph_module.graph, s.CustomObjArgument)):
        return program
    inputs = (x for graph in s.walk(program, s.Graph) for x in graph.inputs)
    defined = set(map(inline_object, inputs))

    def literal(argument: s.Argument) -> s.Argument:
        if (name := inline_object(argument)) is None or name in defined:
            return argument
        return s.Argument(as_string=text_of(argument.value))

    return s.transform(program, {s.Argument: literal})
