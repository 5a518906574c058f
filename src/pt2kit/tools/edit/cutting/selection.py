"""Choose the nodes of a cut: those of a module, or those between values."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import pt2schema as s
from pt2kit.errors import Error
from pt2kit.ir.aliasing import AliasGroups
from pt2kit.ir.arguments import Ref, argument_refs, python_value, value_names
from pt2kit.ir.calls import Effects, effects_of, is_assertion, is_size_query
from pt2kit.ir.editing.index import GraphIndex, result_names
from pt2kit.ir.signature import STORED_KINDS, program_inputs
from pt2kit.ir.subgraph_calls import operand_names, region_kind
from pt2kit.ir.symbols import depends_on_data, symbols_in
from pt2kit.ir.walking import (
    node_name,
    read_names,
    subgraphs,
    value_metadata,
    walk_nodes,
)
from pt2kit.messages import guessed, listed, quoted
from pt2kit.syntax.module_stack import dotted_path, is_within, parse_module_stack

_STACK = "nn_module_stack"
# torch gives this stack to the nodes that its own passes add.
_NO_MODULE = "_empty_nn_module_stack_from_metadata_hook"


class Selection(NamedTuple):
    graph: s.Graph
    stored: dict[str, str]  # each input that is a weight, and its name in the top graph
    nodes: list[s.Node]
    inputs: list[str]  # those that come first, in this order
    outputs: list[str]
    is_span: bool = False


def select_module(program: s.ExportedProgram, path: str) -> Selection:
    within = functools.cache(lambda stack: is_within(stack, path))

    def is_member(node: s.Node) -> bool:
        inner = [x for each in subgraphs(node) for x in each.graph.nodes if _stack(x)]
        return within(_stack(node)) or (bool(inner) and all(map(is_member, inner)))

    graph, stored = program.graph_module.graph, _stored(program)
    while True:
        members = list(filter(is_member, graph.nodes))
        others = (node for node in graph.nodes if not is_member(node))
        holders = [
            (node, each.graph)
            for node in others
            for each in subgraphs(node)
            if any(within(_stack(x)) for x in walk_nodes(each.graph))
        ]
        if not holders:
            break
        node, inner = holders[0]
        place = f"a subgraph of {quoted(node_name(node) or node.target)}"
        if len(holders) > 1 or members:
            raise Error(
                f"it is called in {place} and also elsewhere; cut between values"
            )
        if region_kind(node) == "wrap_with_autocast" or not region_kind(node):
            raise Error(f"it is called in {place}, which decides what it computes")
        passed = operand_names(node, inner).items()
        graph, stored = inner, {x: stored[y] for x, y in passed if y in stored}
    if not members:
        raise Error(_no_module(program, path))
    nodes = _with_unplaced(graph, members, set(stored))
    return Selection(graph, stored, nodes, [], _leaving(graph, nodes))


def select_span(
    program: s.ExportedProgram, inputs: Sequence[str], outputs: Sequence[str]
) -> Selection:
    """What the outputs need, back to `inputs`, with the writes that their readers see."""
    graph = program.graph_module.graph
    known = GraphIndex(graph).producers
    for name in (name for name in (*inputs, *outputs) if name not in known):
        raise Error(f"the graph has no value {quoted(name)}{guessed(name, known)}")
    effects = {id(node): effects_of(node, graph) for node in graph.nodes}
    groups = alias_groups(graph.nodes, effects)
    live: dict[str, set[str]] = {}  # by group: needed, and defined further up

    def need(names: Sequence[str]) -> None:
        for name in names:
            live.setdefault(groups.leader(name), set()).add(name)

    due: dict[int, list[str]] = {}
    for name, place in last_reads(graph, outputs).items():
        due.setdefault(place, []).append(name)
    nodes, given = [], set(inputs)
    for place, node in reversed(list(enumerate(graph.nodes))):
        need(due.get(place + 1, ()))
        results = result_names(node)
        needed = {x for x in results if x in live.get(groups.leader(x), ())}
        for name in needed:
            live[groups.leader(name)].remove(name)
        if given and _reads_a_size(node, graph) and given.isdisjoint(read_names(node)):
            continue  # a tensor of the cut may have that size too
        is_seen = any(live.get(groups.leader(x)) for x in effects[id(node)].writes)
        if needed - given or (is_seen and given.isdisjoint(results)):
            if clash := given.intersection(results):
                raise Error(
                    f"{listed(sorted(clash))} cannot be an input, since the cut needs "
                    f"another result of its node: {listed(sorted(needed - given))}"
                )
            nodes.append(node)
            need(read_names(node))
    read = {name for node in nodes for name in read_names(node)}.union(outputs)
    if unread := [name for name in inputs if name not in read]:
        raise Error(f"the outputs do not depend on {listed(unread)}")
    stored = {x: y for x, y in _stored(program).items() if x not in given}
    return Selection(
        graph, stored, nodes[::-1], list(dict.fromkeys(inputs)), list(outputs), True
    )


def last_reads(
    graph: s.Graph, names: Sequence[str], inside: Sequence[s.Node] = ()
) -> dict[str, int]:
    """For each value, how many nodes have run when one that is not `inside` last reads it.

    That is the state in which a cut returns it, whatever is written to it later.
    """
    places, passed_over = dict.fromkeys(names, 0), set(map(id, inside))
    for place, node in enumerate(graph.nodes):
        if id(node) not in passed_over:
            places.update((x, place) for x in data_read(node) if x in places)
        places.update((x, place + 1) for x in result_names(node) if x in places)
    returned = value_names(graph.outputs)
    return places | {x: len(graph.nodes) for x in returned if x in places}


def data_read(node: s.Node) -> list[str]:
    return [] if is_size_query(node) or is_assertion(node) else read_names(node)


def alias_groups(nodes: list[s.Node], effects: dict[int, Effects]) -> AliasGroups:
    """`effects` has those of each node, by its id."""
    groups = AliasGroups()
    for node in nodes:
        if aliases := effects[id(node)].aliases:
            groups.join([*aliases, *result_names(node)])
    return groups


def with_assertions(graph: s.Graph, nodes: list[s.Node]) -> list[s.Node]:
    """With the assertions on sizes that these nodes' results alone decide."""
    chosen = set(map(id, nodes))
    derived: dict[str, s.Node | None] = {}
    pending: list[s.Node] = []
    for node in graph.nodes:
        if id(node) in chosen:
            derived.update(dict.fromkeys(result_names(node)))
        elif (reads := read_names(node)) and all(name in derived for name in reads):
            if gives_numbers(node):
                derived.update(dict.fromkeys(result_names(node), node))
            elif is_assertion(node) and graph.tensor_values.keys().isdisjoint(reads):
                pending.append(node)
    while pending:
        if id(node := pending.pop()) not in chosen:
            chosen.add(id(node))
            pending += filter(None, map(derived.get, read_names(node)))
    return [node for node in graph.nodes if id(node) in chosen]


