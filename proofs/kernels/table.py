"""Gather what differed in the cases into the table that the package ships."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from proofs.kernels.comparison import Finding, compare
from pt2kit.migrate import Release
from pt2kit.migrate.kernels.differences import TABLE, modes


def _modes(arguments: dict[str, Any]) -> str:
    dtypes = {name: x[0] for name, x in arguments.items() if type(x) is tuple}
    return " ".join(sorted(modes(arguments, dtypes)))


def _rows(cases: Iterable[Any], answers: Iterable[Sequence[Any]]) -> Iterator[str]:
    found: dict[str, dict[tuple[Finding, str], set[str]]]
    found = defaultdict(lambda: defaultdict(set))
    for case, given in zip(cases, answers, strict=True):
        patterns = found[case["operator"]]
        for finding, pattern in compare(case, given):
            patterns[finding, _modes(case["arguments"])].add(pattern)
    for operator, patterns in sorted(found.items()):
        yield operator
        for (finding, mode), seen in sorted(patterns.items()):
            yield "\t".join([*map(str, finding), mode, " ".join(sorted(seen))])


def write_differences(
    releases: Sequence[Release], cases: Iterable[Any], answers: Iterable[Sequence[Any]]
) -> None:
    """`answers` has, for each case, that of each release."""
    lines = [" ".join(map(str, releases)), *_rows(cases, answers), ""]
    TABLE.write_text("\n".join(lines), encoding="utf-8")
