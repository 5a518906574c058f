"""The small keys of a type, field or member, in a schema or in its annotations."""

from dataclasses import replace
from typing import Any, TypeVar

from pt2gen.diagnostics import did_you_mean, quoted
from pt2gen.frontend.findings import Findings
from pt2gen.frontend.nodes import (
    Items,
    Scalar,
    Table,
    boolean,
    describe,
    integer,
    is_null,
)
from pt2gen.model import LARGEST_ID, Definition, Field, Member

Part = TypeVar("Part", Definition, Field, Member)

TYPE_NOTES = ("doc", "deprecated", "was")
MEMBER_NOTES = (*TYPE_NOTES, "name")
FIELD_NOTES = (*MEMBER_NOTES, "id")

_OTHER_WORDS = {
    **dict.fromkeys(("description", "comment", "help"), "doc"),
    **dict.fromkeys(("members", "variants", "properties", "values"), "fields"),
    **dict.fromkeys(("alias", "aliases", "renamed_from"), "was"),
    "additionalProperties": "extra",
    "discriminator": "tag",
}


class KeyReader:
    def __init__(self, findings: Findings) -> None:
        self.findings = findings

    def allow(self, body: Table, allowed: tuple[str, ...]) -> None:
        for key, value in body.entries.values():
            if key.text in allowed:
                continue
            fix = did_you_mean(_OTHER_WORDS.get(key.text, key.text), allowed)
            if key.text == "optional" and "required" in allowed:
                fix = "write `required: false` if it may be absent, and Optional[T] if it may be null"
            if not fix and is_null(value):
                fix = "inside braces, text with a comma needs quotes"
            keys = f"the keys here are {', '.join(allowed)}"
            self.findings.error(key.at, f"unknown key {quoted(key.text)}", fix or keys)

    def noted(self, part: Part, body: Table) -> Part:
        """The part with the notes that `body` gives, over those that it has."""
        if body.entries.keys().isdisjoint(FIELD_NOTES):
            return part
        doc, deprecated = self.text(body, "doc"), self.text(body, "deprecated")
        notes: dict[str, Any] = {
            "doc": doc and doc.strip(),
            "deprecated": deprecated and deprecated.strip(),
            "was": self.earlier_names(body),
        }
        if notes["was"] is not None:
            notes["is_new"] = not notes["was"]
        if "deprecated" in body.entries and deprecated in (None, "", "true", "false"):
            fix = "write, for example, `deprecated: Use title.`"
            at = body.entries["deprecated"].key.at
            self.findings.error(at, "`deprecated` says what to use instead", fix)
        if not isinstance(part, Definition):
            notes["code_name"] = self.code_name(body)
        if isinstance(part, Field):
            notes["id"] = self.id(body)
        return replace(part, **{key: x for key, x in notes.items() if x is not None})

    def text(self, body: Table, key: str) -> str | None:
        node = body.get(key)
        if isinstance(node, Scalar):
            return None if node.is_null else node.text
        if node is not None:
            message = f"`{key}` must be text, found {describe(node)}"
            self.findings.error(node.at, message, "put it in quotes")
        return None

    def flag(self, body: Table, key: str) -> bool | None:
        if (node := body.get(key)) is None:
            return None
        if (truth := boolean(node)) is None:
            message = f"`{key}` must be true or false, found {describe(node)}"
            self.findings.error(
                node.at, message, f"write `{key}: true` or `{key}: false`"
            )
        return truth

    def code_name(self, body: Table) -> str | None:
        name = self.text(body, "name")
        if name is not None and not name.isidentifier():
            message = f"{quoted(name)} cannot be a name in code"
            at = body.entries["name"].value.at
            self.findings.error(at, message, "use letters, digits and underscores")
        return name

    def id(self, body: Table) -> int | None:
        if (node := body.get("id")) is None:
            return None
        if not 1 <= (number := integer(node) or 0) <= LARGEST_ID:
            message = (
                f"an id is a number from 1 to {LARGEST_ID}, found {describe(node)}"
            )
            self.findings.error(node.at, message, "write, for example, `id: 10`")
        return number

    def earlier_names(self, body: Table) -> tuple[str, ...] | None:
        if (node := body.get("was")) is None:
            return None
        items = node.items if isinstance(node, Items) else (node,)
        names = [x.text for x in items if isinstance(x, Scalar) and not x.is_null]
        if len(names) < len(items):
            message = f"`was` is a name or a list of names, found {describe(node)}"
            self.findings.error(node.at, message, "write, for example, `was: title`")
        return tuple(dict.fromkeys(names))
