"""The schema's types as Thrift's, with helpers for what Thrift has no word for."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pt2gen.diagnostics import printable
from pt2gen.emit.thrift.names import NAMER, extra_name, global_names, string
from pt2gen.model import LARGEST_ID, is_optional
from pt2gen.ordering import bottom_up
from pt2gen.plugin import (
    Definition,
    Described,
    Field,
    Fixed,
    Named,
    Position,
    Problem,
    Schema,
    Type,
    Wrapped,
    pascal_case,
)

_PRIMITIVES = {
    **dict.fromkeys(("int", "integer"), "i64"),
    **dict.fromkeys(("float", "number"), "double"),
    **dict.fromkeys(("bytes", "base64"), "binary"),
    "bool": "bool",
    "str": "string",
}
_LONGEST_HELPER_NAME = 60


@dataclass(frozen=True)
class Line:
    text: str
    comments: Sequence[str] = ()


@dataclass(frozen=True)
class Declaration:
    """A block if it has a body, and else one line."""

    head: Line
    body: Sequence[Line] | None = None


class Declarations:
    def __init__(self, schema: Schema) -> None:
        self.problems: list[Problem] = []
        self.types: list[Declaration] = []
        self._schema = schema
        self._names = global_names(schema)
        self._taken = set(self._names.values())
        self._helpers: dict[Type, str] = {}
        version = ", ".join(map(str, schema.version))
        self.constants = [
            f"const list<i64> {self._take('SCHEMA_VERSION')} = [{version}]",
            f'const string {self._take("CHECKSUM")} = "{schema.checksum}"',
            *(self._constant(self._names[x], value) for x, value in schema.constants),
        ]
        for each in _in_order(schema):
            self.types += self._declare(each)

    def _declare(self, definition: Definition) -> list[Declaration]:
        name, comments = self._names[definition.name], _comments(definition)
        if definition.target:
            head = f"typedef {self._type(definition.target)} {name}"
            return [Declaration(Line(head, comments))]
        if definition.base == "str":
            head = f"typedef string {name}"
            return [Declaration(Line(head, comments)), *self._strings(definition)]
        lines = self._members if definition.kind == "enum" else self._fields
        head = f"{definition.kind} {name}"
        return [Declaration(Line(head, comments), list(lines(definition)))]

    def _strings(self, enum: Definition) -> Iterator[Declaration]:
        """A Thrift enum needs numbers that never change, and these members have none."""
        owner, names = self._names[enum.name], NAMER.parts(enum)
        for each in enum.members:
            name = self._take(f"{owner}_{names[each.name]}")
            text = self._constant(name, each.value, each.at)
            yield Declaration(Line(text, _comments(each)))

    def _members(self, enum: Definition) -> Iterator[Line]:
        names = NAMER.parts(enum)
        for each in enum.members:
            self._check_width(f"{enum.name}.{each.name}", each.value, 32, each.at)
            text = f"{names[each.name]} = {each.value}{_annotation(each)},"
            yield Line(text, _comments(each))

    def _fields(self, owner: Definition) -> Iterator[Line]:
        names = NAMER.parts(owner)
        for each in owner.fields:
            if each.id == LARGEST_ID and owner.extra:
                message = f"the id {LARGEST_ID} holds the further keys of {owner.name}"
                self.problems.append(Problem(message, each.at, "choose another id"))
            is_union = owner.kind == "union"
            type_ = self._type(each.type) if is_union else self._field_type(each)
            text = f"{each.id}: {type_} {names[each.name]}{_annotation(each)};"
            yield Line(text, _comments(each))
        if owner.extra:
            name = extra_name(owner)
            text = f"{LARGEST_ID}: map<string, {self._type(owner.extra)}> {name};"
            yield Line(text, ["The further keys."])

    def _field_type(self, field: Field) -> str:
        if field.may_be_absent:  # which is not null
            return f"optional {self._type(field.type)}"
        return self._nullable(field.type)

    def _nullable(self, type_: Type) -> str:
        if not is_optional(type_) and is_optional(whole := self._schema.expand(type_)):
            type_ = whole
        if isinstance(type_, Wrapped) and is_optional(type_):
            return f"optional {self._nullable(type_.inner).removeprefix('optional ')}"
        return self._type(type_)

    def _type(self, type_: Type) -> str:
        match type_:
            case Named(name):
                return self._names[name]
            case Wrapped("list", inner):
                return f"list<{self._type(inner)}>"
            case Wrapped("dict", inner):
                return f"map<string, {self._type(inner)}>"
            case Wrapped() | Fixed():
                return self._helper(type_)
        return _PRIMITIVES.get(type_.name) or self._helper(type_)

    def _helper(self, type_: Type) -> str:
        if type_ in self._helpers:
            return self._helpers[type_]
        wish = {"Any": "Json", "Tuple[()]": "Unit"}.get(str(type_), str(type_))
        name = self._take(pascal_case(wish)[:_LONGEST_HELPER_NAME])
        self._helpers[type_] = name
        if wish == "Json":
            helper = Declaration(
                Line(f"typedef string {name}", ["Any value, as JSON."])
            )
        else:
            items = type_.items if isinstance(type_, Fixed) else ()
            fields = {f"item{place}": x for place, x in enumerate(items, 1)}
            fields |= {"value": type_} if is_optional(type_) else {}
            body = [
                Line(f"{place}: {self._nullable(x)} {field};")
                for place, (field, x) in enumerate(fields.items(), 1)
            ]
            helper = Declaration(Line(f"struct {name}", [printable(str(type_))]), body)
        self.types.append(helper)
        return name

    def _constant(self, name: str, value: int | str, at: Position | None = None) -> str:
        if isinstance(value, int):
            self._check_width(name, value, 64, at)
            return f"const i64 {name} = {value}"
        if (text := string(value)) is None:
            return f"// {name} is {json.dumps(value)}, which Thrift cannot spell."
        return f"const string {name} = {text}"

    def _check_width(
        self, name: str, value: int | str, bits: int, at: Position | None
    ) -> None:
        if not -(2 ** (bits - 1)) <= int(value) < 2 ** (bits - 1):
            message = f"{name} is {value}, which does not fit Thrift's {bits} bits"
            self.problems.append(Problem(message, at))

    def _take(self, wish: str) -> str:
        self._taken.add(name := NAMER.free(wish, self._taken))
        return name


def _in_order(schema: Schema) -> list[Definition]:
    """Each after the types that it uses, as far as cycles allow: C++ from Thrift needs it."""
    by_name = schema.by_name

    def held_by_value(definition: Definition) -> set[str]:
        types = (
            x.inner if isinstance(x, Wrapped) and is_optional(x) else x
            for x in definition.types
        )
        direct = {x.name for x in types if isinstance(x, Named)}
        return direct | {x for x in definition.references if by_name[x].target}

    order = [
        *bottom_up({x.name: x.references for x in schema.definitions}),
        *bottom_up({x.name: held_by_value(x) for x in schema.definitions}),
        *by_name,
    ]
    return [by_name[name] for name in dict.fromkeys(order)]


def _comments(part: Described) -> list[str]:
    """Not doc comments, which the compiler would paste unescaped into other languages."""
    notes = part.doc, part.deprecated and f"Deprecated: {part.deprecated}"
    return [printable(line) for x in notes if x for line in x.splitlines()]


def _annotation(part: Described) -> str:
    return " (deprecated)" if part.deprecated else ""
