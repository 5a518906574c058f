"""What the header declares, and the functions that the source file defines for it."""

import json
from dataclasses import dataclass

from pt2gen.emit.cpp import layout
from pt2gen.emit.cpp.spelling import Scope, Spelling
from pt2gen.model import leaves
from pt2gen.ordering import bottom_up
from pt2gen.plugin import (
    Definition,
    Described,
    Field,
    Named,
    Primitive,
    Type,
    Wrapped,
)

_ZEROS = {"int": "0", "float": "0", "bool": "false"}


@dataclass(frozen=True)
class Part:
    """A field, a variant or a member."""

    comment: list[str]
    lines: list[str]


@dataclass(frozen=True)
class Declaration:
    name: str
    comment: list[str]
    attribute: str
    parts: list[Part]
    statements: list[str]  # a union's `Kind`, a struct's functions, or a whole alias


class Declarations:
    def __init__(self, spelling: Spelling) -> None:
        self._spelling, self._schema = spelling, spelling.schema
        self.functions: list[str] = []
        self.constants = [self._constant(*each) for each in self._schema.constants]
        self.enums = [self._enum(each) for each in self._of_kind("enum")]
        self.unions = [self._union(each) for each in self._of_kind("union")]
        self.structs = [self._struct(each) for each in spelling.structs]
        aliases = {each.name: each for each in self._of_kind("alias")}
        needs = {
            k: [n for n in x.references if n in aliases] for k, x in aliases.items()
        }
        self.aliases = [self._alias(aliases[name]) for name in bottom_up(needs)]
        self.has_deprecations = any(
            each.deprecated is not None
            for definition in self._schema.definitions
            for each in (definition, *definition.parts)
        )

    def _of_kind(self, kind: str) -> list[Definition]:
        return [each for each in self._schema.definitions if each.kind == kind]

    def _declaration(
        self, definition: Definition, parts: list[Part], statements: list[str]
    ) -> Declaration:
        name, comment = self._spelling.names[definition.name], definition.doc
        attribute = _attribute(definition)
        return Declaration(name, layout.comment(comment), attribute, parts, statements)

    def _constant(self, name: str, value: int | str) -> str:
        if isinstance(value, str):
            cls = "std::string_view"
            text = layout.sized_string(value, cls)
        else:
            cls, text = "std::int64_t", layout.integer(value)
        start = f"inline constexpr {cls} {self._spelling.names[name]} ="
        return layout.statement(start, f"{text};")

    def _alias(self, alias: Definition) -> Declaration:
        assert alias.target
        start = f"using {self._spelling.names[alias.name]} {_attribute(alias)}="
        target = self._spelling.type(alias.target, Scope())
        return self._declaration(alias, [], [layout.statement(start, f"{target};")])

    def _enum(self, enum: Definition) -> Declaration:
        parts = []
        for member in enum.members:
            line = (
                f"{self._spelling.parts[enum.name][member.name]} {_attribute(member)}"
            )
            if isinstance(member.value, int):
                line += f"= {layout.integer(member.value)}"
            parts.append(Part(layout.comment(member.doc, 4), [f"{line.rstrip()},"]))
        return self._declaration(enum, parts, [])

    def _union(self, union: Definition) -> Declaration:
        spelling, scope = self._spelling, self._spelling.scope(union)
        owner, names = spelling.names[union.name], spelling.parts[union.name]
        parts = []
        for variant in union.fields:
            name, held = names[variant.name], spelling.type(variant.type, scope)
            mark, body = _attribute(variant), f"return slot_.get(Kind::{name});"
            make = f"{spelling.helpers[union.name][variant.name]}({held} value)"
            lines = [
                layout.function(f"{mark}const {held}* {name}() const", body, 4),
                layout.function(f"{mark}{held}* {name}()", body, 4),
                layout.statement(f"{mark}static {owner}", f"{make};", 4),
            ]
            parts.append(Part(layout.comment(variant.doc, 4), lines))
            result = spelling.type(Named(union.name), Scope({"value"}))
            body = f"return detail::holding<{result}>(Kind::{name}, value);"
            self.functions.append(layout.function(f"{owner} {owner}::{make}", body))
        kinds = ["unknown = detail::Slot::kUnknown", *names.values()]
        return self._declaration(
            union, parts, [layout.braced("enum class Kind", kinds, 4)]
        )

    def _is_trivial(self, type_: Type) -> bool:
        match self._schema.expand(type_):
            case Named(name):
                return self._schema.by_name[name].kind == "enum"
            case Primitive(name):
                return name in (*_ZEROS, "integer", "number", "unit")
        return False

    def _struct(self, struct: Definition) -> Declaration:
        spelling, scope = self._spelling, self._spelling.scope(struct)
        owner, helpers = spelling.names[struct.name], spelling.helpers[struct.name]
        parts, statements = [], []
        for field in struct.fields:
            held = spelling.field_type(field, scope)
            name = spelling.parts[struct.name][field.name]
            line = f"{_attribute(field)}{held} {name}"
            value = self._initial(field, scope)
            if value and self._needs_function(field.type, value):
                make = helpers[field.name]
                statements.append(f"static {held} {make}();")
                head = f"auto {owner}::{make}() -> {held}"
                self.functions.append(layout.function(head, f"return {value};"))
                value = f"{make}()"
            line = layout.statement(f"{line} =", value, 4) if value else line
            parts.append(Part(layout.comment(field.doc, 4), [f"{line};"]))
        if struct.extra:
            held = spelling.type(Wrapped("dict", struct.extra), scope)
            comment = layout.comment("The keys that are not fields, in their order.")
            parts.append(Part(comment, [f"{held} {helpers[None]};"]))
        return self._declaration(struct, parts, statements)

    def _needs_function(self, type_: Type, value: str) -> bool:
        """In the header, a struct or union that it names may still be incomplete."""
        return len(value) > layout.WIDTH - 9 or any(
            isinstance(leaf, Named) and not self._is_trivial(leaf)
            for leaf in leaves(self._schema.expand(type_))
        )

    def _initial(self, field: Field, scope: Scope) -> str:
        """Empty where the type's own constructor gives the right value."""
        type_ = self._schema.expand(field.type)
        if field.default is None:
            return "" if field.may_be_absent else self._zero(type_, scope)
        value = json.loads(field.default)
        if isinstance(type_, Wrapped):
            is_empty = value is None if type_.wrapper == "optional" else not value
        else:
            is_empty = type_ == Primitive("str") and not value
        return "" if is_empty else self._spelling.value(value, field.type, scope)

    def _zero(self, type_: Type, scope: Scope) -> str:
        if isinstance(type_, Named) and self._schema.by_name[type_.name].members:
            first = self._schema.by_name[type_.name].members[0]
            return self._spelling.value(first.value, type_, scope)
        return _ZEROS.get(type_.name, "") if isinstance(type_, Primitive) else ""


def _attribute(described: Described) -> str:
    if described.deprecated is None:
        return ""
    return f"[[deprecated({layout.string(described.deprecated)})]] "
