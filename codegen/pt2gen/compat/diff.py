"""Every change from one schema to another."""

from collections.abc import Iterable, Iterator, Sequence

from pt2gen.compat.definitions import compare_definitions
from pt2gen.compat.languages import Concern
from pt2gen.compat.pairing import Pairing
from pt2gen.compat.retired import reuses
from pt2gen.compat.rules import Bump, Change
from pt2gen.compat.shadowing import shadowed_variants
from pt2gen.model import Schema, Version


def diff(
    old: Schema,
    new: Schema,
    history: Iterable[Schema] = (),
    concerns: Sequence[Concern] = (),
) -> list[Change]:
    """The gravest changes come first. The history, oldest first, shows what is retired."""
    pairing = Pairing(old, new)
    earlier = [schema for schema in history if schema.version < old.version]
    changes = [*changes_between(pairing, concerns), *reuses(earlier, pairing)]
    return sorted(changes, key=lambda change: -change.bump)


def least_version(baseline: Version, bump: Bump) -> Version:
    if bump >= Bump.MAJOR:
        return Version(baseline.major + 1, 0)
    return Version(baseline.major, baseline.minor + (bump == Bump.MINOR))


def changes_between(pairing: Pairing, concerns: Sequence[Concern] = ()) -> list[Change]:
    changes = list(_changed_types(pairing))
    changed = {_owner(x) for x in changes if x.bump > Bump.NONE}
    rewritten = {
        _owner(x) for x in changes if x.bump == Bump.MAJOR or "declared" in x.rule
    }
    return [
        *changes,
        *(change for concern in concerns for change in concern(pairing)),
        *shadowed_variants(pairing, changed, rewritten),
        *_changed_constants(pairing.old, pairing.new),
    ]


def _owner(change: Change) -> str:
    return change.path.partition(".")[0]


def _changed_types(pairing: Pairing) -> Iterator[Change]:
    is_any_removed = not all(map(pairing.successor, pairing.old.definitions))
    survivors = pairing.survivors() if is_any_removed else ()
    holders = {name: x.name for x, _ in survivors for name in x.references}
    for before in pairing.old.definitions:
        name, kind, after = before.name, before.kind, pairing.successor(before)
        if after is None and name in holders:
            message = f"{kind} removed; {holders[name]} held it"
            yield Change("used-type-removed", name, message)
        elif after is None:
            message = f"{kind} removed; no remaining type held it"
            yield Change("unused-type-removed", name, message)
        elif after != before or pairing.renames:
            if after.name != name:
                is_guess = name not in after.was and kind != "alias"
                message = f"{kind} renamed to {after.name}"
                yield Change("type-renamed", name, message, is_guess=is_guess)
            yield from compare_definitions(before, after, pairing)
    known = pairing.old.by_name.keys() | pairing.renames.values()
    for each in pairing.new.definitions:
        if each.name not in known:
            yield Change("type-added", each.name, f"{each.kind} added")


def _changed_constants(old: Schema, new: Schema) -> Iterator[Change]:
    before, after = dict(old.constants), dict(new.constants)
    for name in (x for x in before | after if before.get(x) != after.get(x)):
        message = f"changed from {before.get(name)!r} to {after.get(name)!r}"
        if name == "TREESPEC_VERSION":
            yield Change("treespec-version-changed", name, message)
        elif name not in before:
            yield Change("constant-added", name, f"constant added as {after[name]!r}")
        elif name not in after:
            yield Change("constant-removed", name, "constant removed")
        else:
            yield Change("constant-changed", name, message)
