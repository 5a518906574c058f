"""Copy a cut's outputs before a write of its own changes them."""

import bisect
from dataclasses import replace

import pt2schema as s
from pt2kit.ir.calls import effects_of
from pt2kit.ir.editing.reading import Value
from pt2kit.ir.signature import USER_OUTPUT_KINDS, program_inputs, program_outputs
from pt2kit.ir.symbols import tensor_metadata
from pt2kit.tools.edit.cutting.selection import Selection, alias_groups, last_reads
from pt2kit.tools.edit.editor import Editor


def mutations(program: s.ExportedProgram) -> dict[str | None, str | None]:
    """The new value of each weight or input that an output is written back to."""
    ports = program_outputs(program)
    return {x.target: x.name for x in ports if x.kind.endswith("_mutation")}


def overwritten_outputs(
    selection: Selection, part: s.ExportedProgram
) -> dict[str, int]:
    """The outputs that change after their last use, each with the place for its copy.

    torch writes mutations back after the last node, which changes views of the old data.
    """
    graph, new_values = part.graph_module.graph, mutations(part)
    effects = {id(node): effects_of(node, graph) for node in graph.nodes}
    groups = alias_groups(graph.nodes, effects)
    old_places = {id(node): n for n, node in enumerate(selection.graph.nodes)}
    writes: dict[str, list[tuple[int, int]]] = {}  # by group: the old and new places
    for place, node in enumerate(graph.nodes):
        for name in effects[id(node)].writes:
            found = writes.setdefault(groups.leader(name), [])
            found.append((old_places[id(node)], place))
    inputs = (x for x in program_inputs(part) if (x.target or x.name) in new_values)
    written_back = {groups.leader(x.name) for x in inputs if x.name}
    inside = () if selection.is_span else selection.nodes
    places = {}
    for name, last in last_reads(selection.graph, selection.outputs, inside).items():
        found = writes.get(group := groups.leader(name), [])
        if (first := bisect.bisect_left(found, (last, 0))) < len(found):
            places[name] = found[first][1]
        elif group in written_back and name not in new_values.values():
            places[name] = len(graph.nodes)
    return places


def copy_outputs(editor: Editor, places: dict[str, int]) -> None:
    following = [*editor.nodes, None]

    def kept(name: str) -> Value:
        if name not in places:
            return name
        old = editor.graph.tensor_values[name]
        return editor.insert(
            "aten.clone",
            [editor.value(name)],
            {"memory_format": s.MemoryFormat.ContiguousFormat},
            result=replace(tensor_metadata(old.dtype, old.sizes), device=old.device),
            before=following[places[name]],
            name=f"{name}_copy",
        )

    names = [x.name or "" for x in editor.outputs if x.kind in USER_OUTPUT_KINDS]
    if (returned := list(map(kept, names))) != names:
        editor.set_outputs(returned if len(returned) > 1 else returned[0])
