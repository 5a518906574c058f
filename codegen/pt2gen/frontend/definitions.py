"""Nodes to the definitions of types."""

import json
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any, Literal

from pt2gen.diagnostics import did_you_mean, quoted
from pt2gen.frontend.defaults import DefaultReader
from pt2gen.frontend.findings import Findings, Mistake
from pt2gen.frontend.keys import FIELD_NOTES, MEMBER_NOTES, TYPE_NOTES, KeyReader
from pt2gen.frontend.nodes import Entry, Node, Scalar, Table, describe, integer, is_null
from pt2gen.frontend.recursion import without_endless_types
from pt2gen.frontend.type_text import PRIMITIVES, parse_type
from pt2gen.model import Definition, Field, Kind, Member, Named, Type

_KINDS: dict[str, Kind] = {x: x for x in ("struct", "union", "enum", "alias")}
_OWN_KEYS = {
    "struct": ("fields", "extra"),
    "union": ("fields", "tag", "untagged"),
    "enum": ("fields", "base"),
    "alias": ("type",),
}
# Stands in for a type that has a mistake, so that the field still counts as there.
_UNREADABLE = Named("")


def read_definitions(
    entries: Collection[Entry], findings: Findings
) -> list[Definition]:
    names = dict.fromkeys(entry.key.text for entry in entries)
    return _DefinitionReader(names, findings).read(entries)


