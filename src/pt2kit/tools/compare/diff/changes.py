"""What `diff` returns."""

from typing import Literal

from pt2kit.records import dataclass

Section = Literal["programs", "signature", "ranges", "nodes", "weights"]
Kind = Literal["added", "removed", "changed"]

SECTIONS: tuple[Section, ...] = ("programs", "signature", "ranges", "nodes", "weights")
_SIGNS = {"added": "+", "removed": "-", "changed": "~"}


@dataclass(frozen=True)
class Change:
    """One thing that differs. `str()` gives its line.

    `name` is the thing's name in the new program, or in the old one if it was removed.
    `old` and `new` describe it on each side, and `details` says what changed. `place`
    leads to it through programs, subgraphs and delegates, and is empty at the top.
    `follows` marks a node whose type changed only because an operand's did.
    """

    section: Section
    kind: Kind
    name: str
    old: str | None = None
    new: str | None = None
    details: tuple[str, ...] = ()
    place: tuple[str, ...] = ()
    follows: bool = False
    largest_difference: int | float | None = None

    def __str__(self) -> str:
        text = "; ".join(self.details) or self.new or self.old
        name = " > ".join((*self.place, self.name))
        return (
            f"{_SIGNS[self.kind]} {name}: {text}"
            if text
            else f"{_SIGNS[self.kind]} {name}"
        )


@dataclass(frozen=True)
class Difference:
    """`notes` tell of what differs and changes no result, such as a weight's name."""

    changes: tuple[Change, ...]
    notes: tuple[str, ...] = ()

    @property
    def same(self) -> bool:
        return not self.changes

    def section(self, name: Section) -> list[Change]:
        return [change for change in self.changes if change.section == name]


def compared(
    section: Section, name: str, old: str | None, new: str | None
) -> list[Change]:
    """The change, if any, of a thing that one side may lack."""
    if old == new:
        return []
    if old is None or new is None:
        return [Change(section, "added" if old is None else "removed", name, old, new)]
    return [Change(section, "changed", name, old, new, (f"{old} -> {new}",))]
