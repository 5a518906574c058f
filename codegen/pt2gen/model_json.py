"""The model as JSON, for generators in other languages. docs/generator/plugins.md has the format."""

import json

from pt2gen.model import (
    Definition,
    Field,
    Fixed,
    Member,
    Named,
    Schema,
    Type,
    Wrapped,
)

FORMAT = 1
"""Rises only when a key goes or changes its meaning."""

Json = dict[str, object]


def model_json(schema: Schema) -> str:
    document = {
        "format": FORMAT,
        "version": schema.version,
        "checksum": schema.checksum,
        "constants": dict(schema.constants),
        "types": list(map(_definition, schema.definitions)),
    }
    return json.dumps(document, indent=2)


def _definition(definition: Definition) -> Json:
    entry = _described(definition) | {"kind": definition.kind}
    if definition.target:
        return entry | {"target": _type(definition.target)}
    if definition.kind == "enum":
        members = [_part(x) | {"value": x.value} for x in definition.members]
        return entry | {"base": definition.base, "members": members}
    if definition.kind == "union":
        entry |= {"tag": definition.tag, "untagged": definition.untagged}
        return entry | {"variants": list(map(_variant, definition.fields))}
    extra = definition.extra and _type(definition.extra)
    return entry | {"extra": extra, "fields": list(map(_field, definition.fields))}


def _described(part: Definition | Field | Member) -> Json:
    return {
        "name": part.name,
        "line": part.at.line,
        "doc": part.doc,
        "deprecated": part.deprecated,
        "was": part.was,
    }


def _part(part: Field | Member) -> Json:
    return _described(part) | {"code_name": part.code_name or part.name}


def _variant(field: Field) -> Json:
    return _part(field) | {"id": field.id, "type": _type(field.type)}


def _field(field: Field) -> Json:
    # The default stays text: some parsers would round its numbers.
    presence = {"required": field.is_required, "default_json": field.default}
    return _variant(field) | presence


def _type(type_: Type) -> Json:
    match type_:
        case Named(name):
            return {"kind": "named", "name": name}
        case Wrapped(wrapper, inner):
            return {"kind": wrapper, "of": _type(inner)}
        case Fixed(items):
            return {"kind": "tuple", "items": list(map(_type, items))}
    return {"kind": type_.name}
