"""The changes inside one type."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from pt2gen.compat.renames import Renames, renamed
from pt2gen.compat.rules import Change
from pt2gen.model import Definition, Field, Member, Type, Wrapped, is_optional
from pt2gen.names import part_names


def compare_definitions(
    old: Definition, new: Definition, renames: Renames
) -> Iterator[Change]:
    if old.kind != new.kind:
        yield Change(
            "kind-changed", new.name, f"kind changed from {old.kind} to {new.kind}"
        )
        return
    yield from _compare_docs(old, new, new.name)
    if new.kind == "enum":
        yield from _compare_members(old, new)
    else:
        yield from _compare_fields(old, new, renames)
    before, after = part_names(old, old.name), part_names(new, new.name)
    for name, python in before.items():
        if after.get(name, python) != python:
            message = f"in Python it was {python}, and is now {after[name]}"
            yield Change("python-name-changed", f"{new.name}.{name}", message)


def accepts_all_of(new: Type, old: Type) -> bool:
    """Whether the two differ at most by Optionals that `new` adds, at any depth."""
    if not isinstance(new, Wrapped):
        return new == old
    if isinstance(old, Wrapped) and old.wrapper == new.wrapper:
        return accepts_all_of(new.inner, old.inner)
    return is_optional(new) and accepts_all_of(new.inner, old)


def _compare_fields(
    old: Definition, new: Definition, renames: Renames
) -> Iterator[Change]:
    part = "variant" if new.kind == "union" else "field"
    successors = _successors(old, new, renames)
    for field in old.fields:
        path = f"{new.name}.{field.name}"
        if field.name not in successors:
            yield Change(
                f"{part}-removed",
                path,
                f"{part} removed; data that has it no longer reads",
            )
            continue
        after = new.fields_by_name[successors[field.name]]
        if after.name != field.name:
            message = f"{part} renamed to {after.name}; stored data has the old name"
            yield Change(f"{part}-renamed", path, message)
        yield from _compare_types(renamed(field.type, renames), after.type, path)
        yield from _compare_defaults(field.default, after.default, path)
        yield from _compare_docs(field, after, path)
    kept = set(successors.values())
    for field in (each for each in new.fields if each.name not in kept):
        path = f"{new.name}.{field.name}"
        if part == "field" and field.default is None:
            message = "field added without a default; stored data lacks it"
            yield Change("required-field-added", path, message)
        else:
            default = f", with the default {field.default}" if field.default else ""
            yield Change(
                f"{part}-added", path, f"{part} of type {field.type} added{default}"
            )
    yield from _compare_order(new, old.fields, new.fields, successors)


def _successors(old: Definition, new: Definition, renames: Renames) -> dict[str, str]:
    """Each surviving field's new name.

    A new field of the same type and default is a rename if it stands in the same place,
    or if it is the only one that could be.
    """
    successors = {x.name: x.name for x in old.fields if x.name in new.fields_by_name}
    Alike = defaultdict[tuple[Type, str | None], dict[int, str]]
    gone, fresh = Alike(dict), Alike(dict)
    for place, field in enumerate(old.fields):
        if field.name not in successors:
            gone[renamed(field.type, renames), field.default][place] = field.name
    for place, field in enumerate(new.fields):
        if field.name not in successors:
            fresh[field.type, field.default][place] = field.name
    for key, before in gone.items():
        after = fresh[key]
        if len(before) == len(after) == 1:
            successors.update(zip(before.values(), after.values(), strict=True))
        successors.update(
            (before[place], after[place]) for place in before if place in after
        )
    return successors


def _compare_types(old: Type, new: Type, path: str) -> Iterator[Change]:
    if old == new:
        return
    if accepts_all_of(new, old):
        yield Change("made-optional", path, f"{old} became {new}")
    elif accepts_all_of(old, new):
        yield Change(
            "made-required", path, f"{old} became {new}; a stored null no longer reads"
        )
    else:
        yield Change("type-changed", path, f"type changed from {old} to {new}")


def _compare_defaults(old: str | None, new: str | None, path: str) -> Iterator[Change]:
    if old is None and new is not None:
        yield Change("default-added", path, f"default {new} added")
    elif old is not None and new is None:
        message = (
            f"default {old} removed; data that leaves the field out no longer reads"
        )
        yield Change("default-removed", path, message)
    elif old and new and _sorted_json(old) != _sorted_json(new):
        message = f"default changed from {old} to {new}; data that leaves the field out changes meaning"
        yield Change("default-changed", path, message)


def _sorted_json(text: str) -> str:
    return json.dumps(json.loads(text), sort_keys=True)


def _compare_members(old: Definition, new: Definition) -> Iterator[Change]:
    successors = {}
    for member in old.members:
        path, heir = f"{new.name}.{member.name}", new.members_by_value.get(member.value)
        if after := new.members_by_name.get(member.name):
            if after.value != member.value:
                message = f"renumbered from {member.value} to {after.value}; stored data has the old number"
                yield Change("member-renumbered", path, message)
        elif heir and heir.name not in old.members_by_name:
            after = heir
            yield Change("member-renamed", path, f"member renamed to {heir.name}")
        else:
            message = f"member removed; a stored {member.value} no longer reads as it"
            yield Change("member-removed", path, message)
            continue
        successors[member.name] = after.name
        yield from _compare_docs(member, after, path)
    kept = set(successors.values())
    for member in (each for each in new.members if each.name not in kept):
        yield Change(
            "member-added",
            f"{new.name}.{member.name}",
            f"member added as {member.value}",
        )
    yield from _compare_order(new, old.members, new.members, successors)


def _compare_order(
    owner: Definition,
    old: Iterable[Field | Member],
    new: Iterable[Field | Member],
    successors: Mapping[str, str],
) -> Iterator[Change]:
    before = [successors[each.name] for each in old if each.name in successors]
    kept = set(before)
    after = [each.name for each in new if each.name in kept]
    if moved := [
        (now, was) for now, was in zip(after, before, strict=True) if now != was
    ]:
        message = "order changed: {} now comes before {}".format(*moved[0])
        yield Change("fields-reordered", owner.name, message)


def _compare_docs(
    old: Definition | Field | Member, new: Definition | Field | Member, path: str
) -> Iterator[Change]:
    if old.doc != new.doc:
        yield Change("doc-changed", path, "doc changed")
