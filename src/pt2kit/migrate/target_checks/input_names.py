"""torch 2.3 lets fx rename an input called `input`, then misses it in the signature."""

from typing import Any

import pt2schema as s
from pt2kit.ir.arguments import renaming, value_names
from pt2kit.ir.building import RESERVED_NAMES, fresh_name
from pt2kit.migrate.report import Report


def rename_reserved_inputs(program: s.ExportedProgram, report: Report) -> None:
    module = program.graph_module
    tensors = module.graph.tensor_values.keys() & RESERVED_NAMES
    reserved = [name for name in value_names(module.graph.inputs) if name in tensors]
    if not reserved:
        return
    taken = {name for graph in s.walk(module, s.Graph) for name in value_names(graph)}
    names = {old: fresh_name(f"{old}_arg", taken) for old in reserved}
    for old, new in names.items():
        report.note(f"renamed the input {old!r} to {new!r}")

    def in_graph(graph: s.Graph) -> s.Graph:
        values = graph.tensor_values
        graph.tensor_values = {names.get(name, name): v for name, v in values.items()}
        return graph

    def in_spec(spec: Any) -> Any:
        spec.user_input_name = names.get(spec.user_input_name, spec.user_input_name)
        return spec

    functions = renaming(names)
    functions[s.Graph] = in_graph
    functions[s.UserInputMutationSpec] = functions[s.GradientToUserInputSpec] = in_spec
    program.graph_module = s.transform(module, functions)
