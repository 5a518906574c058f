"""Names and numbers that a history has given up, and their return with another meaning."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from pt2gen.compat.definitions import compare_definitions
from pt2gen.compat.fields import accepts_all_of
from pt2gen.compat.pairing import Pairing, written_out
from pt2gen.compat.renames import Renames, find_renames, renamed
from pt2gen.compat.rules import Bump, Change, overall
from pt2gen.model import Definition, Schema, Type, Version


@dataclass
class _LastSeen:
    """The last meaning that a type, and each name and number in it, ever had."""

    whole: tuple[Definition, Version] | None = None
    fields: dict[str, tuple[Type, Version]] = field(default_factory=dict)
    members: dict[str, tuple[int | str, Version]] = field(default_factory=dict)
    numbers: dict[int | str, tuple[str, Version]] = field(default_factory=dict)
    ids: dict[int, tuple[str, Version]] = field(default_factory=dict)


def reuses(earlier: Sequence[Schema], pairing: Pairing) -> Iterator[Change]:
    """`earlier` has the versions before the two that are compared, oldest first."""
    ledger = defaultdict[str, _LastSeen](_LastSeen)
    # A type that stays as it is can reuse nothing.
    kept = pairing.new.by_name
    wanted = {x.name for x in pairing.old.definitions if kept.get(x.name) != x}
    past = [*map(written_out, earlier), pairing.old]
    for schema, following in itertools.pairwise(past):
        _record(ledger, schema.definitions, schema.version)
        _follow(ledger, find_renames(schema, following))
    changed = [x for x in pairing.old.definitions if x.name in wanted]
    _record(ledger, changed, pairing.old.version)
    returning = [
        (each, whole)
        for each in pairing.new.definitions
        if each.name not in pairing.old.by_name and (whole := ledger[each.name].whole)
    ]
    _follow(ledger, pairing.renames)
    for each, (before, version) in returning:
        if not _is_compatible(before, each, pairing):
            message = f"named a different {before.kind} up to version {version}; choose a new name"
            yield Change("retired-name-reused", each.name, message)
    for before, after in pairing.survivors():
        if after.kind == before.kind and before.name in wanted:
            yield from _returns_inside(before, after, ledger[after.name])
            names = pairing.parts(before, after).every
            yield from _reused_ids(after, names, ledger[after.name])


def _is_compatible(before: Definition, after: Definition, pairing: Pairing) -> bool:
    held = (pairing.renames.get(name, name) for name in before.references)
    if not all(name in pairing.definitions for name in held):
        return False
    return overall(compare_definitions(before, after, pairing)) < Bump.MAJOR


def _record(
    ledger: defaultdict[str, _LastSeen],
    definitions: Sequence[Definition],
    version: Version,
) -> None:
    for definition in definitions:
        seen = ledger[definition.name]
        seen.whole = definition, version
        seen.fields |= {x.name: (x.type, version) for x in definition.fields}
        seen.ids |= {x.id: (x.name, version) for x in definition.fields if x.id}
        seen.members |= {x.name: (x.value, version) for x in definition.members}
        seen.numbers |= {x.value: (x.name, version) for x in definition.members}


def _follow(ledger: defaultdict[str, _LastSeen], renames: Renames) -> None:
    """What a type retired stays retired under its new name."""
    for old, new in renames.items():
        ledger[new], ledger[old] = replace(ledger[old], whole=None), _LastSeen(
            ledger[old].whole
        )
    for seen in ledger.values() if renames else ():
        seen.fields = {k: (renamed(x, renames), v) for k, (x, v) in seen.fields.items()}


def _returns_inside(
    before: Definition, after: Definition, seen: _LastSeen
) -> Iterator[Change]:
    def reuse(what: str, name: str, meaning: str, version: Version) -> Change:
        message = f"{meaning} up to version {version}; choose a new {what}"
        return Change(f"retired-{what}-reused", f"{after.name}.{name}", message)

    in_use = {name for x in before.parts for name in (x.name, *x.was)}
    for each in () if after.untagged else after.fields:
        for name in (x for x in (each.name, *each.was) if x not in in_use):
            type_, version = seen.fields.get(name, (each.type, Version(0, 0)))
            if not accepts_all_of(each.type, type_):
                meaning = f"{name} " * (name != each.name) + f"had the type {type_}"
                yield reuse("name", each.name, meaning, version)
    # A string says what it means, so it may come back.
    for member in after.members if after.base == before.base == "int" else ():
        if member.name in seen.members and member.name not in in_use:
            number, version = seen.members[member.name]
            if number != member.value:
                yield reuse("name", member.name, f"had the number {number}", version)
        if member.value in seen.numbers and member.value not in before.members_by_value:
            name, version = seen.numbers[member.value]
            if name not in (member.name, *member.was):
                meaning = f"{member.value} meant {name}"
                yield reuse("number", member.name, meaning, version)


def _reused_ids(
    after: Definition, successors: Renames, seen: _LastSeen
) -> Iterator[Change]:
    for each in after.fields:
        name, version = seen.ids.get(each.id or 0, (each.name, None))
        if successors.get(name, name) != each.name and name not in each.was:
            message = f"the id {each.id} meant {name} up to version {version}; choose a new id"
            yield Change("retired-id-reused", f"{after.name}.{each.name}", message)
