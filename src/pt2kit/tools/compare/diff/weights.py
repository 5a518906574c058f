"""Differences between what two archives store."""

from collections.abc import Iterator

from pt2kit.archive import Tensor
from pt2kit.tools.compare.diff.alignment import Side
from pt2kit.tools.compare.diff.changes import Change, compared
from pt2kit.tools.compare.diff.elements import distance, has_numbers
from pt2kit.tools.compare.normal.program import Program


def stored_text(program: Program, name: str) -> str:
    """Such as `float32[8, 4]`."""
    value = program.stored.get(name)
    if not isinstance(value, Tensor):
        return "not in the archive" if value is None else "a pickled object"
    text = f"{value.dtype}{list(value.shape)}"
    return text if value.has_data or not value.numel else f"{text} without data"


def content_change(
    old: Program, old_name: str, new: Program, new_name: str
) -> Change | None:
    if old.contents.get(old_name) == new.contents.get(new_name):
        return None
    texts = stored_text(old, old_name), stored_text(new, new_name)
    details = [] if texts[0] == texts[1] else [" -> ".join(texts)]
    largest = None
    match old.stored.get(old_name), new.stored.get(new_name):
        case Tensor() as ours, Tensor() as theirs if ours.shape == theirs.shape and all(
            map(has_numbers, (ours, theirs))
        ):
            largest, count = distance(ours, theirs)
            if count:
                shown = largest if isinstance(largest, int) else f"{largest:.3g}"
                among = f"{count:,} of {ours.numel:,} elements differ"
                details.append(f"largest difference {shown}, {among}")
            elif not details:
                details.append("equal values in other bits (a NaN, or a zero's sign)")
    return Change(
        "weights",
        "changed",
        new_name,
        *texts,
        details=tuple(details or ["other contents"]),
        largest_difference=largest,
    )


def spare_changes(old: Program, new: Program) -> Iterator[Change]:
    """Of the tensors that no input of the graph names."""
    ours, theirs = old.spare_contents(), new.spare_contents()
    common = set(ours.values()) & set(theirs.values())
    for name, text in (ours | theirs).items():
        if name in ours and name in theirs:
            if text not in common and (change := content_change(old, name, new, name)):
                yield change
        elif text not in common:
            before = stored_text(old, name) if name in ours else None
            after = stored_text(new, name) if name in theirs else None
            yield from compared("weights", name, before, after)


def sharing_changes(old: Side, new: Side) -> Iterator[Change]:
    ours = {
        frozenset((old.partners.get(i), view) for i, view in group.items()): group
        for group in old.program.sharing()
    }
    theirs = {frozenset(group.items()): group for group in new.program.sharing()}
    for key, group in ours.items():
        if key not in theirs:
            yield Change("weights", "removed", "shared memory", old=_names(old, group))
    for other, group in theirs.items():
        if other not in ours:
            yield Change("weights", "added", "shared memory", new=_names(new, group))


def _names(side: Side, group: dict[int, str]) -> str:
    return ", ".join(side.vertices[index].target for index in group)
