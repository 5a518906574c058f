"""Replace symbolic numbers that are fixed, and settle the assertions and branches on them."""

import pt2schema as s
from pt2kit.errors import Error
from pt2kit.ir.arguments import Ref, named_arguments, python_value, value_names
from pt2kit.ir.building import NodeBuilder, place_metadata
from pt2kit.ir.calls import effects_of, is_assertion, is_size_query
from pt2kit.ir.editing.graph import GraphEditor
from pt2kit.ir.editing.replacing import same_type, takes_number
from pt2kit.ir.inlining import can_inline, inlined
from pt2kit.ir.operators import short_target
from pt2kit.ir.sizes import Sizes, Symbolic
from pt2kit.ir.subgraph_calls import operand_names, region_kind
from pt2kit.ir.symbols import rewrite_sizes
from pt2kit.ir.walking import (
    defined_names,
    read_names,
    subgraphs,
    value_metadata,
)
from pt2kit.messages import quoted
from pt2kit.syntax.expressions import substitute
from pt2kit.tools.edit.editor import Editor


def fold_branches(program: s.ExportedProgram, sizes: Sizes) -> None:
    """Put in the place of each `cond` that these sizes decide the branch that it takes."""
    builder, graphs = NodeBuilder(program), [program.graph_module.graph]
    for graph in graphs:
        pending, graph.nodes = graph.nodes[::-1], []
        while pending:
            if branch := _taken_branch(node := pending.pop(), graph, sizes):
                operands = operand_names(node, branch)
                for new in reversed(inlined(node, branch, operands, graph, builder)):
                    new.metadata = place_metadata(node) | new.metadata
                    pending.append(new)
            else:
                graph.nodes.append(node)
                graphs += (each.graph for each in subgraphs(node))


def _taken_branch(node: s.Node, graph: s.Graph, sizes: Sizes) -> s.Graph | None:
    """None also if the call's results have sizes of their own, which stand for either's."""
    if region_kind(node) != "cond":
        return None
    test = python_value(node.inputs[0].arg)
    if isinstance(test, Ref) and (known := graph.sym_bool_values.get(test.name)):
        test = _fixed(rewrite_sizes(known, lambda x: substitute(x, sizes), {}))
    if not isinstance(test, int) or len(branches := subgraphs(node)) != 2:
        return None
    branch = branches[0 if test else 1].graph
    inside = (value_metadata(branch, x) for x in value_names(branch.outputs))
    outside = (value_metadata(graph, x) for x in defined_names(node))
    fits = can_inline(node, branch) and all(map(same_type, inside, outside))
    return branch if fits else None


def fold_constants(editor: GraphEditor, is_certain: bool = True) -> None:
    """`is_certain` is false in a subgraph, which may never run."""
    for name in value_names(editor.graph.inputs):
        _fold_value(editor, name)
    if isinstance(editor, Editor):
        editor._make_fixed_inputs_constant()
    for node in editor.nodes:
        for inner in editor.subgraphs(node):
            fold_constants(inner, is_certain=False)
        editor.drop_unused_operands(node)
        if is_assertion(node) and not editor.is_used(node):
            if (verdict := _verdict(editor, node)) is False and is_certain:
                message = named_arguments(node).get("assert_msg") or node.target
                raise Error(f"it fails the assertion {quoted(message)}")
            if verdict:
                editor.erase(node)
        elif is_size_query(node) or not read_names(node):
            for result in editor.results(node):
                _fold_value(editor, result.name)
    for node in reversed(editor.nodes):
        results = [editor.metadata(x) for x in editor.results(node)]
        is_fixed = results and all(_fixed(x) is not None for x in results)
        if is_fixed and not editor.is_used(node) and effects_of(node).is_pure:
            editor.erase(node)


def _fixed(metadata: object) -> int | float | None:
    value = metadata.value if isinstance(metadata, Symbolic) else None
    return value if isinstance(value, int | float) else None


def _fold_value(editor: GraphEditor, name: str) -> None:
    if (number := _fixed(value_metadata(editor.graph, name))) is not None:
        users = editor.users(name)
        able = [node for node in users if takes_number(node, name)]
        is_all = isinstance(editor, Editor) and len(able) == len(users)
        editor.replace_uses(name, number, only=None if is_all else able)


def _verdict(editor: GraphEditor, node: s.Node) -> bool | None:
    """Whether an assertion holds, if its arguments tell."""
    arguments = named_arguments(node)
    if "size" in arguments and type(size := arguments["size"]) is int:
        low, high = arguments.get("min"), arguments.get("max")
        return (low is None or size >= low) and (high is None or size <= high)
    tested = arguments.get("self")
    if names := value_names(node.inputs[0].arg) if "self" in arguments else []:
        # Before torch 2.5 a condition is made a tensor first.
        source = editor.producer(names[0])
        if source and short_target(source.target) == "aten.scalar_tensor.default":
            tested = python_value(source.inputs[0].arg)
    return bool(tested) if isinstance(tested, int | float) else None
