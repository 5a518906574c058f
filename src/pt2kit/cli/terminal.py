"""All that the commands print. Text from a file cannot steer the terminal through it."""

import json
import math
import sys
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from pt2kit.display import byte_size as byte_size
from pt2kit.display import columns
from pt2kit.display import counted as counted
from pt2kit.display import safe as safe

_STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33"}
_WIDEST_PADDING = 64  # so that one long cell does not push a whole column away


def show(line: object = "", *, colour: str | None = None, bold: bool = False) -> None:
    """Print one line of results."""
    print(_styled(safe(line), colour, "bold" if bold else None), flush=True)


def show_lines(lines: Iterable[str]) -> None:
    """Print many lines of results in one write."""
    print("".join(f"{safe(line)}\n" for line in lines), end="", flush=True)


def note(message: object) -> None:
    """Print to standard error. Later lines are indented, so none can pass for ours."""
    lines = map(safe, str(message).split("\n"))
    print("\n  ".join(lines), file=sys.stderr, flush=True)


def show_json(value: Any) -> None:
    """Print strict, ASCII-only JSON. A float that is not finite becomes a string."""
    print(json.dumps(_strict(value), indent=2, allow_nan=False), flush=True)


def _styled(text: str, *styles: str | None) -> str:
    codes = ";".join(_STYLES[style] for style in styles if style)
    return f"\x1b[{codes}m{text}\x1b[0m" if codes and sys.stdout.isatty() else text


def _strict(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return value


def show_table(
    title: str | None,
    rows: Sequence[Sequence[object]],
    right: Collection[int] = (),
    header: Sequence[str] | None = None,
) -> None:
    """Print aligned columns, nothing cut short. `right` lists those set flush right.

    With a title, a blank line comes first and the rows are indented. Without rows,
    nothing is printed.
    """
    if not rows:
        return
    cells = [[safe(cell) for cell in row] for row in rows]
    cells = [list(header), *cells] if header else cells
    widths = [
        max((w for w in map(columns, column) if w <= _WIDEST_PADDING), default=0)
        for column in zip(*cells, strict=True)
    ]
    indent = "  " if title else ""
    lines = [indent + _aligned(row, widths, right) for row in cells]
    if title:
        show()
        show(title, bold=True)
    if header:
        print(_styled(lines.pop(0), "dim"))
    show_lines(lines)


def _aligned(row: list[str], widths: list[int], right: Collection[int]) -> str:
    padded = []
    for column, (cell, width) in enumerate(zip(row, widths, strict=True)):
        padding = " " * (width - columns(cell))
        padded.append(padding + cell if column in right else cell + padding)
    return "  ".join(padded).rstrip()
