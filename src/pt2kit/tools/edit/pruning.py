"""Remove what a program does not need: dead nodes, unread weights, and assertions."""

import pt2schema as s
from pt2kit.archive import Archive
from pt2kit.ir.calls import effects_of, is_assertion
from pt2kit.ir.editing.graph import GraphEditor
from pt2kit.ir.editing.index import result_names
from pt2kit.ir.signature import STORED_KINDS
from pt2kit.ir.walking import read_names
from pt2kit.tools.edit.editor import Editor, edit_programs
from pt2kit.tools.sources import Source


def prune(archive: Source, name: str | None = None) -> Archive:
    """A copy without the nodes and weights that no output and no effect depends on."""

    def change(editor: Editor) -> None:
        _erase_dead(editor, editor._boundary_names())
        for port in editor.inputs:
            if (
                port.kind in STORED_KINDS
                and port.name
                and not editor.is_used(port.name)
            ):
                editor.remove_weight(editor.value(port.name))
        editor._remove_orphans()

    return edit_programs(archive, name, change)


def strip_assertions(archive: Source, name: str | None = None) -> Archive:
    """A copy without the nodes that assert, and without those that only fed them.

    It computes the same for every input that the original takes, and refuses fewer.
    """
    return edit_programs(archive, name, _erase_assertions)


def _erase_dead(editor: GraphEditor, kept: set[str]) -> None:
    for node in reversed(editor.nodes):
        for inner in editor.subgraphs(node):
            _erase_dead(inner, set())
            editor.drop_unused_operands(node)
        if _is_dead(editor, node) and kept.isdisjoint(result_names(node)):
            editor.erase(node)


def _erase_assertions(editor: GraphEditor) -> None:
    freed: set[str] = set()
    for node in reversed(editor.nodes):
        for inner in editor.subgraphs(node):
            _erase_assertions(inner)
        fed_one = not freed.isdisjoint(result_names(node)) and _is_dead(editor, node)
        if fed_one or (is_assertion(node) and not editor.is_used(node)):
            freed.update(read_names(node))
            editor.erase(node)


def _is_dead(editor: GraphEditor, node: s.Node) -> bool:
    return not editor.is_used(node) and effects_of(node, editor.graph).is_pure
