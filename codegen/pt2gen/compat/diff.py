"""Every change from one schema to another."""

from collections.abc import Iterable, Iterator

from pt2gen.compat.definitions import compare_definitions
from pt2gen.compat.renames import Renames, find_renames
from pt2gen.compat.retired import reuses
from pt2gen.compat.rules import Bump, Change
from pt2gen.model import Schema, Version


def diff(old: Schema, new: Schema, history: Iterable[Schema] = ()) -> list[Change]:
    """The gravest changes come first. The history, oldest first, shows what is retired."""
    earlier = [schema for schema in history if schema.version < old.version]
    changes = [*_changes(old, new), *(reuses([*earlier, old], new) if earlier else ())]
    return sorted(changes, key=lambda change: -change.bump)


def least_version(baseline: Version, bump: Bump) -> Version:
    if bump >= Bump.MAJOR:
        return Version(baseline.major + 1, 0)
    return Version(baseline.major, baseline.minor + (bump == Bump.MINOR))


def _changes(old: Schema, new: Schema) -> Iterator[Change]:
    renames = find_renames(old, new)
    used = _used_by_survivors(old, new, renames)
    for before in old.definitions:
        after = new.by_name.get(renames.get(before.name, before.name))
        if after is None and before.name in used:
            message = f"{before.kind} removed; {used[before.name]} held it"
            yield Change("used-type-removed", before.name, message)
        elif after is None:
            message = f"{before.kind} removed; no remaining type held it"
            yield Change("unused-type-removed", before.name, message)
        else:
            if after.name != before.name:
                yield Change(
                    "type-renamed",
                    before.name,
                    f"{before.kind} renamed to {after.name}",
                )
            yield from compare_definitions(before, after, renames)
    known = old.by_name.keys() | renames.values()
    for each in new.definitions:
        if each.name not in known:
            yield Change("type-added", each.name, f"{each.kind} added")
    if old.treespec_version != new.treespec_version:
        message = f"changed from {old.treespec_version} to {new.treespec_version}"
        yield Change("treespec-version-changed", "TREESPEC_VERSION", message)


def _used_by_survivors(old: Schema, new: Schema, renames: Renames) -> dict[str, str]:
    """For each type, one that is still there and referred to it."""
    survivors = (
        x for x in old.definitions if x.name in new.by_name or x.name in renames
    )
    return {name: each.name for each in survivors for name in each.references}
