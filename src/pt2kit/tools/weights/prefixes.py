"""Rules that turn a checkpoint's names into a program's, and a search for such rules."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice

from pt2kit.archive import Tensor

Rules = Mapping[str, str]
"""The start of a name in the checkpoint, and what the program has in its place."""

# These keep the search linear in the number of names.
_DEEPEST_PREFIX = 8
_MOST_NAMESAKES = 4
_MOST_CANDIDATES = 8
_MOST_RULES = 6
_NEEDS_NO_ESCAPES = re.compile(r"[\w./ -]{0,200}")


def rule_for(name: str, rules: Rules) -> str | None:
    """The longest prefix that has a rule."""
    return max(filter(name.startswith, rules), key=len, default=None)


def renamed(name: str, rules: Rules) -> str:
    old = rule_for(name, rules)
    return name if old is None else rules[old] + name[len(old) :]


def suggestion(
    given: Mapping[str, Tensor], wanted: Mapping[str, Tensor], in_use: Rules
) -> str | None:
    """Advice, if other rules than those in use would match more of the weights."""
    rules = _search(given, wanted)
    count = len(_matched(given, wanted, rules))
    if count <= len(_matched(given, wanted, in_use)):
        return None
    # Quoted, since zsh takes a word that starts with "=" for the name of a command.
    options = " ".join(f"--prefix '{old}={new}'" for old, new in rules.items())
    return (
        f"with {options or 'no --prefix'}, {count:,} of the checkpoint's "
        f"{len(given):,} names would match"
    )


def _search(given: Mapping[str, Tensor], wanted: Mapping[str, Tensor]) -> Rules:
    """Add the rule that matches most, for as long as one matches more."""
    rules: dict[str, str] = {}
    for _ in range(_MOST_RULES):
        matched = _matched(given, wanted, rules)
        votes = _votes(
            {k: x for k, x in given.items() if renamed(k, rules) not in matched},
            {k: x for k, x in wanted.items() if k not in matched},
        )
        trials = [
            {**rules, old: new} for (old, new), _ in votes.most_common(_MOST_CANDIDATES)
        ]
        counts = [len(_matched(given, wanted, trial)) for trial in trials]
        if max(counts, default=0) <= len(matched):
            break
        rules = trials[counts.index(max(counts))]
    return rules


def _matched(
    given: Mapping[str, Tensor], wanted: Mapping[str, Tensor], rules: Rules
) -> set[str]:
    """The program's names that get a tensor of their shape. None, if two collide."""
    names = {renamed(name, rules): tensor for name, tensor in given.items()}
    if len(names) < len(given):
        return set()
    return {k for k, x in names.items() if k in wanted and wanted[k].shape == x.shape}


def _votes(
    given: Mapping[str, Tensor], wanted: Mapping[str, Tensor]
) -> Counter[tuple[str, str]]:
    """Each name votes for the rules that lead to the names that end most like it."""
    by_ending: dict[tuple[str, tuple[int, ...]], list[str]] = {}
    for name, tensor in wanted.items():
        for start, ending in _splits(name):
            by_ending.setdefault((ending, tensor.shape), []).append(start)
    votes: Counter[tuple[str, str]] = Counter()
    for name, tensor in given.items():
        for old, ending in _splits(name):
            if starts := by_ending.get((ending, tensor.shape)):
                # A rule with one more part spares the names that match already.
                more = "".join(ending.partition(".")[:2])
                for new in starts[:_MOST_NAMESAKES]:
                    if _NEEDS_NO_ESCAPES.fullmatch(old + new + more):
                        votes.update([(old, new), (old + more, new + more)])
                break
    return votes


def _splits(name: str) -> Iterator[tuple[str, str]]:
    """The name cut at its start and after each dot."""
    yield "", name
    for dot in islice(re.finditer(r"\.", name), _DEEPEST_PREFIX):
        yield name[: dot.end()], name[dot.end() :]
