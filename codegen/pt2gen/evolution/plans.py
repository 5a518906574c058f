"""What can be derived for the step between two neighbouring versions, and what cannot."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pt2gen.compat.diff import changes_between
from pt2gen.compat.languages import Concern
from pt2gen.compat.pairing import Pairing
from pt2gen.compat.rules import Change
from pt2gen.model import Definition, Named, Schema, Type


@dataclass(frozen=True)
class Plan:
    """Types go by their names in the new version. The tables say all the rest."""

    old: Schema
    new: Schema
    changes: Sequence[Change]
    types: Mapping[str, str]  # the new name of each renamed type
    parts: Mapping[str, Mapping[Any, Any]]  # renamed keys, or enum values that live on
    aliases: Mapping[str, tuple[Type, Type]]  # those that changed, before and after
    by_hand: Mapping[str, Sequence[Change]]

    @property
    def steppable(self) -> set[str]:
        """The types for which a hand-written function would be called."""
        old = (x.name for x in self.old.definitions if x.kind != "alias")
        kept = {self.types.get(name, name) for name in old} & self.new.by_name.keys()
        return kept | self.aliases.keys()


def plans_between(
    versions: Sequence[Schema], concerns: Sequence[Concern] = ()
) -> list[Plan]:
    return [_plan(old, new, concerns) for old, new in itertools.pairwise(versions)]


def _plan(old: Schema, new: Schema, concerns: Sequence[Concern]) -> Plan:
    pairing = Pairing(old, new)
    changes = changes_between(pairing, concerns)
    aliases = _changed_aliases(pairing)
    held = {name for each in new.definitions for name in each.references}
    by_hand = defaultdict[str, list[Change]](list)
    guessed = set()
    for change in (each for each in changes if each.needs_step):
        owner = change.path.partition(".")[0]
        if change.rule == "type-renamed":
            guessed.add(owner := pairing.renames[owner])
        # The types that hold an alias have its change as their own.
        was_alias = owner in aliases and aliases[owner][0] != Named(owner)
        is_alias = was_alias or _is_alias_in_both(owner, pairing)
        if not is_alias or (was_alias and owner not in held):
            by_hand[owner].append(change)
    parts = {
        after.name: found
        for before, after in pairing.survivors()
        if (found := _parts(before, after, pairing, after.name in guessed)) is not None
    }
    return Plan(old, new, changes, pairing.renames, parts, aliases, dict(by_hand))


def _is_alias_in_both(name: str, pairing: Pairing) -> bool:
    before = pairing.old.by_name.get(name)
    return pairing.new.by_name[name].kind == "alias" and bool(
        not before or before.target
    )


def _changed_aliases(pairing: Pairing) -> dict[str, tuple[Type, Type]]:
    """A program gives an alias as the type that it stands for, so one that now stands
    for an older type of the schema cannot be told from that type."""
    older = {
        Named(after.name) for before, after in pairing.survivors() if not before.target
    }
    found = {}
    for before, after in pairing.survivors():
        was, now = before.target or Named(before.name), after.target or Named(
            after.name
        )
        if pairing.renamed(was) != now and now not in older:
            found[after.name] = was, now
    return found


def _parts(
    before: Definition, after: Definition, pairing: Pairing, is_guess: bool
) -> dict[Any, Any] | None:
    """None if each name or value stays what it is."""
    is_alike = (before.kind, before.tag) == (after.kind, after.tag)
    if before == after or before.untagged or after.untagged or not is_alike:
        return None
    names = pairing.parts(before, after).certain
    if after.kind != "enum":
        return {old: new for old, new in names.items() if old != new} or None
    values = {
        before.members_by_name[old].value: after.members_by_name[new].value
        for old, new in names.items()
        if not is_guess
    }
    return None if values == {x.value: x.value for x in before.members} else values
