"""What became of each field, variant and member of a type."""

from collections import defaultdict
from dataclasses import dataclass

from pt2gen.compat.renames import Renames, renamed
from pt2gen.model import Definition, Field, Member, Type


@dataclass(frozen=True)
class Successors:
    """The new name of each part that is still there, by its old name."""

    certain: dict[str, str]  # the same name, or one that `was` declares
    guessed: dict[str, str]

    @property
    def every(self) -> dict[str, str]:
        return self.certain | self.guessed


def find_successors(old: Definition, new: Definition, renames: Renames) -> Successors:
    before, after = old.parts, new.parts
    names = {x.name for x in after}
    certain = {x.name: x.name for x in before if x.name in names}
    claims = {name: x.name for x in after if x.name not in certain for name in x.was}
    taken = set(certain)
    for part in (x for x in before if x.name not in certain):
        claim = next((claims[x] for x in _names_of(part) if x in claims), None)
        if claim is not None and claim not in taken:
            certain[part.name] = claim
            taken.add(claim)
    fresh = {x.name for x in after if x.name not in taken and not x.states_origin}
    if new.kind != "enum":
        return Successors(certain, _alike_fields(old, new, renames, certain, fresh))
    same_value = {
        x.name: heir.name
        for x in old.members
        if (heir := new.members_by_value.get(x.value))
        if x.name not in certain and heir.name not in taken and not heir.is_new
        if heir.name in fresh or new.base == "str"
    }
    # A string says what it means, and a number does not.
    if new.base == "str":
        return Successors(certain | same_value, {})
    return Successors(certain, same_value)


def _names_of(part: Field | Member) -> list[str]:
    value = part.value if isinstance(part, Member) else None
    return [part.name, *([value] if isinstance(value, str) else [])]


def _alike_fields(
    old: Definition,
    new: Definition,
    renames: Renames,
    settled: dict[str, str],
    candidates: set[str],
) -> dict[str, str]:
    """A new field of the same type and default is a rename if it stands in the same
    place, or if it is the only one that could be."""
    Alike = defaultdict[tuple[Type, str | None], dict[int, str]]
    gone, fresh = Alike(dict), Alike(dict)
    for place, field in enumerate(old.fields):
        if field.name not in settled:
            gone[renamed(field.type, renames), field.default][place] = field.name
    for place, field in enumerate(new.fields):
        if field.name in candidates:
            fresh[field.type, field.default][place] = field.name
    guessed: dict[str, str] = {}
    for key, before in gone.items():
        after = fresh[key]
        if len(before) == len(after) == 1:
            guessed.update(zip(before.values(), after.values(), strict=True))
        guessed.update((before[x], after[x]) for x in before if x in after)
    return guessed
