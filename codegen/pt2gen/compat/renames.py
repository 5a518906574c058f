"""Tell a renamed type from one removed and another added."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator, Mapping

from pt2gen.model import Definition, Named, Schema, Type, leaf, replace_named

Renames = Mapping[str, str]
"""The new name of each renamed type, by its old name."""


def renamed(type_: Type, renames: Renames) -> Type:
    return replace_named(
        type_, lambda named: Named(renames.get(named.name, named.name))
    )


def find_renames(old: Schema, new: Schema) -> Renames:
    """A type that took another's place in a field is its rename; so is one of equal shape."""
    gone = {name: x for name, x in old.by_name.items() if name not in new.by_name}
    fresh = {name: x for name, x in new.by_name.items() if name not in old.by_name}
    unsettled = gone.keys() | fresh.keys()
    renames: dict[str, str] = {}

    def settle(before: Definition, after: Definition) -> None:
        del gone[before.name], fresh[after.name]
        renames[before.name] = after.name

    def follow_fields(*pairs: tuple[Definition, Definition]) -> None:
        queue = deque(pairs)
        while queue:
            for was, now in _replacements(*queue.popleft()):
                if was in gone and now in fresh and _related(gone[was], fresh[now]):
                    queue.append((gone[was], fresh[now]))
                    settle(*queue[-1])

    follow_fields(
        *((x, new.by_name[x.name]) for x in old.definitions if x.name not in gone)
    )
    by_shape = defaultdict[Hashable, deque[Definition]](deque)
    for each in fresh.values():
        by_shape[_shape(each, unsettled)].append(each)
    held = {name for x in gone.values() for name in x.references if name != x.name}

    def doubt(each: Definition) -> tuple[bool, bool]:
        return len(by_shape[_shape(each, unsettled)]) > 1, each.name in held

    # Sure matches and holders first: their fields tell apart the types of equal shape.
    for before in sorted(gone.values(), key=doubt):
        candidates = by_shape[_shape(before, unsettled)]
        while candidates and before.name in gone:
            if (after := candidates.popleft()).name in fresh:
                settle(before, after)
                follow_fields((before, after))
    return renames


def _replacements(before: Definition, after: Definition) -> Iterator[tuple[str, str]]:
    for field in before.fields:
        if twin := after.fields_by_name.get(field.name):
            yield leaf(field.type).name, leaf(twin.type).name


def _related(before: Definition, after: Definition) -> bool:
    if before.kind != after.kind:
        return False
    if before.kind == "enum":
        return not before.members_by_number.keys().isdisjoint(after.members_by_number)
    return not before.fields or not before.fields_by_name.keys().isdisjoint(
        after.fields_by_name
    )


def _shape(definition: Definition, unsettled: set[str]) -> Hashable:
    def blank(named: Named) -> Named:
        return Named("") if named.name in unsettled else named

    fields = (
        (x.name, replace_named(x.type, blank), x.default) for x in definition.fields
    )
    members = ((x.name, x.number) for x in definition.members)
    return definition.kind, frozenset(fields), frozenset(members)
