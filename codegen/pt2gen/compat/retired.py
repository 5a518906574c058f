"""Names and numbers that a history has given up, and their return with another meaning."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from pt2gen.compat.definitions import accepts_all_of, compare_definitions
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


def reuses(past: Sequence[Schema], new: Schema) -> Iterator[Change]:
    """`past` is oldest first, and ends with the schema that `new` is compared to."""
    ledger = defaultdict[str, _LastSeen](_LastSeen)
    renames: Renames = {}
    for schema, following in itertools.pairwise([*past, new]):
        _record(ledger, schema)
        renames = find_renames(schema, following)
        returning = [
            (each, whole)
            for each in following.definitions
            if each.name not in schema.by_name and (whole := ledger[each.name].whole)
        ]
        _follow(ledger, renames)
    for each, (before, version) in returning:
        if overall(compare_definitions(before, each, renames)) >= Bump.MAJOR:
            message = f"named a different {before.kind} up to version {version}; choose a new name"
            yield Change("retired-name-reused", each.name, message)
    for before in past[-1].definitions:
        after = new.by_name.get(renames.get(before.name, before.name))
        if after and after.kind == before.kind:
            yield from _returns_inside(before, after, ledger[after.name])


def _record(ledger: defaultdict[str, _LastSeen], schema: Schema) -> None:
    version = schema.version
    for definition in schema.definitions:
        seen = ledger[definition.name]
        seen.whole = definition, version
        seen.fields |= {x.name: (x.type, version) for x in definition.fields}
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

    for each in after.fields:
        if each.name in seen.fields and each.name not in before.fields_by_name:
            type_, version = seen.fields[each.name]
            if not accepts_all_of(each.type, type_):
                yield reuse("name", each.name, f"had the type {type_}", version)
    for member in after.members:
        if member.name in seen.members and member.name not in before.members_by_name:
            number, version = seen.members[member.name]
            if number != member.value:
                yield reuse("name", member.name, f"had the number {number}", version)
        if member.value in seen.numbers and member.value not in before.members_by_value:
            name, version = seen.numbers[member.value]
            if name != member.name:
                yield reuse(
                    "number", member.name, f"{member.value} meant {name}", version
                )
