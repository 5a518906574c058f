"""The results as Markdown: a row for each target, and the cause of each gap."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from proofs.releases.column import Outcome
from pt2kit.migrate import RELEASES, Release

FAULTS, FURTHER = "faults", "further"
BROKEN = "wrong", "failed"
_REFUSAL = re.compile(r"^.*?: ([^:]*, (?:first in|which no) .*)$", re.MULTILINE)


class Column(NamedTuple):
    corpus: Mapping[Path, Outcome]
    alone: Mapping[Path, Outcome]  # what the releases saved, unconverted
    models: Mapping[Path, Outcome]

    def converted(self) -> Iterator[tuple[Path, Outcome]]:
        yield from self.corpus.items()
        yield from self.models.items()


def row_of(archive: Path) -> str:
    return archive.parent.name.removeprefix("torch-")


def report(columns: Mapping[Release, Column]) -> str:
    return "\n".join([*_grid(columns), "", *_causes(columns)])


def _line(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def _grid(columns: Mapping[Release, Column]) -> Iterator[str]:
    first = next(iter(columns.values()))
    corpus = (
        f"Of {len(first.corpus)} in the corpus, run",
        f"Of {len(first.alone)}, run unconverted",
    )
    models = (
        f"Of {len(first.models)} models, run",
        "Need a library",
        "Refused",
        "Warned",
    )
    yield _line(["Target", *corpus, *models, "Wrong or failed"])
    yield _line(["---", *["--:"] * 7])
    for release, column in columns.items():
        cells = [_count(outcomes, "ran") for outcomes in column]
        cells += [_count(column.models, each) for each in ("library", "refused")]
        cells.append(sum(outcome.is_warned for outcome in column.models.values()))
        cells.append(sum(o.verdict in BROKEN for _, o in column.converted()))
        yield _line([release, *cells])


def _count(outcomes: Mapping[Path, Outcome], verdict: str) -> int:
    return sum(outcome.verdict == verdict for outcome in outcomes.values())


def cause_of(outcome: Outcome) -> str:
    if outcome.verdict == "refused":
        features = _REFUSAL.findall(outcome.detail.split("cannot convert to")[-1])
        return "Refused: " + "; ".join(features)
    if outcome.verdict == "library":
        return f"Converts, and needs `{outcome.detail}`, which does not import there"
    return f"{outcome.verdict.upper()}: {' '.join(outcome.detail.split())[:160]}"


def _causes(columns: Mapping[Release, Column]) -> Iterator[str]:
    gaps: dict[tuple[str, str], tuple[set[str], set[str]]]
    gaps = defaultdict(lambda: (set(), set()))
    for target, column in columns.items():
        for path, outcome in column.converted():
            if outcome.verdict != "ran":
                sources, targets = gaps[path.stem, cause_of(outcome)]
                sources.add(row_of(path))
                targets.add(str(target))
    yield _line(["Case", "Saved by", "Converted to", "Cause"])
    yield _line(["---"] * 4)
    for (case, cause), (sources, targets) in sorted(gaps.items()):
        yield _line([f"`{case}`", _span(sources), _span(targets), cause])


def _span(names: set[str]) -> str:
    order = [*map(str, RELEASES), FAULTS, FURTHER]
    places = sorted(map(order.index, names))
    if len(places) > 2 and places[-1] - places[0] == len(places) - 1:
        return f"{order[places[0]]} to {order[places[-1]]}"
    return ", ".join(order[place] for place in places)
