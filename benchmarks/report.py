"""Measured rows as lines for the terminal, and as the tables of docs/benchmarks.md."""

import os
import platform
import re
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

from benchmarks.chart import draw_chart
from benchmarks.harness import ROOT, Row

Results = Mapping[str, Sequence[Row]]

PAGE = ROOT / "docs" / "benchmarks.md"
CHART = ROOT / "docs" / "images" / "speed.svg"
_PEERS = ("torch", "msgspec", "pydantic", "cattrs")


def line(row: Row) -> str:
    verdict = "MISSED" if not row.met else "met" if _target(row) else ""
    return f"  {verdict:6} {_figure(row.value, row):>9} {_target(row):>10}  {row.subject}  [{row.detail}]"


def tally(results: Results) -> str:
    targets = [row for rows in results.values() for row in rows if _target(row)]
    return f"{sum(row.met for row in targets)} of {len(targets)} targets met."


def publish(results: Results) -> None:
    """Rewrite what stands between the page's markers, and draw the chart."""
    parts = {name: _table(rows) for name, rows in results.items()}
    parts["machine"] = f"{_machine()} {tally(results)}"
    text = PAGE.read_text(encoding="utf-8")
    for name, part in parts.items():
        before, start, rest = text.partition(f"<!-- {name} -->\n")
        if not start:
            raise RuntimeError(f"{PAGE} has no place for {name}")
        text = f"{before}{start}{part}\n{rest[rest.index('<!-- end -->'):]}"
    PAGE.write_text(text, encoding="utf-8")
    draw_chart(
        [row for rows in results.values() for row in rows if row.headline], CHART
    )
    print(f"Wrote {PAGE.relative_to(ROOT)} and {CHART.relative_to(ROOT)}.")


def _table(rows: Sequence[Row]) -> str:
    lines = ["| What | Measured | Target | From |", "|---|--:|--:|---|"]
    for row in rows:
        target = _target(row) + ("" if row.met else " **missed**")
        lines.append(
            f"| {row.subject} | {_figure(row.value, row)} | {target} | {row.detail} |"
        )
    return "\n".join(lines)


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
