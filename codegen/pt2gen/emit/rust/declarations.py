"""What the templates lay out for each type."""

from collections.abc import Container
from dataclasses import dataclass
from typing import Literal

from pt2gen.emit.rust.names import FIELDS, part_names, rest_name
from pt2gen.emit.rust.spelling import Spelling
from pt2gen.emit.rust.syntax import preamble, serde, string
from pt2gen.plugin import Definition, Field, Member

_TRAITS = "Clone, Debug, PartialEq"
_MEMBER_TRAITS = "Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize"


@dataclass(frozen=True)
class Part:
    """A field, variant or member."""

    name: str
    preamble: list[str]
    spellings: tuple[str, ...] = ()  # its key, then the earlier ones
    type: str = ""
    serde: str = ""
    value: str = ""  # a member's number, or a field's default
    has_floats: bool = False


@dataclass(frozen=True)
class Declaration:
    kind: Literal["struct", "union", "numbers", "strings", "alias"]
    name: str
    preamble: list[str]
    parts: tuple[Part, ...] = ()
    target: str = ""
    extra: str = ""
    rest: str = ""  # the field for extra keys, or the variant for unknown ones
    form: str = ""
    writes_default: bool = False


@dataclass(frozen=True)
class DefaultFunction:
    name: str
    type: str
    value: str


class Declarations:
    def __init__(self, spelling: Spelling) -> None:
        self._spelling = spelling
        self.defaults: dict[str, DefaultFunction] = {}
        self.types = [self._declared(each) for each in spelling.schema.definitions]

    def _declared(self, definition: Definition) -> Declaration:
        name, lines = self._spelling.names[definition.name], preamble(definition, 0)
        if definition.target:
            target = self._spelling.type(definition.target)
            return Declaration("alias", name, lines, target=target)
        declare = {"struct": self._struct, "union": self._union, "enum": _enum}
        return declare[definition.kind](definition, name, lines)

    def _struct(self, struct: Definition, name: str, lines: list[str]) -> Declaration:
        names, boxed = part_names(struct), self._spelling.boxed_in(struct)
        parts = tuple(self._field(x, name, names[x.name], boxed) for x in struct.fields)
        has_default = all(part.value for part in parts)
        is_derived = has_default and not any("defaults::" in x.value for x in parts)
        traits = f"{_TRAITS}{', Default' * is_derived}, Serialize"
        traits += "" if struct.extra else ", Deserialize"
        return Declaration(
            "struct",
            name,
            [*lines, f"#[derive({traits})]"],
            parts,
            extra=self._spelling.type(struct.extra) if struct.extra else "",
            rest=rest_name(struct),
            writes_default=has_default and not is_derived,
        )

    def _field(
        self, field: Field, owner: str, name: str, boxed: Container[str]
    ) -> Part:
        spelling, value = self._spelling, ""
        type_ = spelling.type(field.type, boxed)
        arguments = _naming(field.name, field.was, name.removeprefix("r#"))
        if field.may_be_absent:
            type_, value = f"Option<{type_}>", "None"
            arguments += ["default", 'skip_serializing_if = "Option::is_none"']
        elif field.default is not None and spelling.is_zero(field.type, field.default):
            value = "Default::default()"
            arguments.append("default")
        elif field.default is not None:
            function = FIELDS.free(f"{owner} {name.removeprefix('r#')}", self.defaults)
            body = spelling.value(field.type, field.default)
            self.defaults[function] = DefaultFunction(function, type_, body)
            value = f"defaults::{function}()"
            arguments.append(f'default = "defaults::{function}"')
        has_floats = spelling.is_floats(field.type)
        if field.may_be_absent:
            arguments.append('deserialize_with = "json::fields::present"')
            arguments += ['serialize_with = "json::floats::serialize"'] * has_floats
        elif has_floats:
            arguments.append('with = "json::floats"')
        elif field.is_required and spelling.is_optional(field.type):
            # Or else a derive lets it be missing.
            arguments.append('deserialize_with = "Option::deserialize"')
        lines, attribute = preamble(field, 4), serde(arguments)
        return Part(name, lines, _spellings(field), type_, attribute, value)

    def _union(self, union: Definition, name: str, lines: list[str]) -> Declaration:
        names, boxed = part_names(union), self._spelling.boxed_in(union)
        parts = tuple(
            Part(
                names[x.name],
                preamble(x, 4),
                _spellings(x),
                self._spelling.type(x.type, boxed),
                has_floats=self._spelling.is_floats(x.type),
            )
            for x in union.fields
        )
        form = "Untagged" if union.untagged else "Keyed"
        return Declaration(
            "union",
            name,
            [*lines, f"#[derive({_TRAITS})]"],
            parts,
            rest=rest_name(union),
            form=form if union.tag is None else f"Tagged({string(union.tag)})",
        )


def _enum(enum: Definition, name: str, lines: list[str]) -> Declaration:
    names = part_names(enum)
    parts = tuple(_member(each, names[each.name]) for each in enum.members)
    lines = [*lines, f"#[derive({_MEMBER_TRAITS})]"]
    if enum.base == "str":
        return Declaration("strings", name, lines, parts)
    lines += [serde(['into = "i64"', 'try_from = "i64"']), "#[repr(i64)]"]
    return Declaration("numbers", name, lines, parts)


def _member(member: Member, name: str) -> Part:
    if isinstance(member.value, int):
        return Part(name, preamble(member, 4), value=str(member.value))
    attribute = serde(_naming(member.value, member.was, name))
    return Part(name, preamble(member, 4), serde=attribute)


def _naming(key: str, earlier: tuple[str, ...], name: str) -> list[str]:
    rename = [] if key == name else [f"rename = {string(key)}"]
    return rename + [f"alias = {string(x)}" for x in earlier if x != key]


def _spellings(field: Field) -> tuple[str, ...]:
    return tuple(map(string, dict.fromkeys((field.name, *field.was))))
