"""Give fields the ids that they lack, by adding lines to the annotations file."""

import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from pt2gen.diagnostics import Refusal
from pt2gen.frontend import SchemaFile, Source
from pt2gen.frontend.document import read_mapping
from pt2gen.frontend.findings import Findings
from pt2gen.frontend.nodes import Node, Table
from pt2gen.model import LARGEST_ID, Definition, Position, Schema

_MARK = "  # by pt2gen"
_STEP = 10

Additions = Mapping[str, "Additions | int"]


def with_ids(
    bare: SchemaFile, notes: Source, history: Sequence[Schema], *, only_new: bool
) -> SchemaFile:
    """The schema, annotated with notes that have gained ids and lost our stale ones.

    `only_new` keeps to fields that the newest frozen version lacks. Any other has been
    released, so a lost id is for a person to look at.
    """
    notes = _without_stale_lines(notes, bare.schema)
    file = bare.annotated(notes) if _has_content(notes) else bare
    released = history[-1] if history else file.schema
    assigned = {
        each.name: ids
        for each in file.schema.definitions
        if (ids := _new_ids(each, history, released if only_new else None))
    }
    if not assigned:
        return file if file.annotations else bare.annotated(notes)
    try:
        edited = bare.annotated(_with_additions(notes, assigned))
    except Refusal:
        return file
    # Anchors can make one line speak for several fields. The ids are then left missing.
    expected = tuple(
        _numbered(x, assigned.get(x.name, {})) for x in file.schema.definitions
    )
    return edited if edited.schema.definitions == expected else file


def _numbered(definition: Definition, ids: Mapping[str, int]) -> Definition:
    fields = (replace(x, id=ids.get(x.name, x.id)) for x in definition.fields)
    return replace(definition, fields=tuple(fields))


def _new_ids(
    definition: Definition, history: Sequence[Schema], released: Schema | None
) -> dict[str, int]:
    lacking = [x for x in definition.fields if x.id is None]
    if released and (before := released.by_name.get(definition.name)):
        lacking = [x for x in lacking if x.name not in before.fields_by_name]
    if not lacking:
        return {}
    names = definition.name, *definition.was
    past = [s.by_name[name] for s in history for name in names if name in s.by_name]
    last_holders = {x.id: x.name for each in past for x in each.fields if x.id}
    in_use = {x.id for x in definition.fields if x.id}
    returning = {name: id_ for id_, name in last_holders.items() if id_ not in in_use}
    taken = in_use | last_holders.keys()
    start = max(taken, default=0) // _STEP * _STEP + _STEP
    candidates = itertools.chain(range(start, LARGEST_ID, _STEP), range(1, LARGEST_ID))
    ids = {}
    for field in lacking:
        own = (returning.pop(x) for x in (field.name, *field.was) if x in returning)
        free = (x for x in candidates if x not in taken)
        if id_ := next(itertools.chain(own, free), None):
            ids[field.name] = id_
            taken.add(id_)
    return ids


def _has_content(notes: Source) -> bool:
    return any(x.strip() and not x.lstrip().startswith("#") for x in notes.lines)


def _content(notes: Source) -> Table:
    if not _has_content(notes):
        return Table({}, Position(1, 1))
    return read_mapping(notes, Findings(notes), "an annotations file")[0]


def _without_stale_lines(notes: Source, schema: Schema) -> Source:
    """So that undoing an addition needs no more than making it did."""
    if _MARK not in notes.text:
        return notes
    stale = []
    for name, (key, body) in _content(notes).entries.items():
        fields = body.get("fields") if isinstance(body, Table) else None
        if not isinstance(body, Table) or not isinstance(fields, Table):
            continue
        known = schema.by_name[name].fields_by_name if name in schema.by_name else {}
        gone = [
            field.at.line
            for field, value in fields.entries.values()
            if field.text not in known
            and isinstance(value, Table)
            and [*value.entries] == ["id"]
            and notes.line(field.at.line).endswith("}" + _MARK)
        ]
        stale += gone
        if gone and len(gone) == len(fields.entries):
            stale.append(body.entries["fields"].key.at.line)
            if len(body.entries) == 1:
                stale.append(key.at.line)
                stale += (
                    [] if notes.line(key.at.line - 1).strip() else [key.at.line - 1]
                )
    dropped = set(stale)
    kept = (x for number, x in enumerate(notes.lines, 1) if number not in dropped)
    return replace(notes, text="".join(kept))


def _with_additions(notes: Source, assigned: Mapping[str, Mapping[str, int]]) -> Source:
    additions: Additions = {
        owner: {"fields": {name: {"id": id_} for name, id_ in ids.items()}}
        for owner, ids in assigned.items()
    }
    newline = "\r\n" if "\r\n" in notes.text else "\n"
    if notes.text and not notes.text.endswith("\n"):
        notes = replace(notes, text=notes.text + newline)
    lines = list(notes.lines)
    # At one place, what belongs to an inner mapping comes first.
    found = sorted(
        _insertions(notes, _content(notes), None, additions), key=lambda x: x[0]
    )
    for at, text in reversed(found):
        line, column = lines[at.line - 1], at.column - 1
        lines[at.line - 1] = line[:column] + text.replace("\n", newline) + line[column:]
    return replace(notes, text="".join(lines))


def _insertions(
    notes: Source, node: Node, key_at: Position | None, additions: Additions
) -> Iterator[tuple[Position, str]]:
    entries = node.entries if isinstance(node, Table) else {}
    for name, inner in additions.items():
        if name in entries and not isinstance(inner, int):
            key, value = entries[name]
            yield from _insertions(notes, value, key.at, inner)
    if not (new := {k: x for k, x in additions.items() if k not in entries}):
        return
    if notes.line(node.at.line)[node.at.column - 1 :].startswith("{"):
        text = _flow(new)[1:-1] + ", " * bool(entries)
        yield Position(node.at.line, node.at.column + 1), text
        return
    columns = [x.key.at.column for x in entries.values()]
    indent = min(columns, default=key_at.column + 2 if key_at else 1) - 1
    gap = "" if key_at else "\n"
    text = "".join(gap + _block(name, x, indent) for name, x in new.items())
    yield Position(_line_after(notes, key_at), 1), text


def _line_after(notes: Source, key_at: Position | None) -> int:
    """The first line past a key's block, or past the file."""
    if key_at is None:
        return len(notes.lines)
    last = key_at.line
    for number in range(key_at.line + 1, len(notes.lines)):
        line = notes.line(number)
        if line[: key_at.column].isspace() and line.strip():
            last = number
        elif line.strip() and not line.lstrip().startswith("#"):
            break
    return last + 1


def _block(name: str, value: "Additions | int", indent: int) -> str:
    start = f"{' ' * indent}{_key(name)}:"
    if isinstance(value, int):
        return f"{start} {value}\n"
    if isinstance(value.get("id"), int):
        return f"{start} {_flow(value)}{_MARK}\n"
    return f"{start}\n" + "".join(_block(k, x, indent + 2) for k, x in value.items())


def _flow(value: "Additions | int") -> str:
    if isinstance(value, int):
        return str(value)
    return "{" + ", ".join(f"{_key(k)}: {_flow(x)}" for k, x in value.items()) + "}"


def _key(name: str) -> str:
    return name if re.fullmatch(r"\w+", name) else json.dumps(name, ensure_ascii=False)
