"""The changes to a struct's fields and a union's variants."""

import json
from collections.abc import Iterator

from pt2gen.compat.defaults import respelled
from pt2gen.compat.pairing import Pairing
from pt2gen.compat.rules import Change, Effect, when
from pt2gen.compat.successors import Successors
from pt2gen.model import (
    Definition,
    Field,
    Fixed,
    Named,
    Type,
    Wrapped,
    is_optional,
)


def compare_fields(
    old: Definition, new: Definition, successors: Successors, pairing: Pairing
) -> Iterator[Change]:
    names = successors.every
    claimed = {name: x.name for x in new.fields for name in x.was}
    for field in old.fields:
        path = f"{new.name}.{field.name}"
        if field.name not in names:
            yield _removal(field, new, path, claimed.get(field.name))
            continue
        after = new.fields_by_name[names[field.name]]
        if after.name != field.name:
            yield _rename(field, after, new, path, field.name in successors.guessed)
        yield from compare_types(field.type, after.type, path, pairing)
        yield from _compare_defaults(field, after, path, pairing)
        yield from _compare_ids(field.id, after.id, path)
        if not new.untagged:
            yield from compare_earlier_names(
                (field.name, *field.was), (after.name, *after.was), path
            )
    kept = set(names.values())
    for field in (each for each in new.fields if each.name not in kept):
        yield _addition(field, old, new, pairing)
    if old.extra:
        yield from _taken_keys(old, new, kept, pairing)


def _removal(field: Field, owner: Definition, path: str, heir: str | None) -> Change:
    if owner.kind == "union":
        message = "variant removed; data that has it no longer reads"
        return Change("variant-removed", path, message)
    message = "field removed; data that has it no longer reads"
    if heir is not None:
        message = f"field merged into {heir}; data that has both no longer reads"
    # Under `extra`, new data may still have the key, with any value.
    spared = when(not field.is_required and not owner.extra, Effect.OLD_READERS)
    return Change("field-removed", path, message, spared, is_ambiguous=heir is not None)


def _rename(
    old: Field, new: Field, owner: Definition, path: str, is_guess: bool
) -> Change:
    part = "variant" if owner.kind == "union" else "field"
    message = f"{part} renamed to {new.name}"
    spared = when(
        (old.code_name or old.name) == (new.code_name or new.name), Effect.CODE
    )
    if owner.untagged:
        return Change("untagged-variant-renamed", path, message, spared)
    if not is_guess:
        return Change(f"{part}-rename-declared", path, message, spared)
    message += "; stored data has the old name"
    return Change(f"{part}-renamed", path, message, spared, is_guess=True)


def _addition(
    field: Field, old: Definition, new: Definition, pairing: Pairing
) -> Change:
    path = f"{new.name}.{field.name}"
    if new.kind == "union":
        return Change("variant-added", path, f"variant of type {field.type} added")
    is_kept = old.extra and pairing.covers(pairing.renamed(old.extra), field.type)
    spared = when(is_kept, Effect.OLD_READERS)
    if field.is_required:
        message = "field added without a default; stored data lacks it"
        return Change("required-field-added", path, message, spared)
    rest = f"with the default {field.default}" if field.default else "not required"
    message = f"field of type {field.type} added, {rest}"
    return Change("field-added", path, message, spared)


def _taken_keys(
    old: Definition, new: Definition, kept: set[str], pairing: Pairing
) -> Iterator[Change]:
    """Keys that were free for `extra`, and now belong to a field."""
    assert old.extra
    reserved = {name for x in old.fields for name in (x.name, *x.was)}
    for field in new.fields:
        is_harmless = (
            field.name not in kept
            and not field.was
            and pairing.covers(field.type, pairing.renamed(old.extra))
        )
        for key in () if is_harmless else (field.name, *field.was):
            if key not in reserved:
                message = (
                    f"stored data may have {key} as a further key, of type {old.extra}"
                )
                yield Change("extra-key-taken", f"{new.name}.{field.name}", message)


def compare_extra(
    old: Definition, new: Definition, pairing: Pairing
) -> Iterator[Change]:
    path = f"{new.name}.*"
    if old.extra and new.extra:
        yield from compare_types(old.extra, new.extra, path, pairing)
    elif new.extra:
        yield Change("extra-added", path, f"further keys of type {new.extra} allowed")
    elif old.extra:
        message = "`extra` removed; data with further keys no longer reads"
        yield Change("extra-removed", path, message)


