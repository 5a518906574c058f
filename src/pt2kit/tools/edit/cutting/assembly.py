"""Make a program of chosen nodes: find its inputs, and write its signature."""

from collections import Counter
from dataclasses import replace

import pt2schema as s
from pt2kit.ir.arguments import Ref, argument_refs, rename_values, value_names
from pt2kit.ir.building import argument
from pt2kit.ir.editing import trees
from pt2kit.ir.editing.index import result_names
from pt2kit.ir.editing.program import check_returnable
from pt2kit.ir.operators import short_target
from pt2kit.ir.signature import TARGET_FIELDS, output_specs, program_inputs
from pt2kit.ir.walking import VALUE_TABLES, read_names, walk_nodes
from pt2kit.syntax.module_stack import dotted_path, parse_module_stack
from pt2kit.syntax.treespec import LEAF, dump_treespec
from pt2kit.tools.edit.cutting.numbers import with_numbers
from pt2kit.tools.edit.cutting.selection import (
    Selection,
    with_assertions,
)


def assemble(whole: s.ExportedProgram, selection: Selection) -> s.ExportedProgram:
    """It shares its nodes with `whole`, and still has its symbols and no guards."""
    source = selection.graph
    nodes, taken = with_numbers(selection, with_assertions(source, selection.nodes))
    tokens = _tokens(nodes)
    user = [
        name for name in taken if name not in selection.stored and name not in tokens
    ]
    input_specs = [
        *(
            s.InputSpec(token=s.InputTokenSpec(arg=s.TokenArgument(name=x)))
            for x in taken
            if x in tokens
        ),
        *_stored_specs(whole, selection, set(taken)),
        *(
            s.InputSpec(user_input=s.UserInputSpec(arg=_argument(source, x)))
            for x in user
        ),
    ]
    defined = {name for node in nodes for name in result_names(node)}
    hidden = _hidden_outputs(whole, selection, nodes, input_specs, defined)
    unseen = set(value_names(hidden)) - _also_read(selection, nodes)
    returned = [x for x in selection.outputs if x not in unseen and x not in tokens]
    for ref in argument_refs([_argument(source, name) for name in returned]):
        check_returnable(ref)
    specs = [
        *hidden,
        *(
            s.OutputSpec(user_output=s.UserOutputSpec(arg=_argument(source, x)))
            for x in returned
        ),
    ]
    names = defined.union(taken)
    graph = replace(
        source,
        inputs=[_argument(source, x) for x in value_names(input_specs)],
        outputs=[_argument(source, x) for x in value_names(specs)],
        nodes=nodes,
        is_single_tensor_return=False,
    )
    for table in VALUE_TABLES:
        setattr(
            graph,
            table,
            {k: v for k, v in getattr(source, table).items() if k in names},
        )
    module = replace(
        whole.graph_module,
        graph=graph,
        signature=replace(
            whole.graph_module.signature, input_specs=input_specs, output_specs=specs
        ),
        module_call_graph=_module_calls(whole, graph, user, len(returned)),
        treespec_namedtuple_fields={},
    )
    ranges = dict(whole.range_constraints)
    return replace(whole, graph_module=module, range_constraints=ranges, guards_code=[])


def _argument(graph: s.Graph, name: str) -> s.Argument:
    if name in graph.custom_obj_values:
        return argument(graph.custom_obj_values[name])
    table = next((x for x in VALUE_TABLES if name in getattr(graph, x)), "tensor")
    return argument(Ref(name, table.removesuffix("_values")))


def _tokens(nodes: list[s.Node]) -> set[str]:
    """`with_effects` takes a token first, and gives the next one first."""
    return {
        name
        for node in nodes
        if short_target(node.target) == "higher_order.with_effects"
        for name in value_names(node.inputs[:1]) + value_names(node.outputs)[:1]
    }


def _stored_specs(
    whole: s.ExportedProgram, selection: Selection, taken: set[str]
) -> list[s.InputSpec]:
    inner = {top: name for name, top in selection.stored.items() if name in taken}
    specs = zip(
        whole.graph_module.signature.input_specs, program_inputs(whole), strict=True
    )
    return [rename_values(spec, inner) for spec, port in specs if port.name in inner]


def _hidden_outputs(
    whole: s.ExportedProgram,
    selection: Selection,
    nodes: list[s.Node],
    input_specs: list[s.InputSpec],
    defined: set[str],
) -> list[s.OutputSpec]:
    """The last tokens, and the mutations that the cut computes of its own inputs."""
    last = _tokens(nodes).difference(*map(read_names, nodes))
    specs = [
        s.OutputSpec(token=s.OutputTokenSpec(arg=s.TokenArgument(name=name)))
        for name in sorted(last)
    ]
    if selection.graph is not whole.graph_module.graph:
        return specs
    held = {
        (
            getattr(x.value, TARGET_FIELDS[x.type])
            if x.type in TARGET_FIELDS
            else value_names(x)[0]
        )
        for x in input_specs
    }
    return specs + [
        spec
        for spec in output_specs(whole)
        if spec.type.endswith("_mutation")
        and getattr(spec.value, TARGET_FIELDS[spec.type]) in held
        and defined.issuperset(value_names(spec))
    ]


def _also_read(selection: Selection, nodes: list[s.Node]) -> set[str]:
    """The values that are results of the cut even if they are a mutation too."""
    if selection.is_span:
        return set(selection.outputs)
    inside = set(map(id, nodes))
    others = [node for node in selection.graph.nodes if id(node) not in inside]
    returned = Counter(value_names(selection.graph.outputs))
    return {x for x, count in returned.items() if count > 1}.union(
        *map(read_names, others)
    )


def _module_calls(
    whole: s.ExportedProgram, graph: s.Graph, inputs: list[str], outputs: int
) -> list[s.ModuleCallEntry]:
    stacks = {node.metadata.get("nn_module_stack", "") for node in walk_nodes(graph)}
    paths = {
        dotted_path(frame.path)
        for stack in stacks
        for frame in parse_module_stack(stack)
    }
    entries = whole.graph_module.module_call_graph
    old = entries[0].signature if entries else None
    call = s.ModuleCallSignature(
        inputs=[],
        outputs=[],
        in_spec=dump_treespec(trees.positional_call(len(inputs))),
        out_spec=dump_treespec(LEAF if outputs == 1 else trees.flat_tuple(outputs)),
        forward_arg_names=None if old and old.forward_arg_names is None else inputs,
    )
    below = [replace(x, signature=None) for x in entries if x.fqn and x.fqn in paths]
    return [s.ModuleCallEntry(fqn="", signature=call), *below]
