"""Dependency order without recursion, so that a long chain of types is no trouble."""

from collections import defaultdict
from collections.abc import Collection, Container, Hashable, Mapping
from typing import TypeVar

Key = TypeVar("Key", bound=Hashable)


def bottom_up(
    needs: Mapping[Key, Collection[Key]], one_is_enough: Container[Key] = ()
) -> list[Key]:
    """The keys, each after what it needs. Those that wait on a cycle are left out."""
    waiting, needed_by = {}, defaultdict(list)
    for key, needed in needs.items():
        waiting[key] = min(len(needed), 1) if key in one_is_enough else len(needed)
        for each in needed:
            needed_by[each].append(key)
    order = [key for key, count in waiting.items() if count == 0]
    for done in order:
        for key in needed_by[done]:
            waiting[key] -= 1
            if waiting[key] == 0:
                order.append(key)
    return order


def holders_of(keys: Collection[Key], needs: Mapping[Key, Collection[Key]]) -> set[Key]:
    """The keys, and those that need one of them at any depth."""
    needed_by = defaultdict(list)
    for key, needed in needs.items():
        for each in needed:
            needed_by[each].append(key)
    found, pending = set(keys), list(keys)
    while pending:
        fresh = set(needed_by[pending.pop()]) - found
        found |= fresh
        pending += fresh
    return found


def cycles(
    needs: Mapping[Key, Collection[Key]], settled: Container[Key]
) -> list[list[Key]]:
    """Cycles among the keys that `bottom_up` left out; no two share a key."""
    found = []
    seen: set[Key] = set()
    for key in needs:
        trail = []
        while key not in settled and key not in seen:
            seen.add(key)
            trail.append(key)
            key = next(each for each in needs[key] if each not in settled)
        if key in trail:
            found.append(trail[trail.index(key) :])
    return found
