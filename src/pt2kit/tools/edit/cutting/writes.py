"""Find a write that the whole program sees, and that its cut would miss."""

import warnings
from collections import defaultdict

import pt2schema as s
from pt2kit.ir.aliasing import AliasGroups
from pt2kit.ir.calls import Effects, effects_of
from pt2kit.ir.editing.index import result_names
from pt2kit.ir.editing.reading import title
from pt2kit.ir.signature import program_inputs
from pt2kit.messages import listed, quoted
from pt2kit.tools.edit.cutting.outputs import mutations
from pt2kit.tools.edit.cutting.selection import Selection, alias_groups, data_read


def warn_of_lost_write(
    whole: s.ExportedProgram, selection: Selection, part: s.ExportedProgram
) -> None:
    """It is no refusal, since schemas say only that two tensors may share memory."""
    graph = selection.graph
    effects = {id(node): effects_of(node, graph) for node in graph.nodes}
    if any(each.writes for each in effects.values()) and (
        lost := _lost_write(selection, effects)
    ):
        warnings.warn(f"the cut may compute something else: {lost}", stacklevel=3)
    elif stale := _never_updated(whole, selection, part, effects):
        warnings.warn(
            "from its second call on, the cut may compute something else: it reads "
            f"{listed(stale)}, and leaves out an update that the whole program makes",
            stacklevel=3,
        )


def _never_updated(
    whole: s.ExportedProgram,
    selection: Selection,
    part: s.ExportedProgram,
    effects: dict[int, Effects],
) -> list[str]:
    """The cut's weights that the whole program changes by nodes which the cut lacks."""
    chosen = set(map(id, selection.nodes))
    groups = alias_groups(selection.graph.nodes, effects)
    left_out = (each for key, each in effects.items() if key not in chosen)
    written = {groups.leader(name) for each in left_out for name in each.writes}
    lost = mutations(whole).keys() - mutations(part).keys()
    return [
        port.target
        for port in program_inputs(part)
        if port.target
        and (port.target in lost or groups.leader(port.name or "") in written)
    ]


def _lost_write(selection: Selection, effects: dict[int, Effects]) -> str | None:
    chosen = set(map(id, selection.nodes))
    whole = alias_groups(selection.graph.nodes, effects)
    needed = _Needed(whole, alias_groups(selection.nodes, effects))
    # The caller passes an input as it is when the cut first reads it.
    first_reader = {x: node for node in selection.nodes[::-1] for x in data_read(node)}
    own = set(selection.stored).union(*map(result_names, selection.nodes))
    for name in selection.outputs if selection.is_span else ():
        needed.add(name, is_held=False)
    for node in reversed(selection.graph.nodes):
        for name in result_names(node):
            needed.remove(name)
        is_chosen = id(node) in chosen
        for written in effects[id(node)].writes:
            if is_chosen and (other := needed.apart_from(written)):
                return (
                    f"{title(node)} writes to {quoted(written)}, which may share memory "
                    f"with {quoted(other)} in the whole program, and not in the cut"
                )
            if not is_chosen and (held := needed.held_with(written)):
                return (
                    f"it leaves out {title(node)}, which may write to {quoted(held)} "
                    "before the cut reads that"
                )
        for name in data_read(node) if is_chosen else ():
            needed.add(name, is_held=name in own or first_reader[name] is not node)
    return None


class _Needed:
    """The values that the cut still reads, by the memory that they may share.

    One is held if the cut has it already, so that no caller can pass a newer state.
    """

    def __init__(self, whole: AliasGroups, cut: AliasGroups) -> None:
        self._whole, self._cut = whole, cut
        self._names: dict[str, dict[str, set[str]]] = defaultdict(dict)
        self._held: dict[str, set[str]] = defaultdict(set)

    def add(self, name: str, is_held: bool) -> None:
        group = self._whole.leader(name)
        self._names[group].setdefault(self._cut.leader(name), set()).add(name)
        if is_held:
            self._held[group].add(name)
        else:
            self._held[group].discard(name)

    def remove(self, name: str) -> None:
        group, part = self._whole.leader(name), self._cut.leader(name)
        self._held[group].discard(name)
        if (names := self._names[group].get(part)) is not None:
            names.discard(name)
            if not names:
                del self._names[group][part]

    def apart_from(self, name: str) -> str | None:
        """One that may share this value's memory only by way of nodes outside the cut."""
        parts, own = self._names[self._whole.leader(name)], self._cut.leader(name)
        return next((min(names) for x, names in parts.items() if x != own), None)

    def held_with(self, name: str) -> str | None:
        return min(self._held[self._whole.leader(name)], default=None)
