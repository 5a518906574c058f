"""The expressions of `_encoders.py`."""

import json
from dataclasses import dataclass

from pt2gen.emit.literals import string
from pt2gen.emit.python.codec_module import CodecModule
from pt2gen.model import (
    Definition,
    Field,
    Kind,
    Named,
    Primitive,
    Schema,
    Type,
    Wrapped,
    is_optional,
)
from pt2gen.names import Names

_WRITERS = {
    "int": "integer_text",
    "float": "number_text",
    "bool": "boolean_text",
    "unit": "unit_text",
}


@dataclass(frozen=True)
class FieldEncoder:
    attribute: str
    assignment: str  # of what cannot stand inside an f-string; may be empty
    text: str  # an f-string


@dataclass(frozen=True)
class Encoder:
    name: str
    kind: Kind
    counts_depth: bool
    fields: list[FieldEncoder]


@dataclass(frozen=True)
class _Piece:
    """The JSON of a value: an expression's result between two fixed texts."""

    expression: str
    before: str = ""
    after: str = ""

    def whole(self) -> str:
        if self.before:
            return f'"{self.before}" + {self.expression} + "{self.after}"'
        return self.expression


def encoders_context(schema: Schema, names: Names) -> dict[str, object]:
    module = _Encoders(schema, names)
    module.use("Encoder")
    encoders = [module.encoder(each) for each in schema.definitions]
    return {"encoders": encoders, "imports": module.imports()}


class _Encoders(CodecModule):
    def encoder(self, definition: Definition) -> Encoder:
        self.use("Texts", "._output")
        if definition.kind == "enum":
            self.use("member_text")
        fields = [self.step(definition, field) for field in definition.fields]
        name = self.names.types[definition.name]
        return Encoder(name, definition.kind, self.counts_depth(definition), fields)

    def step(self, owner: Definition, field: Field) -> FieldEncoder:
        attribute, is_union = (
            self.names.part(owner.name, field.name),
            owner.kind == "union",
        )
        piece = self.piece(
            "obj.value" if is_union else f"obj.{attribute}", field.type, 1
        )
        hole, assignment = piece.expression, ""
        if isinstance(field.type, Wrapped) or not hole.isascii():
            hole = "text" if is_union else f"{attribute}_json"
            hole = hole if hole.isascii() else f"json_{owner.fields.index(field)}"
            assignment = f"{hole} = {piece.expression}"
        opening = "{" if is_union or field is owner.fields[0] else ", "
        closing = "}" if is_union or field is owner.fields[-1] else ""
        before = f"{opening}{json.dumps(field.name)}: {piece.before}"
        text = f"{_doubled(before)}{{{hole}}}{_doubled(piece.after + closing)}"
        return FieldEncoder(attribute, assignment, f"f{string(text)}")

    def piece(self, source: str, type_: Type, level: int) -> _Piece:
        key, item = ("k", "v") if level == 1 else (f"k{level}", f"v{level}")
        match type_:
            case Wrapped("optional", inner):
                present = self.piece(source, inner, level).whole()
                return _Piece(f'"null" if {source} is None else {present}')
            case Wrapped("list", inner):
                each = self.piece(item, inner, level + 1).whole()
                return _Piece(
                    f"texts.join([{each} for {item} in {self.use('array')}({source})])",
                    "[",
                    "]",
                )
            case Wrapped(_, inner):
                each = self.piece(item, inner, level + 1).whole()
                each = f"({each})" if is_optional(inner) else each
                pair = f'texts[{key}] + ": " + {each}'
                return _Piece(
                    f"texts.join([{pair} for {key}, {item} in {self.use('entries')}({source})])",
                    "{",
                    "}",
                )
            case Named(name) if self.schema.by_name[name].kind == "enum":
                return _Piece(f"member_text({source}, t.{self.names.types[name]})")
            case Named(name):
                depth = self.depth_argument(name, level)
                return _Piece(
                    f"encode_{self.names.types[name]}({source}, texts{depth})"
                )
            case Primitive("str"):
                return _Piece(f"texts[{source}]")
            case Primitive("bytes"):
                return _Piece(f"texts[bytes.decode({source})]")
            case Primitive("json"):
                return _Piece(f"{self.use('dumps', 'json')}({source})")
            case Primitive(name):
                return _Piece(f"{self.use(_WRITERS[name])}({source})")


def _doubled(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
