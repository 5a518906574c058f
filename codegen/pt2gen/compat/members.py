"""The changes to an enum's members."""

from collections.abc import Iterator

from pt2gen.compat.fields import compare_earlier_names
from pt2gen.compat.rules import Change, Effect, when
from pt2gen.compat.successors import Successors
from pt2gen.model import Definition, Member


def compare_members(
    old: Definition, new: Definition, successors: Successors
) -> Iterator[Change]:
    if old.base != new.base:
        message = f"base changed from {old.base} to {new.base}"
        yield Change("base-changed", new.name, message)
    names = successors.every
    for member in old.members:
        path = f"{new.name}.{member.name}"
        if member.name in names:
            after = new.members_by_name[names[member.name]]
            yield from _compare(member, after, path, member.name in successors.guessed)
        else:
            message = f"member removed; a stored {member.value} no longer reads as it"
            yield Change("member-removed", path, message)
    kept = set(names.values())
    for member in (each for each in new.members if each.name not in kept):
        message = f"member added as {member.value}"
        yield Change("member-added", f"{new.name}.{member.name}", message)


def _compare(old: Member, new: Member, path: str, is_guess: bool) -> Iterator[Change]:
    is_respelled = isinstance(new.value, str) and old.value in new.was
    message = f"member renamed to {new.name}"
    if new.name != old.name and old.name not in new.was:
        yield Change("member-renamed", path, message, is_guess=is_guess)
    if is_respelled or old.name in new.was:
        message = f"now written as {new.value}" if is_respelled else message
        spared = when(not is_respelled, Effect.OLD_READERS)
        yield Change("member-rename-declared", path, message, spared)
    if type(old.value) is not type(new.value):
        return
    if old.value != new.value and not is_respelled:
        noun = "string" if isinstance(old.value, str) else "number"
        message = f"renumbered from {old.value} to {new.value}; stored data has the old {noun}"
        yield Change("member-renumbered", path, message)
    if isinstance(old.value, str):
        gained = [x for x in new.was if x != old.name]
        kept = [old.name] * (old.name in new.was and old.name in old.was)
        after = str(new.value), *gained, *kept
        yield from compare_earlier_names((old.value, *old.was), after, path)
        return
    for name in (x for x in old.was if x not in (new.name, *new.was)):
        yield Change("member-alias-removed", path, f"the alias {name} removed")
    for name in (x for x in new.was if x not in (old.name, *old.was)):
        yield Change("earlier-name-added", path, f"the alias {name} added")
