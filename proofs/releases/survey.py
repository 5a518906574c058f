"""Merge each release's operators into the table that the package ships."""

import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pt2kit.ir.operator_schemas import TABLE
from pt2kit.migrate import Release

UNDECLARED = "(...) -> ..."


def write_operators(surveys: Mapping[Release, Any]) -> None:
    targets = {target for survey in surveys.values() for target in survey}
    rows = [row for target in sorted(targets) for row in _rows(target, surveys)]
    header = " ".join(map(str, surveys))
    Path(TABLE).write_text("\n".join([header, *rows, ""]), encoding="utf-8")


def _rows(target: str, surveys: Mapping[Release, Any]) -> Iterator[str]:
    """One for each run of releases that agree. torch's tags only grow, so they merge."""
    found = {r: survey[target] for r, survey in surveys.items() if target in survey}
    tags = {tag for _, given in found.values() for tag in given if "=" not in tag}

    def entry(release: Release) -> tuple[str, str] | None:
        if release not in found:
            return None
        schema, given = found[release]
        own = sorted(tags) + [tag for tag in given if "=" in tag]
        return " ".join(own), schema or UNDECLARED

    for shared, run in itertools.groupby(surveys, entry):
        releases = list(map(str, run))
        if shared:
            name = target.removeprefix("torch.ops.")
            yield "\t".join([name, releases[0], releases[-1], *shared])
