"""The README's chart: how many times faster than torch each job is."""

from collections.abc import Sequence
from pathlib import Path

from benchmarks.harness import LARGEST, Row


def draw_chart(rows: Sequence[Row], path: Path) -> None:
    # Late, so that no measurement runs with it loaded.
    import matplotlib
    from matplotlib.figure import Figure

    rows = sorted(rows, key=lambda row: row.value)
    figure = Figure(figsize=(7.5, 0.32 * len(rows) + 0.9), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(
        [row.headline.partition(" | ")[0] for row in rows],
        [row.value for row in rows],
        color="#2f6fb0",
    )
    labels = [f"{row.value:.{0 if row.value >= 10 else 1}f}×" for row in rows]
    axes.bar_label(bars, labels, padding=3)
    axes.set_xscale("log")
    axes.set_xlim(1, rows[-1].value * 1.6)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.set_title(f"Speed against torch 2.13 on {LARGEST} (log scale)", loc="left")
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(axis="y", length=0)
    with matplotlib.rc_context({"svg.hashsalt": "speed"}):
        figure.savefig(path, metadata={"Date": None})