class _DefinitionReader:
    def __init__(self, names: Collection[str], findings: Findings) -> None:
        self.names, self.findings = names, findings
        self.keys = KeyReader(findings)
        self.types: dict[str, Type] = {}  # by their text, which often repeats
        # Defaults wait for every type, since one may name a member or a field.
        self.defaults: dict[tuple[str, str], Node] = {}

    def read(self, entries: Iterable[Entry]) -> list[Definition]:
        definitions = {}
        for entry in entries:
            try:
                definitions[entry.key.text] = self.definition(entry)
            except Mistake as mistake:
                self.findings.add(mistake)
        definitions = without_endless_types(definitions, self.findings)
        reader = DefaultReader(definitions, frozenset(self.defaults))
        owners = {owner for owner, _ in self.defaults}

        def with_defaults(each: Definition) -> Definition:
            fields = (self.with_default(each.name, x, reader) for x in each.fields)
            return replace(each, fields=tuple(fields))

        return [
            with_defaults(x) if x.name in owners else x for x in definitions.values()
        ]

    def definition(self, entry: Entry) -> Definition:
        key, body = entry
        name = key.text
        if not isinstance(body, Table):
            fix = did_you_mean(name, ("SCHEMA_VERSION", "TREESPEC_VERSION"))
            message = (
                f"type {quoted(name)} needs `kind` and `fields`, found {describe(body)}"
            )
            if isinstance(body, Scalar) and body.text:
                fix = (
                    fix
                    or "a constant's name is in UPPER_CASE; an alias needs `kind: alias`"
                )
            raise Mistake(key.at, message, fix or "indent them under the name")
        if not name.isidentifier():
            fix = "use letters, digits and underscores"
            self.findings.error(key.at, f"{quoted(name)} cannot name a type", fix)
        if name in PRIMITIVES or name == "None":
            self.findings.error(
                key.at, f"{name} is a built-in type", "choose another name"
            )
        try:
            kind = self.kind(key, body)
        except Mistake:
            every = (x for keys in _OWN_KEYS.values() for x in keys)
            self.keys.allow(body, ("kind", *every, *TYPE_NOTES))
            raise
        self.keys.allow(body, ("kind", *_OWN_KEYS[kind], *TYPE_NOTES))
        parts = self.parts(key, kind, body)
        return self.keys.noted(Definition(name, kind, key.at, **parts), body)

    def parts(self, key: Scalar, kind: Kind, body: Table) -> dict[str, Any]:
        """The arguments of `Definition` that its kind has."""
        name = key.text
        if kind == "alias":
            return {"target": self.field_type(key, body.get("type"), "alias")}
        entries = self.entries(body)
        if not entries and kind != "struct":
            part = "variant" if kind == "union" else "member"
            message = f"{kind} {name} is empty, so no value can have this type"
            raise Mistake(key.at, message, f"add a {part} under `fields`")
        if kind == "enum":
            base = self.base(body.get("base"))
            return {"base": base, "members": self.members(entries, base)}
        fields = tuple(self.field(name, kind, x) for x in entries)
        if kind == "union":
            return {"fields": fields, **self.tagging(body)}
        extra = body.entries.get("extra")
        return {"fields": fields, "extra": extra and self.field_type(*extra, "key")}

    def tagging(self, body: Table) -> dict[str, Any]:
        tag, untagged = self.keys.text(body, "tag"), self.keys.flag(body, "untagged")
        if tag is not None and untagged:
            at = body.entries["untagged"].key.at
            message = "a union cannot have a tag and be untagged"
            raise Mistake(at, message, "remove one of the two")
        return {"tag": tag, "untagged": bool(untagged)}

    def base(self, node: Node | None) -> Literal["int", "str"]:
        text = node.text if isinstance(node, Scalar) else ""
        if node is not None and text not in ("int", "str"):
            message = f"an enum's base is int or str, found {describe(node)}"
            raise Mistake(node.at, message, "write `base: str`")
        return "str" if text == "str" else "int"

    def kind(self, name: Scalar, body: Table) -> Kind:
        node, choices = (
            body.get("kind"),
            "write `kind:` with struct, union, enum or alias",
        )
        if node is None:
            raise Mistake(name.at, f"type {name.text} has no `kind`", choices)
        text = node.text if isinstance(node, Scalar) else ""
        if text not in _KINDS:
            fix = did_you_mean(text, _KINDS) or choices
            raise Mistake(node.at, f"unknown kind {describe(node)}", fix)
        return _KINDS[text]

    def entries(self, body: Table) -> list[Entry]:
        node = body.get("fields")
        if isinstance(node, Table):
            return list(node.entries.values())
        if node is None or is_null(node):
            return []
        message = f"`fields` must be a mapping of names, found {describe(node)}"
        raise Mistake(
            node.at,
            message,
            "write `NAME: 0` for a member, `name: {type: int}` for a field",
        )

    def field(self, owner: str, kind: Kind, entry: Entry) -> Field:
        key, body = entry
        if not isinstance(body, Table):
            message = f"field {quoted(key.text)} needs a mapping with `type`, found {describe(body)}"
            self.findings.error(key.at, message, _bare_field_fix(key, body))
            return Field(key.text, _UNREADABLE, key.at)
        own = (
            ("type", "default", "required") if kind == "struct" else ("type", "default")
        )
        self.keys.allow(body, (*own, *FIELD_NOTES))
        may_be_absent = self.keys.flag(body, "required") is False
        if (default := body.get("default")) is not None:
            if kind == "union":
                self.findings.error(
                    default.at, "a union's variant cannot have a default", "remove it"
                )
            elif may_be_absent:
                message = "a field with a default is never absent, so `required: false` cannot hold"
                fix = "keep the default to fill it in, or `required: false` to leave it out"
                self.findings.error(default.at, message, fix)
            else:
                self.defaults[owner, key.text] = default
        type_ = self.field_type(key, body.get("type"), "field")
        found = Field(key.text, type_, key.at, may_be_absent=may_be_absent)
        return self.keys.noted(found, body)

    def field_type(self, name: Scalar, node: Node | None, what: str) -> Type:
        try:
            if node is None or is_null(node):
                message = f"{what} {quoted(name.text)} has no `type`"
                raise Mistake(name.at, message, "add one, such as `type: str`")
            if not isinstance(node, Scalar):
                fix = "write a type such as List[int] or Dict[str, int]"
                raise Mistake(node.at, f"malformed type: found {describe(node)}", fix)
            if node.text not in self.types:
                self.types[node.text] = parse_type(node, self.names)
            return self.types[node.text]
        except Mistake as mistake:
            self.findings.add(mistake)
            return _UNREADABLE

    def with_default(self, owner: str, field: Field, reader: DefaultReader) -> Field:
        if (node := self.defaults.get((owner, field.name))) is None:
            return field
        try:
            return replace(field, default=json.dumps(reader.read(node, field.type)))
        except Mistake as mistake:
            self.findings.add(mistake)
            return field

    def members(self, entries: Iterable[Entry], base: str) -> tuple[Member, ...]:
        members: dict[int | str, Member] = {}
        noun = "number" if base == "int" else "value"
        for key, body in entries:
            table = body if isinstance(body, Table) else Table({}, body.at)
            self.keys.allow(table, ("value", *MEMBER_NOTES))
            node = (table.get("value") or table) if body is table else body
            try:
                value = _number(key, node) if base == "int" else _text(key, node, table)
            except Mistake as mistake:
                self.findings.add(mistake)
                continue
            if first := members.get(value):
                message = f"duplicate enum {noun} {value!r}; {first.name} has it on line {first.at.line}"
                self.findings.error(
                    node.at, message, f"give each member its own {noun}"
                )
            else:
                members[value] = self.keys.noted(Member(key.text, value, key.at), table)
        return tuple(members.values())


def _number(key: Scalar, node: Node) -> int:
    if (number := integer(node)) is None:
        message = (
            f"member {quoted(key.text)} needs a whole number, found {describe(node)}"
        )
        fix = "for members that stand for strings, add `base: str` to the enum"
        raise Mistake(node.at, message, fix if isinstance(node, Scalar) else "")
    return number


def _text(key: Scalar, node: Node, body: Table) -> str:
    """A member without a value stands for its own name."""
    if node is body or (isinstance(node, Scalar) and node.is_null and not node.text):
        return key.text
    if not isinstance(node, Scalar):
        message = f"member {quoted(key.text)} needs text, found {describe(node)}"
        raise Mistake(node.at, message, "put it in quotes")
    return node.text


def _bare_field_fix(key: Scalar, body: Node) -> str:
    text = body.text if isinstance(body, Scalar) and body.text else "int"
    if key.text in ("default", "doc"):
        return "indent it as far as the `type` above"
    if text.startswith("type:"):
        return "add a space after `type:`"
    return f"write `type: {text}`, indented under the name"