def compare_earlier_names(
    old: tuple[str, ...], new: tuple[str, ...], path: str
) -> Iterator[Change]:
    """Each side is what data may say: the current name, then the earlier ones."""
    for name in old[1:]:
        if name not in new:
            message = f"`was` lost {name}; data that has that name no longer reads"
            yield Change("earlier-name-removed", path, message)
    for name in new[1:]:
        if name not in old:
            yield Change("earlier-name-added", path, f"{name} is now read as well")


def accepts_all_of(new: Type, old: Type) -> bool:
    """Whether the two differ at most by Optionals that `new` adds, at any depth."""
    if isinstance(new, Fixed) and isinstance(old, Fixed):
        is_as_long = len(new.items) == len(old.items)
        return is_as_long and all(map(accepts_all_of, new.items, old.items))
    if not isinstance(new, Wrapped):
        return new == old
    if isinstance(old, Wrapped) and old.wrapper == new.wrapper:
        return accepts_all_of(new.inner, old.inner)
    return is_optional(new) and accepts_all_of(new.inner, old)


def compare_types(
    old: Type, new: Type, path: str, pairing: Pairing
) -> Iterator[Change]:
    if (old := pairing.renamed(old)) == new:
        return
    if accepts_all_of(new, old):
        yield Change("made-optional", path, f"{old} became {new}")
    elif accepts_all_of(old, new):
        message = f"{old} became {new}; a stored null no longer reads"
        yield Change("made-required", path, message)
    else:
        spared = when(pairing.covers(old, new), Effect.OLD_READERS)
        may_widen = _may_widen(old, pairing) or _may_widen(new, pairing)
        if may_widen and pairing.covers(new, old):
            yield Change("type-widened", path, f"{old} became {new}", spared)
        else:
            message = f"type changed from {old} to {new}"
            yield Change("type-changed", path, message, spared)


def _may_widen(type_: Type, pairing: Pairing) -> bool:
    """Between other types, such as two structs or `bytes` and `str`, all is a change."""
    if isinstance(type_, Wrapped):
        return _may_widen(type_.inner, pairing)
    if isinstance(type_, Named):
        definition = pairing.definitions[type_.name]
        return definition.untagged or definition.base == "str"
    return isinstance(type_, Fixed) or type_.name in (
        "json",
        "base64",
        "integer",
        "number",
    )


def _compare_defaults(
    old: Field, new: Field, path: str, pairing: Pairing
) -> Iterator[Change]:
    before, after = old.default, new.default
    if old.is_required:
        if after:
            yield Change("default-added", path, f"default {after} added")
        elif new.may_be_absent:
            yield Change("absence-allowed", path, "no longer required")
    elif new.is_required:
        cause = f"default {before} removed" if before else "now required"
        message = f"{cause}; data that leaves the field out no longer reads"
        yield Change(
            "default-removed" if before else "absence-forbidden", path, message
        )
    elif _sorted_json(after) not in _spellings(old, pairing):
        rule, cause = (
            "default-changed",
            f"changed from {before} to {after or 'absence'}",
        )
        if not before:
            rule, cause = "absence-filled", f"{after} takes the place of absence"
        message = f"default {cause}; data that leaves the field out changes meaning"
        yield Change(rule, path, message)


def _spellings(old: Field, pairing: Pairing) -> Iterator[str | None]:
    yield _sorted_json(old.default)
    if old.default:
        value = respelled(json.loads(old.default), old.type, pairing)
        yield json.dumps(value, sort_keys=True)


def _sorted_json(text: str | None) -> str | None:
    return text and json.dumps(json.loads(text), sort_keys=True)


def _compare_ids(old: int | None, new: int | None, path: str) -> Iterator[Change]:
    if old and new and old != new:
        message = f"id changed from {old} to {new}; stored Thrift data has the old id"
        yield Change("id-changed", path, message)
    elif old and not new:
        yield Change("id-removed", path, f"id {old} removed")
    elif new and not old:
        yield Change("id-added", path, f"id {new} added")
