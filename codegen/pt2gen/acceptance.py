"""Which JSON a type reads: one value, or every value of another type."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pt2gen.model import Definition, Fixed, Named, Primitive, Type, Wrapped, expand

Definitions = Mapping[str, Definition]

_ANY = Primitive("json")
_NON_FINITE = ("Infinity", "-Infinity", "NaN")
_WIDER = {("str", "bytes"), ("str", "base64"), ("bytes", "base64")}
_WIDER |= {("integer", "int"), ("number", "int"), ("number", "integer")}
_ROUNDING = {("float", "int"), ("float", "integer"), ("float", "number")}
_DEEPEST = 50  # types inside types; past it, the answer is no


def alternatives(type_: Type, definitions: Definitions) -> list[Type | None]:
    """The type without aliases, Optionals and untagged unions at its top. None is null."""
    seen: dict[Type | None, None] = {}
    pending: list[Type | None] = [type_]
    found = []
    while pending:
        if (each := pending.pop()) in seen:
            continue
        seen[each] = None
        match each and expand(each, definitions):
            case Wrapped("optional", inner):
                pending += [inner, None]
            case Named(name) if name in definitions and definitions[name].untagged:
                pending += reversed(definitions[name].types)
            case plain:
                found.append(plain)
    return found


def fits(value: Any, type_: Type, definitions: Definitions) -> bool:
    """Whether a JSON value, such as a default, reads as the type."""
    return any(_fits(value, x, definitions) for x in alternatives(type_, definitions))


def _fits(value: Any, type_: Type | None, definitions: Definitions) -> bool:
    match type_, value:
        case (None, None) | (Primitive("json"), _) | (Primitive("unit"), []):
            return True
        case Primitive("base64"), str():
            try:
                return base64.b64decode(value, validate=True) is not None
            except ValueError:
                return False
        case Primitive("integer" | "number" as name), _:
            return type(value) in (int, float) and (name == "number" or value % 1 == 0)
        case Primitive("float"), _:
            return type(value) in (int, float) or value in _NON_FINITE
        case Primitive(name), _:
            return type(value).__name__ == name.replace("bytes", "str")
        case Wrapped("list", inner), list():
            return all(fits(item, inner, definitions) for item in value)
        case Wrapped("dict", inner), dict():
            return all(fits(item, inner, definitions) for item in value.values())
        case Fixed(types), list() if len(types) == len(value):
            return all(fits(*x, definitions) for x in zip(value, types, strict=True))
        case Named(name), dict() if name in definitions:
            return any(
                x.fits(value, definitions) for x in object_forms(type_, definitions)
            )
        case Named(name), _ if name in definitions and type(value) in (int, str):
            return value in enum_values(definitions[name])
    return False


def enum_values(enum: Definition) -> set[int | str]:
    earlier = (name for x in enum.members for name in x.was if enum.base == "str")
    return {*enum.members_by_value, *earlier}


class ObjectForm:
    """One form of JSON object: its keys' types, those that it needs, and the others'."""

    def __init__(self, extra: Type | None = None) -> None:
        self.types: dict[str, Type] = {}
        self.required: list[set[str]] = []  # each a key with its earlier names
        self.tags: dict[str, set[str]] = {}
        self.extra = extra

    def add(self, keys: Sequence[str], type_: Type, is_required: bool) -> "ObjectForm":
        self.types |= dict.fromkeys(keys, type_)
        self.required += [set(keys)] * is_required
        return self

    def type_of(self, key: str) -> Type | None:
        return self.types.get(key, self.extra)

    def fits(self, value: dict[str, Any], definitions: Definitions) -> bool:
        return (
            all(keys & value.keys() for keys in self.required)
            and all(str(value[key]) in names for key, names in self.tags.items())
            and all(
                (type_ := self.type_of(key)) and fits(item, type_, definitions)
                for key, item in value.items()
            )
        )


def object_forms(type_: Type | None, definitions: Definitions) -> Iterator[ObjectForm]:
    if isinstance(type_, Wrapped) and type_.wrapper == "dict":
        yield ObjectForm(type_.inner)
    if not isinstance(type_, Named) or type_.name not in definitions:
        return
    definition = definitions[type_.name]
    if definition.kind == "struct":
        form = ObjectForm(definition.extra)
        for field in definition.fields:
            form.add((field.name, *field.was), field.type, field.is_required)
        yield form
        return
    for variant in definition.fields:
        names = (variant.name, *variant.was)
        if definition.tag is None:
            yield ObjectForm().add(names, variant.type, True)
        elif (held := expand(variant.type, definitions)) != type_:
            for form in object_forms(held, definitions):
                form.tags[definition.tag] = set(names)
                yield form.add([definition.tag], Primitive("str"), True)


class Acceptance:
    """Whether types of one schema read all the JSON that a type of another reads.

    A yes is certain. A no may miss that several alternatives cover a type between them.
    """

    def __init__(
        self, readers: Definitions, writers: Definitions, *, rounds: bool = True
    ) -> None:
        """Unless it `rounds`, a float does not count as reading an int."""
        self._wider = _WIDER | _ROUNDING if rounds else _WIDER
        self._readers, self._writers = readers, writers
        self._answers: dict[tuple[Type | None, Type | None], bool] = {}
        self._depth = 0

    def covers(self, readers: Sequence[Type], written: Type) -> bool:
        choices = [x for each in readers for x in alternatives(each, self._readers)]
        return all(
            any(self._covers(choice, each) for choice in choices)
            for each in alternatives(written, self._writers)
        )

    def _covers(self, reader: Type | None, written: Type | None) -> bool:
        if reader == _ANY or (reader == written and self._readers is self._writers):
            return True
        if (pair := (reader, written)) in self._answers or self._depth > _DEEPEST:
            return self._answers.get(pair, False)
        # A recursive type is taken to be covered while its own question is open.
        known = len(self._answers)
        self._answers[pair] = True
        self._depth += 1
        answer = self._compare(reader, written)
        self._depth -= 1
        if not answer:  # each yes since may have rested on this one
            for key in [k for k in list(self._answers)[known:] if self._answers[k]]:
                del self._answers[key]
        self._answers[pair] = answer
        return answer

    def _compare(self, reader: Type | None, written: Type | None) -> bool:
        if isinstance(written, Named) and self._writers[written.name].members:
            values = enum_values(self._writers[written.name])
            return all(_fits(value, reader, self._readers) for value in values)
        match reader, written:
            case Primitive(wide), Primitive(narrow):
                return wide == narrow or (wide, narrow) in self._wider
            case (None, None) | (Wrapped("list"), Primitive("unit")):
                return True
            case Wrapped("list", inner), Wrapped("list", item):
                return self.covers([inner], item)
            case Wrapped("list", inner), Fixed(items):
                return all(self.covers([inner], item) for item in items)
            case Fixed(ours), Fixed(items) if len(ours) == len(items):
                return all(
                    self.covers([a], b) for a, b in zip(ours, items, strict=True)
                )
        forms, theirs = list(object_forms(reader, self._readers)), list(
            object_forms(written, self._writers)
        )
        return bool(theirs) and all(
            any(self._covers_object(a, b) for a in forms) for b in theirs
        )

    def _covers_object(self, reader: ObjectForm, written: ObjectForm) -> bool:
        def takes(key: str) -> bool:
            ours, theirs = reader.type_of(key), written.type_of(key)
            if ours and key in written.tags:
                return all(fits(x, ours, self._readers) for x in written.tags[key])
            return theirs is None or (ours is not None and self.covers([ours], theirs))

        return (
            all(
                k in written.tags and written.tags[k] <= x
                for k, x in reader.tags.items()
            )
            and all(
                any(x <= keys for x in written.required) for keys in reader.required
            )
            and all(map(takes, reader.types | written.types))
            and (
                written.extra is None
                or (
                    reader.extra is not None
                    and self.covers([reader.extra], written.extra)
                )
            )
        )
