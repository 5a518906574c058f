"""The changes inside one type."""

from collections.abc import Iterator, Mapping

from pt2gen.compat.fields import compare_extra, compare_fields, compare_types
from pt2gen.compat.members import compare_members
from pt2gen.compat.pairing import Pairing
from pt2gen.compat.rules import Change
from pt2gen.model import Definition, Described


def compare_definitions(
    old: Definition, new: Definition, pairing: Pairing
) -> Iterator[Change]:
    if old.kind != new.kind:
        message = f"kind changed from {old.kind} to {new.kind}"
        yield Change("kind-changed", new.name, message)
        return
    yield from _compare_notes(old, new, new.name)
    if old.target and new.target:
        yield from compare_types(old.target, new.target, new.name, pairing)
        return
    if (old.tag, old.untagged) != (new.tag, new.untagged):
        message = f"was written {_tagging(old)}, and is now written {_tagging(new)}"
        yield Change("tagging-changed", new.name, message)
    successors = pairing.parts(old, new)
    if new.kind == "enum":
        yield from compare_members(old, new, successors)
    else:
        yield from compare_fields(old, new, successors, pairing)
        yield from compare_extra(old, new, pairing)
    names, parts = successors.every, {x.name: x for x in new.parts}
    for part in (x for x in old.parts if x.name in names):
        path = f"{new.name}.{part.name}"
        yield from _compare_notes(part, parts[names[part.name]], path)
    yield from _compare_order(old, new, names)


def _tagging(union: Definition) -> str:
    if union.tag is not None:
        return f"with the tag {union.tag}"
    return "untagged" if union.untagged else "with the variant as its key"


def _compare_order(
    old: Definition, new: Definition, successors: Mapping[str, str]
) -> Iterator[Change]:
    before = [successors[each.name] for each in old.parts if each.name in successors]
    kept = set(before)
    after = [each.name for each in new.parts if each.name in kept]
    if moved := [
        (now, was) for now, was in zip(after, before, strict=True) if now != was
    ]:
        message = "order changed: {} now comes before {}".format(*moved[0])
        yield Change("fields-reordered", new.name, message)


def _compare_notes(old: Described, new: Described, path: str) -> Iterator[Change]:
    if old.doc != new.doc:
        yield Change("doc-changed", path, "doc changed")
    if old.deprecated != new.deprecated:
        message = new.deprecated and f"deprecated: {new.deprecated}"
        yield Change("deprecation-changed", path, message or "no longer deprecated")
