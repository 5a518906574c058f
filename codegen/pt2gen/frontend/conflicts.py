"""Git's merge conflicts in a schema, and those that need no person."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

CHECKSUM_LINE = re.compile(r"[ \t]*#[ \t]*checksum[ \t]*<<(.*?)>>")
_MARKER = re.compile(r"(<{7,}|\|{7,}|={7,}|>{7,})(?: |$)")
_VERSION_LINE = re.compile(r"SCHEMA_VERSION: *\[ *\d{1,9} *, *\d{1,9} *\] *")
_VERSION_ITEM = re.compile(r" *- +\d{1,9} *")


@dataclass(frozen=True)
class Conflict:
    """Line numbers count from 1."""

    lines: range  # with its markers
    kept: Sequence[int] | None  # the lines that resolve it; None if it needs a person

    @property
    def dropped(self) -> list[int]:
        return (
            [] if self.kept is None else [x for x in self.lines if x not in self.kept]
        )


def find_conflicts(lines: Sequence[str]) -> Iterator[Conflict]:
    start = 0
    sides: list[list[int]] = []
    for number, line in enumerate(lines, 1):
        marker = line[0] if _MARKER.match(line) else ""
        if marker == "<":
            start, sides = number, [[]]
        elif start and marker == ">":
            yield Conflict(range(start, number + 1), _resolution(lines, start, sides))
            start = 0
        elif start and marker:
            sides.append([])
        elif start:
            sides[-1].append(number)


def _resolution(
    lines: Sequence[str], start: int, sides: list[list[int]]
) -> list[int] | None:
    """Any checksum, since stamping rewrites it; the higher version, which gate 3 checks."""
    numbers = [number for side in sides for number in side]
    if all(CHECKSUM_LINE.match(lines[x - 1]) for x in numbers):
        return numbers[:1]
    above = reversed(lines[max(start - 3, 0) : start - 1])
    key = next((x for x in above if not _VERSION_ITEM.fullmatch(x)), "")
    form = _VERSION_ITEM if key.rstrip() == "SCHEMA_VERSION:" else _VERSION_LINE
    if not all(form.fullmatch(lines[x - 1]) for x in numbers):
        return None
    return max(
        sides,
        key=lambda side: [
            int(digits) for x in side for digits in re.findall(r"\d+", lines[x - 1])
        ],
    )
