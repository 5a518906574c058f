"""The results as Markdown: releases against releases, and the cause of each gap."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from proofs.releases.column import Outcome
from pt2kit.migrate import RELEASES, Release

FURTHER = "further"
_REFUSAL = re.compile(r"^.*?: ([^:]*, (?:first in|which no) .*)$", re.MULTILINE)


class Column(NamedTuple):
    converted: Mapping[Path, Outcome]
    alone: Mapping[Path, Outcome]


def row_of(archive: Path) -> str:
    return archive.parent.name.removeprefix("torch-")


def report(columns: Mapping[Release, Column]) -> str:
    return "\n".join([*_grid(columns), "", *_causes(columns)])


def _line(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def _grid(columns: Mapping[Release, Column]) -> Iterator[str]:
    archives = list(next(iter(columns.values())).converted)
    rows = {
        name: found
        for name in (*map(str, RELEASES), FURTHER)
        if (found := [path for path in archives if row_of(path) == name])
    }
    yield _line(["Saved by", "Archives", *columns])
    yield _line(["---", *["--:"] * (len(columns) + 1)])
    for name, paths in (rows | {"all": archives}).items():
        cells = (
            f"**{_ran(column.converted, paths)}** / {_ran(column.alone, paths)}"
            for column in columns.values()
        )
        yield _line([name, len(paths), *cells])


def _ran(outcomes: Mapping[Path, Outcome], paths: list[Path]) -> int:
    return sum(outcomes[path].verdict == "ran" for path in paths)


def cause_of(outcome: Outcome) -> str:
    if outcome.verdict == "refused":
        features = _REFUSAL.findall(outcome.detail.split("cannot convert to")[-1])
        return "Refused: " + "; ".join(features)
    return f"{outcome.verdict.upper()}: {' '.join(outcome.detail.split())[:160]}"


def _causes(columns: Mapping[Release, Column]) -> Iterator[str]:
    gaps: dict[tuple[str, str], tuple[set[str], set[str]]]
    gaps = defaultdict(lambda: (set(), set()))
    for target, column in columns.items():
        for path, outcome in column.converted.items():
            if outcome.verdict != "ran":
                sources, targets = gaps[path.stem, cause_of(outcome)]
                sources.add(row_of(path))
                targets.add(str(target))
    yield _line(["Case", "Saved by", "Converted to", "Cause"])
    yield _line(["---"] * 4)
    for (case, cause), (sources, targets) in sorted(gaps.items()):
        yield _line([f"`{case}`", _span(sources), _span(targets), cause])


def _span(names: set[str]) -> str:
    order = [*map(str, RELEASES), FURTHER]
    places = sorted(map(order.index, names))
    if len(places) > 2 and places[-1] - places[0] == len(places) - 1:
        return f"{order[places[0]]} to {order[places[-1]]}"
    return ", ".join(order[place] for place in places)
