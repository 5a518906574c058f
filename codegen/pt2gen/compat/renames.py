"""Tell a renamed type from one removed and another added."""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator, Mapping

from pt2gen.model import Definition, Named, Schema, Type, leaves, replace_named

Renames = Mapping[str, str]
"""The new name of each renamed type, by its old name."""

Pair = tuple[Definition, Definition]
Part = tuple[str, str]  # a type's kind, and the name of a field or member

_MOST_CANDIDATES = 50  # for each name, which keeps the search linear


def renamed(type_: Type, renames: Renames) -> Type:
    return replace_named(
        type_, lambda named: Named(renames.get(named.name, named.name))
    )


def find_renames(old: Schema, new: Schema) -> Renames:
    """Pair types by `was`, then by their place in a field, equal shape, or likeness."""
    matcher = _Matcher(old, new)
    matcher.follow_fields(matcher.match_declared())
    matcher.follow_fields(
        (x, new.by_name[x.name]) for x in old.definitions if x.name in new.by_name
    )
    matcher.match_equal_shapes()
    matcher.match_similar()
    return matcher.renames


class _Matcher:
    def __init__(self, old: Schema, new: Schema) -> None:
        self.gone = {k: x for k, x in old.by_name.items() if k not in new.by_name}
        self.fresh = {k: x for k, x in new.by_name.items() if k not in old.by_name}
        self.unsettled = self.gone.keys() | self.fresh.keys()
        self.held = {k for x in self.gone.values() for k in x.references if k != x.name}
        self.renames: dict[str, str] = {}

    def settle(self, before: Definition, after: Definition) -> Pair:
        del self.gone[before.name], self.fresh[after.name]
        self.renames[before.name] = after.name
        return before, after

    def match_declared(self) -> list[Pair]:
        """Also takes each type that states its origin out of all guessing."""
        pairs = []
        for after in [x for x in self.fresh.values() if x.states_origin]:
            if name := next((x for x in after.was if x in self.gone), None):
                pairs.append(self.settle(self.gone[name], after))
            else:
                del self.fresh[after.name]
        return pairs

    def follow_fields(self, pairs: Iterable[Pair]) -> None:
        queue = deque(pairs)
        while queue and self.gone and self.fresh:
            for was, now in _replacements(*queue.popleft()):
                before, after = self.gone.get(was), self.fresh.get(now)
                if before and after and _parts(before) & _parts(after):
                    queue.append(self.settle(before, after))

    def match_equal_shapes(self) -> None:
        by_shape = defaultdict[Hashable, deque[Definition]](deque)
        for each in self.fresh.values():
            by_shape[_shape(each, self.unsettled)].append(each)

        def doubt(each: Definition) -> tuple[bool, bool]:
            return (
                len(by_shape[_shape(each, self.unsettled)]) > 1,
                each.name in self.held,
            )

        # Sure matches and holders first: their fields tell apart the types of equal shape.
        for before in sorted(self.gone.values(), key=doubt):
            candidates = by_shape[_shape(before, self.unsettled)]
            while candidates and before.name in self.gone:
                if (after := candidates.popleft()).name in self.fresh:
                    self.follow_fields([self.settle(before, after)])

    def match_similar(self) -> None:
        """No field leads to a top-level type, yet that is the one that people store."""
        by_part = defaultdict[Part, list[str]](list)
        for each in self.fresh.values():
            for part in _parts(each):
                by_part[part].append(each.name)
        for before in sorted(self.gone.values(), key=lambda x: x.name in self.held):
            parts = sorted(_parts(before)) if before.name in self.gone else []
            sharing = (
                name for part in parts for name in by_part[part][:_MOST_CANDIDATES]
            )
            for name, shared in Counter(
                x for x in sharing if x in self.fresh
            ).most_common(1):
                if 2 * shared >= max(len(parts), len(_parts(self.fresh[name]))):
                    self.follow_fields([self.settle(before, self.fresh[name])])


def _replacements(before: Definition, after: Definition) -> Iterator[tuple[str, str]]:
    for field in before.fields:
        if twin := after.fields_by_name.get(field.name):
            pairs = zip(leaves(field.type), leaves(twin.type), strict=False)
            yield from ((was.name, now.name) for was, now in pairs)


def _parts(definition: Definition) -> set[Part]:
    names = [each.name for each in definition.members or definition.fields]
    return {(definition.kind, name) for name in names or [str(definition.target)]}


def _shape(definition: Definition, unsettled: set[str]) -> Hashable:
    def blank(named: Named) -> Named:
        return Named("") if named.name in unsettled else named

    fields = (
        (x.name, replace_named(x.type, blank), x.default) for x in definition.fields
    )
    members = ((x.name, x.value) for x in definition.members)
    target = definition.target and replace_named(definition.target, blank)
    return definition.kind, frozenset(fields), frozenset(members), target
