"""Measured rows as lines for the terminal, and as the tables of docs/benchmarks.md."""

import dataclasses
import json
import os
import platform
import re
import sys
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

from benchmarks.chart import draw_chart
from benchmarks.harness import ROOT, Row

Results = Mapping[str, Sequence[Row]]

PAGE = ROOT / "docs" / "benchmarks.md"
CHART = ROOT / "docs" / "images" / "speed.svg"
LAST_RUNS = ROOT / "build" / "benchmarks"
_PEERS = (
    "torch",
    "msgspec",
    "pydantic",
    "cattrs",
    "datamodel-code-generator",
    "grpcio-tools",
)


def line(row: Row) -> str:
    verdict = "MISSED" if not row.met else "met" if _target(row) else ""
    return f"  {verdict:6} {_figure(row.value, row):>9} {_target(row):>10}  {row.subject}  [{_detail(row)}]"


def remember(suite: str, rows: Sequence[Row]) -> None:
    LAST_RUNS.mkdir(parents=True, exist_ok=True)
    text = json.dumps(list(map(dataclasses.asdict, rows)))
    (LAST_RUNS / f"{suite}.json").write_text(text, encoding="utf-8")


def last_run(suite: str) -> list[Row]:
    if not (path := LAST_RUNS / f"{suite}.json").is_file():
        sys.exit(f"nothing is published until the suite {suite} has run")
    return [Row(**row) for row in json.loads(path.read_bytes())]


def tally(results: Results) -> str:
    groups = (cases for rows in results.values() for cases in _by_subject(rows))
    met = [all(row.met for row in cases) for cases in groups if _target(cases[0])]
    return f"{sum(met)} of {len(met)} targets met."


def publish(results: Results) -> None:
    """Rewrite what stands between the page's markers, and draw the chart."""
    parts = {name: _table(rows) for name, rows in results.items()}
    headlines = [row for rows in results.values() for row in rows if row.headline]
    parts["headlines"] = _headline_table(headlines)
    parts["machine"] = f"{_machine()} {tally(results)}"
    text = PAGE.read_text(encoding="utf-8")
    for name, part in parts.items():
        before, start, rest = text.partition(f"<!-- {name} -->\n")
        if not start:
            raise RuntimeError(f"{PAGE} has no place for {name}")
        text = f"{before}{start}{part}\n{rest[rest.index('<!-- end -->'):]}"
    PAGE.write_text(text, encoding="utf-8")
    draw_chart([row for row in headlines if _is_charted(row)], CHART)
    print(f"Wrote {PAGE.relative_to(ROOT)} and {CHART.relative_to(ROOT)}.")


def _is_charted(row: Row) -> bool:
    return row.at_least is not None and "torch" in row.subject


def _headline_table(rows: Sequence[Row]) -> str:
    lines = ["| Job | Measured | Against |", "|---|--:|---|"]
    for row in sorted(rows, key=_is_charted):
        job, _, peer = row.headline.partition(" | ")
        relation = "as fast" if row.at_least else "the time"
        lines.append(f"| {job} | {_figure(row.value, row)} {relation} | {peer} |")
    return "\n".join(lines)


def _by_subject(rows: Sequence[Row]) -> list[list[Row]]:
    groups: dict[object, list[Row]] = {}
    for row in rows:
        groups.setdefault((row.subject, _target(row)), []).append(row)
    return list(groups.values())


def _table(rows: Sequence[Row]) -> str:
    """One line for each target: the range over its cases, and the times of the worst."""
    lines = ["| What | Measured | Target | From |", "|---|--:|--:|---|"]
    for cases in _by_subject(rows):
        cases.sort(key=lambda row: row.value)
        worst = cases[-1 if cases[0].at_most is not None else 0]
        ends = dict.fromkeys(_figure(x.value, x) for x in (cases[0], cases[-1]))
        target = _target(worst) + ("" if worst.met else " **missed**")
        lines.append(
            f"| {worst.subject} | {' to '.join(ends)} | {target} | {_detail(worst)} |"
        )
    return "\n".join(lines)


def _detail(row: Row) -> str:
    return f"{row.case}: {row.detail}" if row.case else row.detail


def _target(row: Row) -> str:
    bounds = (("≥", row.at_least), ("≤", row.at_most))
    return ", ".join(f"{sign} {x:.3g}{row.unit}" for sign, x in bounds if x is not None)


def _figure(value: float, row: Row) -> str:
    decimals = 2 if abs(value) < 10 else 1 if abs(value) < 100 else 0
    return f"{value:,.{decimals}f}{row.unit}"


def _machine() -> str:
    info = Path("/proc/cpuinfo")
    model = (
        re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    )
    peers = ", ".join(f"{name} {version(name)}" for name in _PEERS)
    return (
        f"Measured on {os.cpu_count()} cores of {model[1] if model else platform.machine()},"
        f" {platform.system()}, Python {platform.python_version()}, with {peers}."
    )
