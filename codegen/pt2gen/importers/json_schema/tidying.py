"""From one definition for each subschema to the few that a person would write."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import replace

from pt2gen.frontend.consistency import unreachable_variants
from pt2gen.frontend.recursion import endless_cycles, is_within_limits
from pt2gen.importers.writer import NOWHERE
from pt2gen.model import Definition, Field, Named, Primitive, Type, replace_named
from pt2gen.ordering import bottom_up, cycles

Definitions = dict[str, Definition]


def tidy(
    definitions: Definitions,
    roots: Collection[str],
    rank: Callable[[str], int],
    on_endless: Callable[[str], None],
) -> Definitions:
    """Only the roots stay aliases. Of equal types, the one of lowest rank stays."""
    while True:
        definitions = _reachable(_without_aliases(definitions), roots)
        definitions = _reachable(_without_twins(definitions, rank), roots)
        changed = _without_unread_variants(definitions)
        for cycle in endless_cycles(definitions):
            name = next(x for x in cycle if isinstance(x, str))
            changed[name] = Definition(name, "alias", NOWHERE, target=Primitive("json"))
            on_endless(name)
        if not changed:
            return definitions
        definitions |= changed


def _substituted(definition: Definition, types: Mapping[str, Type]) -> Definition:
    if not any(x in types for x in definition.references):
        return definition
    return definition.with_types(
        lambda x: replace_named(x, lambda y: types.get(y.name, y))
    )


def _without_aliases(definitions: Definitions) -> Definitions:
    """An alias that holds itself, or is too large to write out, becomes a union of one."""
    definitions = dict(definitions)

    def box(name: str, type_: Type) -> None:
        fields = (Field("0", type_, NOWHERE),)
        definitions[name] = Definition(name, "union", NOWHERE, fields, untagged=True)

    while True:
        aliases = {name: x.target for name, x in definitions.items() if x.target}
        needs = {
            x: [y for y in definitions[x].references if y in aliases] for x in aliases
        }
        order = bottom_up(needs)
        if len(order) == len(needs):
            break
        for first, *_ in cycles(needs, set(order)):
            box(first, aliases[first])
    written: dict[str, Type] = {}
    for name in order:
        type_ = replace_named(aliases[name], lambda x: written.get(x.name, x))
        if is_within_limits(type_, room=8):
            written[name] = type_
        else:
            box(name, type_)
    return {name: _substituted(each, written) for name, each in definitions.items()}


def _reachable(definitions: Definitions, roots: Collection[str]) -> Definitions:
    """Each type stands after the first that holds it."""
    found: Definitions = {}
    pending = list(roots)[::-1]
    while pending:
        if (name := pending.pop()) not in found:
            found[name] = definitions[name]
            pending += definitions[name].references[::-1]
    return found


def _shape(definition: Definition, group_of: Mapping[str, int]) -> Hashable:
    def shown(type_: Type | None) -> Type | None:
        return type_ and replace_named(type_, lambda x: Named(str(group_of[x.name])))

    return (
        definition.name if definition.target else definition.kind,
        definition.tag,
        definition.untagged,
        shown(definition.extra),
        frozenset(definition.members_by_value),
        frozenset((x.name, shown(x.type), x.may_be_absent) for x in definition.fields),
    )


def _without_twins(definitions: Definitions, rank: Callable[[str], int]) -> Definitions:
    """All start as one group, which splits until no shape differs: recursive twins merge too."""
    holders = defaultdict(list)
    for name, each in definitions.items():
        for held in each.references:
            holders[held].append(name)
    group_of, sizes = dict.fromkeys(definitions, 0), Counter({0: len(definitions)})
    unsure = set(definitions)
    while unsure:
        splits: dict[int, dict[Hashable, list[str]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for name in unsure:
            splits[group_of[name]][_shape(definitions[name], group_of)].append(name)
        unsure = set()
        for group, shapes in splits.items():
            parts = sorted(shapes.values(), key=len)
            if sum(map(len, parts)) == sizes[group]:
                parts.pop()
            for part in parts:
                group_of |= dict.fromkeys(part, len(sizes))
                sizes[len(sizes)] = len(part)
                sizes[group] -= len(part)
                unsure.update(x for name in part for x in holders[name])
    kept: dict[int, str] = {}
    for name in sorted(definitions, key=rank):
        kept.setdefault(group_of[name], name)
    twins = {x: Named(kept[group]) for x, group in group_of.items() if kept[group] != x}
    return {name: _substituted(each, twins) for name, each in definitions.items()}


def _without_unread_variants(definitions: Definitions) -> Definitions:
    """The unions that change."""
    changed: Definitions = {}
    for union, variant in unreachable_variants(definitions):
        fields = changed.get(union.name, union).fields
        changed[union.name] = replace(
            union, fields=tuple(x for x in fields if x is not variant)
        )
    return {
        name: (
            x
            if len(x.fields) > 1
            else Definition(name, "alias", NOWHERE, target=x.types[0])
        )
        for name, x in changed.items()
    }