def check_modes(selection: Selection) -> None:
    """Some files switch autocast by a pair of nodes, and not by a subgraph."""
    chosen, depth = set(map(id, selection.nodes)), 0
    for node in selection.graph.nodes:
        if id(node) not in chosen:
            depth += node.target.endswith("_enter_autocast")
            depth -= node.target.endswith("_exit_autocast")
        elif depth:
            raise Error("it runs under an autocast that begins or ends outside it")


def gives_numbers(node: s.Node) -> bool:
    results = list(map(python_value, node.outputs))
    return bool(results) and all(
        isinstance(x, Ref) and x.kind.startswith("sym_") for x in results
    )


def _reads_a_size(node: s.Node, graph: s.Graph) -> bool:
    """One that follows from the sizes of the program's inputs."""
    if not is_size_query(node):
        return False
    symbols = symbols_in([value_metadata(graph, name) for name in result_names(node)])
    return bool(symbols) and not any(map(depends_on_data, symbols))


def _stack(node: s.Node) -> str:
    stack = node.metadata.get(_STACK, "")
    return "" if stack.startswith(_NO_MODULE) else stack


def _stored(program: s.ExportedProgram) -> dict[str, str]:
    ports = program_inputs(program)
    return {x.name: x.name for x in ports if x.name and x.kind in STORED_KINDS}


def _with_unplaced(
    graph: s.Graph, members: list[s.Node], stored: set[str]
) -> list[s.Node]:
    """Passes add nodes without a module stack. Those that need nothing from outside join."""
    chosen, available = set(map(id, members)), set(stored)
    candidates: dict[str, s.Node] = {}
    for node in graph.nodes:
        if id(node) in chosen:
            available.update(result_names(node))
        elif not _stack(node) and available.issuperset(read_names(node)):
            available.update(result_names(node))
            candidates.update(dict.fromkeys(result_names(node), node))
    pending = [name for node in members for name in read_names(node)]
    while pending:
        if found := candidates.pop(pending.pop(), None):
            chosen.add(id(found))
            pending += read_names(found)
    return [node for node in graph.nodes if id(node) in chosen]


def _leaving(graph: s.Graph, nodes: list[s.Node]) -> list[str]:
    """The results that the rest of the graph computes with, or else the last node's."""
    chosen = set(map(id, nodes))
    read = set(value_names(graph.outputs))
    for node in graph.nodes:
        if id(node) not in chosen and not is_assertion(node):
            read.update(read_names(node))
    returned = set(value_names(graph.outputs))
    leaving = [
        ref.name
        for node in nodes
        for ref in argument_refs(node.outputs)
        if ref.name in read
        and (ref.kind == "tensor" or ref.name in returned or _is_data(node))
    ]
    last = next((node for node in reversed(nodes) if value_names(node.outputs)), None)
    return leaving or (value_names(last.outputs) if last else [])


def _is_data(node: s.Node) -> bool:
    """A number from a tensor's elements, and not a size that export shares among modules."""
    return node.target.endswith(
        ("aten.item.default", "aten._local_scalar_dense.default")
    )


def _no_module(program: s.ExportedProgram, path: str) -> str:
    stacks = dict.fromkeys(map(_stack, walk_nodes(program)))
    paths = dict.fromkeys(x.path for stack in stacks for x in parse_module_stack(stack))
    if not (known := list(filter(None, map(dotted_path, paths)))):
        return "the program records no modules; cut between values"
    module, _, call = path.rpartition("@")
    if call.isdigit() and module in known:
        frames = (x for stack in stacks for x in parse_module_stack(stack))
        keys = {x.key for x in frames if dotted_path(x.path) == module}
        return f"the program has {len(keys)} of its calls, counted from @0"
    if path in GraphIndex(program.graph_module.graph).producers:
        return f"it is a value, and no module; the span up to it is ':{path}'"
    # As in Python, where `self.layers[0]` is the module `layers.0`.
    meant = path.removeprefix("self.").replace("[", ".").replace("]", "")
    if alike := [x for x in known if x == meant or x.endswith(f".{meant}")]:
        hint = guessed(meant, [meant] if meant in alike else alike, 0)
    else:
        hint = guessed(path, known) or f"; there are {listed(known)}"
    return f"no node belongs to such a module{hint}"
