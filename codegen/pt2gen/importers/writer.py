"""Definitions to the text of a stamped schema, and of its annotations."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import yaml

from pt2gen.diagnostics import Diagnostic, Refusal
from pt2gen.frontend import SchemaFile, parse_schema
from pt2gen.frontend.limits import MAX_SCALAR
from pt2gen.model import Definition, Described, Field, Position

Yaml = dict[str, Any]
NOWHERE = Position(1, 1)  # an imported definition has no place until it is written


@dataclass(frozen=True)
class Imported:
    schema: SchemaFile
    notices: list[Diagnostic]
    root: str = ""
    annotations: bytes | None = None


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        # Only in double quotes do YAML's other line ends come back as they were.
        is_plain = data.replace("\n", "").isprintable()
        style = '"' if not is_plain else "|" if "\n" in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)


def is_writable(name: str) -> bool:
    """Whether a schema can have it as a key."""
    return name.isprintable() and len(name) <= MAX_SCALAR


def stamped_schema(
    origin: str,
    definitions: Iterable[Definition],
    constants: Mapping[str, Any],
    spell_default: Callable[[Any], Any] = lambda value: value,
) -> SchemaFile:
    content = {x.name: _definition(x, spell_default) for x in definitions}
    text = (
        f"{_text(content)}\n{_dump(dict(constants), flow=None if content else False)}"
    )
    try:
        return parse_schema("the imported schema", text.lstrip().encode()).stamped()
    except Refusal as refusal:
        first = refusal.diagnostics[0]
        message = f"cannot be written as a schema: {first.message}"
        details = (first.source_line.strip()[:100],) if first.source_line else ()
        raise Refusal(Diagnostic(message, origin, details=details)) from None


def annotations_text(definitions: Iterable[Definition]) -> bytes:
    """The docs and ids of the definitions."""
    content = {}
    for each in definitions:
        fields = {x.name: notes for x in each.fields if (notes := _field_notes(x))}
        if body := _notes(each) | ({"fields": fields} if fields else {}):
            content[each.name] = body
    return _text(content).encode()


def _text(content: Yaml) -> str:
    return "\n".join(_dump({name: body}) for name, body in content.items())


def _dump(content: Yaml, flow: bool | None = False) -> str:
    return yaml.dump(
        content,
        Dumper=_Dumper,
        sort_keys=False,
        allow_unicode=True,
        width=100,
        default_flow_style=flow,
    )


def _definition(definition: Definition, spell_default: Callable[[Any], Any]) -> Yaml:
    body: Yaml = {"kind": definition.kind, **_notes(definition)}
    if definition.target:
        return body | {"type": str(definition.target)}
    options = {
        "base": "str" if definition.base == "str" else None,
        "tag": definition.tag,
        "untagged": definition.untagged or None,
        "extra": definition.extra and str(definition.extra),
    }
    fields: Yaml = {x.name: _field(x, spell_default) for x in definition.fields}
    for member in definition.members:
        notes = _notes(member)
        fields[member.name] = (
            {"value": member.value, **notes} if notes else member.value
        )
    body |= {key: x for key, x in options.items() if x is not None}
    return body | {"fields": fields}


def _field(field: Field, spell_default: Callable[[Any], Any]) -> Yaml:
    body: Yaml = {"type": str(field.type)}
    if field.default is not None:
        body["default"] = spell_default(json.loads(field.default))
    if field.may_be_absent:
        body["required"] = False
    return body | _field_notes(field)


def _field_notes(field: Field) -> Yaml:
    notes = {"name": field.code_name, "id": field.id}
    return {key: x for key, x in notes.items() if x is not None} | _notes(field)


def _notes(part: Described) -> Yaml:
    notes = {"doc": part.doc, "deprecated": part.deprecated}
    return {key: text for key, x in notes.items() if (text := _prose(x or ""))}


def _prose(text: str) -> str:
    lines = text[:MAX_SCALAR].strip().splitlines()
    return "\n".join(
        "".join(c if c.isprintable() else " " for c in line).rstrip() for line in lines
    ).strip()
