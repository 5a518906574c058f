"""Stored values of an untagged union that an earlier variant now takes.

Any change can do that, even a new field deep inside a variant. A no is certain here,
and a yes may be needless.
"""

from collections.abc import Collection, Iterator
from itertools import product

from pt2gen.acceptance import (
    Definitions,
    ObjectForm,
    alternatives,
    enum_values,
    fits,
    object_forms,
)
from pt2gen.compat.pairing import Pairing
from pt2gen.compat.rules import Change
from pt2gen.model import Fixed, Named, Primitive, Type, Wrapped, leaves
from pt2gen.ordering import holders_of

_ANY = Primitive("json")
# A value of each class that the primitives tell apart, and that no enum is likely to have.
_WITNESSES: tuple[object, ...] = (True, 10**40, 1.0, 0.5, "NaN", "+/+/", "?\0", [])
_DEEPEST = 50

Plain = Type | None  # with no alias, Optional or untagged union at its top


def shadowed_variants(
    pairing: Pairing, changed: Collection[str], rewritten: Collection[str]
) -> Iterator[Change]:
    """Of the types that have `changed`, a migration changes the values of `rewritten`."""
    unions = [x for x in pairing.survivors() if x[0].untagged and x[1].untagged]
    if not unions or not changed:
        return
    old, new = pairing.old.by_name, pairing.new.by_name
    references = {name: each.references for name, each in new.items()}
    affected, moving = (holders_of(x, references) for x in (changed, rewritten))
    stored, migrated = _Overlap(new, old), _Overlap(new, new)
    for before, after in (x for x in unions if x[1].name in affected):
        names = pairing.parts(before, after).every
        places = {variant.name: place for place, variant in enumerate(after.fields)}
        earlier: dict[str, Type] = {}
        for variant in (x for x in before.fields if x.name in names):
            place = places[names[variant.name]]
            now = after.fields[place].type
            moves = _mentions(now, moving)
            for rival in after.fields[:place]:
                known = earlier.get(rival.name)
                is_same = known and pairing.renamed(known) == rival.type
                may_gain = not is_same or _mentions(rival.type, affected)
                if (may_gain and stored.gains(rival.type, variant.type, known)) or (
                    moves and migrated.gains(rival.type, now, None)
                ):
                    message = f"some stored values may now read as {rival.name}"
                    path = f"{after.name}.{variant.name}"
                    yield Change("variant-shadowed", path, message)
                    break
            earlier[names[variant.name]] = variant.type


def _mentions(type_: Type, names: Collection[str]) -> bool:
    return any(isinstance(x, Named) and x.name in names for x in leaves(type_))


class _Overlap:
    def __init__(self, readers: Definitions, writers: Definitions) -> None:
        self._readers, self._writers = readers, writers
        self._answers: dict[tuple[Type, Type, Type | None], bool] = {}
        self._depth = 0

    def gains(self, reader: Type, written: Type, known: Type | None) -> bool:
        """Whether `reader` takes a value of `written` that `known` does not take."""
        if (key := (reader, written, known)) in self._answers or self._depth > _DEEPEST:
            return self._answers.get(key, True)
        # Values are finite, so no witness needs its own question. But a no that rests
        # on that is void if the question ends in a yes.
        asked = len(self._answers)
        self._answers[key] = False
        self._depth += 1
        taken = alternatives(known, self._writers) if known else []
        pairs = product(
            alternatives(reader, self._readers), alternatives(written, self._writers)
        )
        answer = any(self._gains(a, b, taken) for a, b in pairs)
        self._depth -= 1
        for later in list(self._answers)[asked:] if answer else ():
            if not self._answers[later]:
                del self._answers[later]
        self._answers[key] = answer
        return answer

    def _gains(self, reader: Plain, written: Plain, known: list[Plain]) -> bool:
        if _ANY in known:
            return False
        if reader is None or written is None:
            return {reader, written} <= {None, _ANY} and None not in known
        if _ANY in (reader, written):
            return not isinstance(reader, Primitive) or reader not in known
        values = (
            *_WITNESSES,
            *_values(reader, self._readers),
            *_values(written, self._writers),
        )
        if any(
            fits(value, reader, self._readers)
            and fits(value, written, self._writers)
            and not any(x and fits(value, x, self._writers) for x in known)
            for value in values
        ):
            return True
        if (ours := _items(reader, written)) and (theirs := _items(written, reader)):
            return len(ours) == len(theirs) and self._gains_items(ours, theirs, known)
        forms = [form for x in known for form in object_forms(x, self._writers)]
        pairs = product(
            object_forms(reader, self._readers), object_forms(written, self._writers)
        )
        return any(
            self._share_object(a, b) and all(self._gains_key(a, b, x) for x in forms)
            for a, b in pairs
        )

    def _gains_items(
        self, reader: list[Type], written: list[Type], known: list[Plain]
    ) -> bool:
        pairs = list(zip(reader, written, strict=True))
        rows = (_items(x, Fixed(tuple(written))) for x in known if x)
        return all(self.gains(a, b, None) for a, b in pairs) and all(
            any(self.gains(*pair, x) for pair, x in zip(pairs, row, strict=True))
            for row in rows
            if len(row) == len(pairs)
        )

    def _share_object(self, reader: ObjectForm, written: ObjectForm) -> bool:
        def is_shared(key: str) -> bool:
            if key in reader.tags and key in written.tags:
                return bool(reader.tags[key] & written.tags[key])
            ours, theirs = reader.type_of(key), written.type_of(key)
            return bool(ours and theirs and self.gains(ours, theirs, None))

        return all(any(map(is_shared, x)) for x in reader.required + written.required)

    def _gains_key(
        self, reader: ObjectForm, written: ObjectForm, known: ObjectForm
    ) -> bool:
        needed = reader.required + written.required
        triples = [
            (reader.type_of(key), written.type_of(key), known.type_of(key))
            for key in reader.types | written.types | known.types
        ]
        return (
            any(not any(x <= keys for x in needed) for keys in known.required)
            or any(not reader.tags.get(k, {""}) <= x for k, x in known.tags.items())
            or any(
                ours and theirs and self.gains(ours, theirs, taken)
                for ours, theirs, taken in (
                    *triples,
                    (reader.extra, written.extra, known.extra),
                )
            )
        )


def _values(type_: Type, definitions: Definitions) -> Collection[int | str]:
    return enum_values(definitions[type_.name]) if isinstance(type_, Named) else ()


def _items(type_: Type, other: Type) -> list[Type]:
    """The item types of an array, for a list as many as `other` has."""
    if isinstance(type_, Wrapped) and type_.wrapper == "list":
        return [type_.inner] * (len(other.items) if isinstance(other, Fixed) else 1)
    return list(type_.items) if isinstance(type_, Fixed) else []
