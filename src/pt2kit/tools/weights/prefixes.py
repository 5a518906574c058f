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
    rules, rivals = _search(given, wanted)
    count = len(_matched(given, wanted, rules))
    if count <= len(_matched(given, wanted, in_use)):
        return None
    doubt = f"; but {_options(rivals)} would fill the same weights from other tensors"
    return (
        f"with {_options(rules) or 'no --prefix'}, {count:,} of the checkpoint's "
        f"{len(given):,} names would match{doubt if rivals else ''}"
    )


def _options(rules: Rules) -> str:
    # Quoted, since zsh takes a word that starts with "=" for the name of a command.
    return " ".join(f"--prefix '{old}={new}'" for old, new in rules.items())


def _search(
    given: Mapping[str, Tensor], wanted: Mapping[str, Tensor]
) -> tuple[Rules, Rules]:
    """Add the rule that matches most, for as long as one matches more.

    Beside the rules, it gives those that would do as well with other tensors.
    """
    rules: dict[str, str] = {}
    rivals: dict[str, str] = {}
    for _ in range(_MOST_RULES):
        matched = _matched(given, wanted, rules)
        votes = _votes(
            {k: x for k, x in given.items() if renamed(k, rules) not in matched},
            {k: x for k, x in wanted.items() if k not in matched},
        )
        trials = {
            (old, new): _matched(given, wanted, {**rules, old: new})
            for (old, new), _ in votes.most_common(_MOST_CANDIDATES)
        }
        best = max(trials, key=lambda rule: len(trials[rule]), default=None)
        if best is None or len(found := trials[best]) <= len(matched):
            break
        rules.update([best])
        alike = (rule for rule, x in trials.items() if x.keys() == found.keys())
        rivals.update(islice((rule for rule in alike if trials[rule] != found), 1))
    return rules, rivals


def _matched(
    given: Mapping[str, Tensor], wanted: Mapping[str, Tensor], rules: Rules
) -> dict[str, str]:
    """The program's names that get a tensor of their shape, and the names that it has.

    There are none if two collide.
    """
    names = {renamed(name, rules): name for name in given}
    if len(names) < len(given):
        return {}
    return {
        new: old
        for new, old in names.items()
        if new in wanted and wanted[new].shape == given[old].shape
    }


def _votes(
    given: Mapping[str, Tensor], wanted: Mapping[str, Tensor]
) -> Counter[tuple[str, str]]:
    """Two names vote for the rule between them, if each ends most like the other.

    So the weights of one layer are not offered those of another of its shape.
    """
    by_ending: dict[tuple[str, tuple[int, ...]], list[str]] = {}
    for name, tensor in wanted.items():
        for start, ending in _splits(name):
            by_ending.setdefault((ending, tensor.shape), []).append(start)
    pairs: list[tuple[str, str, str]] = []
    longest: dict[str, int] = {}
    for name, tensor in given.items():
        for old, ending in _splits(name):
            if starts := by_ending.get((ending, tensor.shape)):
                for new in starts[:_MOST_NAMESAKES]:
                    pairs.append((old, new, ending))
                    longest[new + ending] = max(
                        len(ending), longest.get(new + ending, 0)
                    )
                break
    votes: Counter[tuple[str, str]] = Counter()
    for old, new, ending in pairs:
        # A rule with one more part spares the names that match already.
        more = "".join(ending.partition(".")[:2])
        is_closest = len(ending) == longest[new + ending]
        if is_closest and _NEEDS_NO_ESCAPES.fullmatch(old + new + more):
            votes.update([(old, new), (old + more, new + more)])
    return votes


def _splits(name: str) -> Iterator[tuple[str, str]]:
    """The name cut at its start and after each dot."""
    yield "", name
    for dot in islice(re.finditer(r"\.", name), _DEEPEST_PREFIX):
        yield name[: dot.end()], name[dot.end() :]
