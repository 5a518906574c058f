"""Saving the unknown parts of a newer release, in that release's own format."""

import dataclasses
from typing import Any

import pt2schema as s
from pt2kit.archive.program_entry import ProgramEntry
from pt2kit.errors import ConversionError
from pt2kit.ir.unknown import refuse_unknown, unknown_fields, unknown_parts
from pt2kit.ir.walking import all_value_names
from pt2schema._tables import TABLES


def lost_fields(entry: ProgramEntry, program: s.ExportedProgram) -> tuple[str, ...]:
    """The stored program's unknown fields, if the changed one has none of that name."""
    kept = {path.rpartition(".")[2] for path in unknown_fields(unknown_parts(program))}
    stored = entry.program.unknown_fields
    return tuple(path for path in stored if path.rpartition(".")[2] not in kept)


def drop_fields(program: s.ExportedProgram) -> None:
    for struct in s.walk(program, tuple(TABLES)):
        s.unknown_fields(struct).clear()


def check_references(entry: ProgramEntry, program: s.ExportedProgram) -> None:
    """No edit looks into an unknown part, which may so name a value that is gone."""
    if entry.stored:
        gone = all_value_names(entry.stored.decode()) - all_value_names(program)
        stale = (part for part in unknown_parts(program) if part.texts & gone)
        refuse_unknown(stale, "renaming or removing a value", ConversionError)


def copy_fields(stored: Any, tree: Any) -> None:
    """Put the unknown fields of `stored` at the same places of its successor's JSON."""
    if not isinstance(tree, dict):
        return
    if dataclasses.is_dataclass(stored):
        tree |= s.unknown_fields(stored)
        stored = {x.name: getattr(stored, x.name) for x in dataclasses.fields(stored)}
    for key in stored.keys() & tree.keys() if isinstance(stored, dict) else ():
        copy_fields(stored[key], tree[key])
