"""Nodes to the definitions of types."""

import json
from collections.abc import Collection, Iterable
from dataclasses import replace

from pt2gen.diagnostics import did_you_mean, quoted
from pt2gen.frontend.defaults import DefaultReader
from pt2gen.frontend.findings import Findings, Mistake
from pt2gen.frontend.nodes import Entry, Node, Scalar, Table, describe, integer, is_null
from pt2gen.frontend.type_text import PRIMITIVES, parse_type
from pt2gen.model import Definition, Field, Kind, Member, Named, Type

_KINDS: dict[str, Kind] = {"struct": "struct", "union": "union", "enum": "enum"}
_OTHER_WORDS = dict.fromkeys(("description", "comment", "help"), "doc") | dict.fromkeys(
    ("members", "variants", "properties", "values"), "fields"
)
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
        # Defaults wait for every type, since one may name a member or a field.
        self.defaults: dict[tuple[str, str], Node] = {}

    def read(self, entries: Iterable[Entry]) -> list[Definition]:
        definitions = {}
        for entry in entries:
            try:
                definitions[entry.key.text] = self.definition(entry)
            except Mistake as mistake:
                self.findings.add(mistake)
        reader = DefaultReader(definitions, frozenset(self.defaults))
        return [
            replace(
                each,
                fields=tuple(
                    self.with_default(name, field, reader) for field in each.fields
                ),
            )
            for name, each in definitions.items()
        ]

    def definition(self, entry: Entry) -> Definition:
        key, body = entry
        name = key.text
        if not isinstance(body, Table):
            fix = did_you_mean(name, ("SCHEMA_VERSION", "TREESPEC_VERSION"))
            message = (
                f"type {quoted(name)} needs `kind` and `fields`, found {describe(body)}"
            )
            raise Mistake(key.at, message, fix or "indent them under the name")
        if not name.isidentifier():
            fix = "use letters, digits and underscores"
            self.findings.error(key.at, f"{quoted(name)} cannot name a type", fix)
        if name in PRIMITIVES or name == "None":
            self.findings.error(
                key.at, f"{name} is a built-in type", "choose another name"
            )
        self.allow_keys(body, ("kind", "fields", "doc"))
        kind, entries, doc = self.kind(key, body), self.entries(body), self.doc(body)
        if not entries and kind != "struct":
            part = "variant" if kind == "union" else "member"
            message = f"{kind} {name} is empty, so no value can have this type"
            raise Mistake(key.at, message, f"add a {part} under `fields`")
        if kind == "enum":
            return Definition(
                name, kind, key.at, members=self.members(entries), doc=doc
            )
        fields = tuple(self.field(name, kind, each) for each in entries)
        return Definition(name, kind, key.at, fields=fields, doc=doc)

    def kind(self, name: Scalar, body: Table) -> Kind:
        node, choices = body.get("kind"), "write `kind:` with struct, union or enum"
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
        self.allow_keys(body, ("type", "default", "doc"))
        if (default := body.get("default")) is not None:
            if kind == "union":
                self.findings.error(
                    default.at, "a union's variant cannot have a default", "remove it"
                )
            else:
                self.defaults[owner, key.text] = default
        return Field(
            key.text, self.field_type(key, body.get("type")), key.at, doc=self.doc(body)
        )

    def field_type(self, name: Scalar, node: Node | None) -> Type:
        try:
            if node is None or is_null(node):
                raise Mistake(name.at, f"field {quoted(name.text)} has no `type`")
            if not isinstance(node, Scalar):
                fix = "write a type such as List[int] or Dict[str, int]"
                raise Mistake(node.at, f"malformed type: found {describe(node)}", fix)
            return parse_type(node, self.names)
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

    def members(self, entries: Iterable[Entry]) -> tuple[Member, ...]:
        members: dict[int, Member] = {}
        for key, body in entries:
            node, doc = body, ""
            if isinstance(body, Table):
                self.allow_keys(body, ("value", "doc"))
                node, doc = body.get("value") or body, self.doc(body)
            if (number := integer(node)) is None:
                message = f"member {quoted(key.text)} needs a whole number, found {describe(node)}"
                self.findings.error(node.at, message)
            elif first := members.get(number):
                message = f"duplicate enum number {number}; {first.name} has it on line {first.at.line}"
                self.findings.error(node.at, message, "give each member its own number")
            else:
                members[number] = Member(key.text, number, key.at, doc)
        return tuple(members.values())

    def doc(self, body: Table) -> str:
        node = body.get("doc")
        if isinstance(node, Scalar):
            return "" if node.is_null else node.text.strip()
        if node is not None:
            self.findings.error(
                node.at,
                f"`doc` must be text, found {describe(node)}",
                "put it in quotes",
            )
        return ""

    def allow_keys(self, body: Table, allowed: tuple[str, ...]) -> None:
        for key, value in body.entries.values():
            if key.text in allowed:
                continue
            fix = did_you_mean(_OTHER_WORDS.get(key.text, key.text), allowed)
            if not fix and is_null(value):
                fix = "inside braces, text with a comma needs quotes"
            keys = f"the keys here are {', '.join(allowed)}"
            self.findings.error(key.at, f"unknown key {quoted(key.text)}", fix or keys)


def _bare_field_fix(key: Scalar, body: Node) -> str:
    text = body.text if isinstance(body, Scalar) and body.text else "int"
    if key.text in ("default", "doc"):
        return "indent it as far as the `type` above"
    if text.startswith("type:"):
        return "add a space after `type:`"
    return f"write `type: {text}`, indented under the name"
