"""What the reference says of each type."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pt2gen.emit.markdown.text import code, paragraphs, plain
from pt2gen.plugin import (
    Definition,
    Described,
    Field,
    Fixed,
    Member,
    Named,
    Schema,
    Type,
    Version,
    Wrapped,
)

_KINDS = {"struct": "Structs", "union": "Unions", "enum": "Enums", "alias": "Aliases"}
_PARTS = {"struct": "Field", "union": "Variant", "enum": "Member"}
_OWN_HEADINGS = ("index", "constants", "types")


@dataclass(frozen=True)
class Section:
    name: str
    anchor: str | None  # only where the heading's own would not do
    notes: Sequence[str]
    form: str
    since: Version
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    users: Sequence[str]


class Reference:
    def __init__(self, schema: Schema, history: Sequence[Schema]) -> None:
        self._schema = schema
        self._earlier = [x for x in history if x.version < schema.version][::-1]
        self.oldest = self._earlier[-1].version if self._earlier else None
        self._users = defaultdict[str, list[str]](list)
        for each in schema.definitions:
            for name in each.references:
                self._users[name].append(each.name)
        headings = Counter([*_OWN_HEADINGS, *map(str.lower, schema.by_name)])
        self._anchors = {
            name: f"type-{place}"
            for place, name in enumerate(schema.by_name, 1)
            if headings[name.lower()] > 1 or not (name.isascii() and name.isalnum())
        }

    def link(self, name: str) -> str:
        return f"[{plain(name)}](#{self._anchors.get(name, name.lower())})"

    def index(self) -> list[tuple[str, list[str]]]:
        names = sorted(self._schema.by_name, key=str.casefold)
        return [
            (title, list(map(self.link, found)))
            for kind, title in _KINDS.items()
            if (found := [x for x in names if self._schema.by_name[x].kind == kind])
        ]

    def section(self, definition: Definition) -> Section:
        past = list(self._past(definition))
        rows = [self._row(definition, x, past) for x in definition.parts]
        columns = [x for x in (rows[0] if rows else ()) if any(row[x] for row in rows)]
        return Section(
            plain(definition.name),
            self._anchors.get(definition.name),
            _notes(definition),
            self._form(definition),
            past[-1][0] if past else self._schema.version,
            columns,
            [[row[x] for x in columns] for row in rows],
            list(map(self.link, self._users[definition.name])),
        )

    def _past(self, definition: Definition) -> Iterator[tuple[Version, Definition]]:
        """The type in each earlier version, newest first, back to its addition."""
        names = [definition.name, *definition.was]
        for schema in self._earlier:
            if not (found := [schema.by_name[x] for x in names if x in schema.by_name]):
                return
            names = [*dict.fromkeys([*names, *found[0].was])]
            yield schema.version, found[0]

    def _since(
        self, part: Field | Member, past: Sequence[tuple[Version, Definition]]
    ) -> Version:
        since, names = self._schema.version, {part.name, *part.was}
        for version, owner in past:
            parts = owner.members_by_name or owner.fields_by_name
            if not (found := [parts[x] for x in names if x in parts]):
                break
            since, names = version, names.union(*(x.was for x in found))
        return since

    def _row(
        self,
        owner: Definition,
        part: Field | Member,
        past: Sequence[tuple[Version, Definition]],
    ) -> dict[str, str]:
        row = {_PARTS[owner.kind]: code(part.name)}
        if isinstance(part, Member):
            row["Value"] = code(json.dumps(part.value, ensure_ascii=False))
        else:
            row["Type"] = self._type(part.type)
            row["Default"] = _default(part) if owner.kind == "struct" else ""
        notes = _notes(part)
        notes += [f"In code: {code(part.code_name)}."] if part.code_name else []
        since = str(self._since(part, past))
        return row | {"Since": since, "Description": "<br>".join(notes)}

    def _form(self, definition: Definition) -> str:
        if definition.target:
            return f"Another name for {self._type(definition.target)}."
        if definition.kind == "enum":
            value = "string" if definition.base == "str" else "number"
            return f"An enum, written as the member's {value}."
        if definition.extra:
            further = f"Each further key holds {self._type(definition.extra)}."
            return f"A struct, written as an object. {further}"
        if definition.kind == "struct":
            return "A struct, written as an object."
        if definition.tag is not None:
            return f"A union, written as the variant's own object, in which {code(definition.tag)} holds the variant's name."
        if definition.untagged:
            return "A union, written as the bare value, and read as the first variant that fits."
        return "A union, written as an object whose one key is the variant's name."

    def _type(self, type_: Type) -> str:
        match type_:
            case Named(name):
                return self.link(name)
            case Wrapped(wrapper, inner):
                key = "str, " * (wrapper == "dict")
                return rf"{wrapper.capitalize()}\[{key}{self._type(inner)}\]"
            case Fixed(items):
                return rf"Tuple\[{', '.join(map(self._type, items))}\]"
        return plain(str(type_))


def _default(field: Field) -> str:
    if field.default is not None:
        return code(field.default)
    return "may be absent" if field.may_be_absent else "required"


def _notes(part: Described) -> list[str]:
    notes = paragraphs(part.doc)
    if part.deprecated:
        notes.append(f"**Deprecated:** {' '.join(paragraphs(part.deprecated))}")
    if part.was:
        notes.append(f"Formerly {', '.join(map(code, part.was))}.")
    return notes
