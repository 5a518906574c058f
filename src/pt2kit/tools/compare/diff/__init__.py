"""How two programs differ."""

from collections.abc import Iterator

from pt2kit.archive.container.blobs import Progress
from pt2kit.messages import located
from pt2kit.tools.compare.diff.changes import SECTIONS, Change, Difference
from pt2kit.tools.compare.diff.programs import ProgramComparison, placed
from pt2kit.tools.compare.normal.comparable import (
    Comparable,
    ComparedSource,
    compared_source,
)
from pt2schema._collector import collector_paused

__all__ = ["SECTIONS", "Change", "Difference", "diff"]


def diff(
    old: Comparable,
    new: Comparable,
    *,
    name: str | None = None,
    graph_only: bool = False,
    progress: Progress | None = None,
) -> Difference:
    """Compare signatures, ranges, nodes and weights. Names and metadata do not count.

    Each side is an archive, anything that `pt2kit.open` takes, or a program by itself,
    which leaves the weights' values out as `graph_only` does. `name` picks one program
    of several. `progress` is called with the bytes of weights read and in all.
    """
    changes: list[Change] = []
    notes: list[str] = []
    with (
        compared_source(old) as ours,
        compared_source(new) as theirs,
        collector_paused(),
    ):
        with_weights = bool(not graph_only and ours.archive and theirs.archive)
        if not graph_only and bool(ours.archive) != bool(theirs.archive):
            notes.append("one side is a bare program, so no weights were compared")
        olds, news = ours.names(name), theirs.names(name)
        several = len(olds) > 1 or len(news) > 1
        pairs = [(olds[0], news[0])]
        if several:
            pairs = [(n, n) for n in olds if n in news]
            changes += (Change("programs", "removed", n) for n in olds if n not in news)
            changes += (Change("programs", "added", n) for n in news if n not in olds)
        for before, after in pairs:
            programs = (
                ours.program(before, 2, with_weights, progress),
                theirs.program(after, 2, with_weights, progress),
            )
            with located(f"{ours.label} or {theirs.label}"):
                found = ProgramComparison(*programs, notes).changes()
            changes += placed(after, found) if several else found
        notes += _extra_file_notes(ours, theirs)
    changes.sort(key=lambda change: SECTIONS.index(change.section))
    return Difference(tuple(changes), tuple(dict.fromkeys(notes)))


def _extra_file_notes(ours: ComparedSource, theirs: ComparedSource) -> Iterator[str]:
    if ours.archive and theirs.archive:
        old, new = ours.archive.extra_files, theirs.archive.extra_files
        for name in sorted({*old, *new}):
            if name not in old or name not in new:
                yield f"extra file {name} was {'added' if name in new else 'removed'}"
            elif old[name] != new[name]:
                yield f"extra file {name} differs"
