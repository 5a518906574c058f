"""The emitter of JSON Schema, draft 2020-12."""

import json
from collections.abc import Sequence
from urllib.parse import quote

from pt2gen.emit import NOTICE
from pt2gen.model import Definition, Field, Named, Schema, Type, Wrapped

Json = dict[str, object]

_PRIMITIVES: dict[str, Json] = {
    "int": {"type": "integer"},
    "float": {
        "anyOf": [{"type": "number"}, {"enum": ["Infinity", "-Infinity", "NaN"]}]
    },
    "bool": {"type": "boolean"},
    "str": {"type": "string"},
    "bytes": {"type": "string"},
    "unit": {"type": "array", "maxItems": 0},
    "json": {},
}


def emit(schema: Schema, history: Sequence[Schema]) -> dict[str, str]:
    held = {name for x in schema.definitions for name in x.references if name != x.name}
    roots = [name for name in schema.by_name if name not in held] or list(
        schema.by_name
    )
    document = {
        "$comment": NOTICE,
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "description": f"Schema version {schema.version}, checksum {schema.checksum}",
        "anyOf": [_type(Named(name)) for name in roots] or [{"not": {}}],
        "$defs": {each.name: _definition(each) for each in schema.definitions},
    }
    return {"schema.json": json.dumps(document, indent=2) + "\n"}


def _definition(definition: Definition) -> Json:
    if definition.kind == "enum":
        members = definition.members
        choices = [
            {"const": x.value, "title": x.name, **_described(x.doc)} for x in members
        ]
        return {**_described(definition.doc), "type": "integer", "anyOf": choices}
    required = [field.name for field in definition.fields if field.default is None]
    exactly_one = {"minProperties": 1, "maxProperties": 1}
    return {
        **_described(definition.doc),
        "type": "object",
        "properties": {field.name: _field(field) for field in definition.fields},
        **(exactly_one if definition.kind == "union" else {"required": required}),
        "additionalProperties": False,
    }


def _field(field: Field) -> Json:
    default = {"default": json.loads(field.default)} if field.default else {}
    return {**_described(field.doc), **_type(field.type), **default}


def _type(type_: Type) -> Json:
    match type_:
        case Wrapped("optional", inner):
            return {"anyOf": [{"type": "null"}, _type(inner)]}
        case Wrapped("list", inner):
            return {"type": "array", "items": _type(inner)}
        case Wrapped(_, inner):
            return {"type": "object", "additionalProperties": _type(inner)}
        case Named(name):
            return {"$ref": f"#/$defs/{quote(name)}"}
    return _PRIMITIVES[type_.name]


def _described(doc: str) -> Json:
    return {"description": doc} if doc else {}
