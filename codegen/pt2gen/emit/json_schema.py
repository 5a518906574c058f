"""The emitter of JSON Schema, draft 2020-12."""

import json
from collections.abc import Sequence
from urllib.parse import quote

from pt2gen.plugin import (
    NOTICE,
    Definition,
    Described,
    Field,
    Files,
    Fixed,
    Named,
    Request,
    Schema,
    Type,
    Wrapped,
)

Json = dict[str, object]

_PRIMITIVES: dict[str, Json] = {
    "int": {"type": "integer"},
    "integer": {"type": "integer"},
    "number": {"type": "number"},
    "float": {
        "anyOf": [{"type": "number"}, {"enum": ["Infinity", "-Infinity", "NaN"]}]
    },
    "bool": {"type": "boolean"},
    "str": {"type": "string"},
    "bytes": {"type": "string"},
    "base64": {
        "type": "string",
        "contentEncoding": "base64",
        "pattern": "^([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$",
        "not": {"pattern": "\\n"},  # in some validators, `$` lets a last one pass
    },
    "unit": {"type": "array", "maxItems": 0},
    "json": {},
}


def emit(request: Request) -> Files:
    schema = request.schema
    roots = schema.roots or schema.by_name
    document = {
        "$comment": NOTICE,
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "description": f"Schema version {schema.version}, checksum {schema.checksum}",
        "anyOf": [_type(Named(name)) for name in roots] or [{"not": {}}],
        "$defs": {x.name: _described(x) | _form(x, schema) for x in schema.definitions},
    }
    return {"schema.json": json.dumps(document, indent=2) + "\n"}


def _form(definition: Definition, schema: Schema) -> Json:
    fields = definition.fields
    if definition.target:
        return _type(definition.target)
    if definition.kind == "enum":
        return _enum(definition)
    if definition.untagged:
        return {"anyOf": [{"title": x.name, **_field(x)} for x in fields]}
    if definition.tag is not None:
        return {"anyOf": [_tagged(definition.tag, x, schema) for x in fields]}
    if definition.kind == "union":
        return _object(_properties(fields), {"minProperties": 1, "maxProperties": 1})
    return _struct(definition, {})


def _enum(enum: Definition) -> Json:
    members = enum.members
    choices = [{"const": x.value, "title": x.name, **_described(x)} for x in members]
    if enum.base == "int":
        return {"type": "integer", "anyOf": choices}
    earlier = [{"const": old, **_renamed(x.name)} for x in members for old in x.was]
    return {"type": "string", "anyOf": choices + earlier}


def _tagged(tag: str, variant: Field, schema: Schema) -> Json:
    """The struct is written out, since by itself it would not allow the tag."""
    struct = schema.by_name[str(schema.expand(variant.type))]
    names = {"enum": [variant.name, *variant.was]}
    return _described(struct) | _described(variant) | _struct(struct, {tag: names})


def _struct(struct: Definition, tags: Json) -> Json:
    required = [x.name for x in struct.fields if x.is_required and not x.was]
    rules: Json = {"required": [*tags, *required]}
    if renamed := [_under_one_name(x) for x in struct.fields if x.was]:
        rules["allOf"] = renamed
    return _object(tags | _properties(struct.fields), rules, struct.extra)


def _under_one_name(field: Field) -> Json:
    given: list[Json] = [{"required": [name]} for name in (field.name, *field.was)]
    return {
        "oneOf": given if field.is_required else [*given, {"not": {"anyOf": given}}]
    }


def _object(properties: Json, rules: Json, extra: Type | None = None) -> Json:
    return {
        "type": "object",
        "properties": properties,
        **rules,
        "additionalProperties": _type(extra) if extra else False,
    }


def _properties(fields: Sequence[Field]) -> Json:
    earlier = {old: _type(x.type) | _renamed(x.name) for x in fields for old in x.was}
    return {**{x.name: _field(x) for x in fields}, **earlier}


def _field(field: Field) -> Json:
    default = {"default": json.loads(field.default)} if field.default else {}
    return {**_described(field), **_type(field.type), **default}


def _type(type_: Type) -> Json:
    match type_:
        case Wrapped("optional", inner):
            return {"anyOf": [{"type": "null"}, _type(inner)]}
        case Wrapped("list", inner):
            return {"type": "array", "items": _type(inner)}
        case Wrapped(_, inner):
            return {"type": "object", "additionalProperties": _type(inner)}
        case Fixed(items):
            size = {"minItems": len(items), "maxItems": len(items)}
            return {"type": "array", "prefixItems": list(map(_type, items)), **size}
        case Named(name):
            return {"$ref": f"#/$defs/{quote(name)}"}
    return _PRIMITIVES[type_.name]


def _described(part: Described) -> Json:
    if part.deprecated is None:
        return {"description": part.doc} if part.doc else {}
    text = f"{part.doc}\n\nDeprecated: {part.deprecated}".lstrip()
    return {"description": text, "deprecated": True}


def _renamed(name: str) -> Json:
    return {"description": f"An earlier name of {name}.", "deprecated": True}
