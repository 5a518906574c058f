"""Apply one change to programs, and to those inside their delegates."""

from collections.abc import Callable
from dataclasses import dataclass

import pt2schema as s
from pt2kit.archive import Archive, Delegate, is_delegate
from pt2kit.ir.walking import walk_nodes
from pt2kit.tools.sources import required_programs


@dataclass
class ProgramEdit:
    """A program that is being changed, and the archive that holds its values."""

    archive: Archive
    name: str
    program: s.ExportedProgram
    changed: bool = False  # a program that is left alone is saved byte for byte


def chosen_programs(archive: Archive, name: str | None) -> list[str]:
    return [program.name for program in required_programs(archive, name)]


def rewrite(
    archive: Archive,
    name: str | None,
    change: Callable[[ProgramEdit], None],
    change_delegate: Callable[[Delegate], Delegate] = lambda delegate: delegate,
) -> Archive:
    """A copy in which `change` has seen the program `name`, or every one."""
    result = archive.copy()
    for each in chosen_programs(result, name):
        edit = ProgramEdit(result, each, result.program(each))
        change(edit)
        for node in filter(is_delegate, walk_nodes(edit.program)):
            delegate = Delegate.from_node(node, archive.label)
            original = rewrite(delegate.original, None, change, change_delegate)
            text = change_delegate(delegate.with_original(original)).to_text()
            node.inputs[0].arg = s.Argument(as_string=text)
            edit.changed = True
        if edit.changed:
            result.set_program(edit.program, each)
    return result
