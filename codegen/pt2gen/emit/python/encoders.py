"""The expressions of `_encoders.py`."""

import json
from dataclasses import dataclass

from pt2gen.emit.python.codec_module import CodecModule, deeper, field_keys
from pt2gen.emit.python.literals import string
from pt2gen.emit.python.names import Names, extra_name
from pt2gen.model import (
    Definition,
    Field,
    Fixed,
    Named,
    Primitive,
    Schema,
    Type,
    Wrapped,
    is_optional,
)

_WRITERS = {
    "int": "integer_text",
    "float": "number_text",
    "integer": "integer_text",
    "number": "any_number_text",
    "bool": "boolean_text",
    "unit": "unit_text",
    "base64": "binary_text",
}


@dataclass(frozen=True)
class FieldEncoder:
    attribute: str
    statement: str  # for what cannot stand inside an f-string; may be empty
    text: str  # an expression
    may_be_absent: bool = False


@dataclass(frozen=True)
class Encoder:
    name: str
    form: str  # "struct", "open" if its keys vary, "union" or "enum"
    counts_depth: bool
    fields: list[FieldEncoder]
    result: str = ""  # an enum's text, or the entries of a struct's further keys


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
        name, counts = self.names.types[definition.name], self.counts_depth(definition)
        if definition.kind == "enum":
            text = self.piece("obj", Named(definition.name), 1).whole()
            return Encoder(name, "enum", counts, [], text)
        if definition.extra or any(x.may_be_absent for x in definition.fields):
            fields = [self.entry(definition, x) for x in definition.fields]
            return Encoder(name, "open", counts, fields, self.further(definition))
        is_bare = definition.untagged or definition.tag is not None
        step = self.bare_variant if is_bare else self.step
        fields = [step(definition, field) for field in definition.fields]
        return Encoder(name, definition.kind, counts, fields)

    def entry(self, struct: Definition, field: Field) -> FieldEncoder:
        attribute = self.names.part(struct.name, field.name)
        if field.may_be_absent:
            self.use("ABSENT", "._base")
        value = self.operand(f"obj.{attribute}", field.type, 1, 1)
        text = f"{string(json.dumps(field.name) + ': ')} + {value}"
        return FieldEncoder(attribute, "", text, field.may_be_absent)

    def further(self, struct: Definition) -> str:
        if struct.extra is None:
            return ""
        entries = (
            f"{self.use('further')}(obj.{extra_name(struct)}, {field_keys(struct)})"
        )
        each = self.operand("v", struct.extra, 1, 2)
        return f'[texts[k] + ": " + {each} for k, v in {entries}]'

    def bare_variant(self, union: Definition, variant: Field) -> FieldEncoder:
        attribute = self.names.part(union.name, variant.name)
        text, check = self.piece("obj.value", variant.type, 0).whole(), ""
        if union.tag is not None:
            tag = string(f"{json.dumps(union.tag)}: {json.dumps(variant.name)}")
            text = f"{self.use('tagged_text')}({tag}, {text})"
            if (struct := self.schema.by_name[str(variant.type)]).extra:
                extra = f"obj.value.{extra_name(struct)}"
                check = f"{self.use('further')}({extra}, {{{string(union.tag)}}})"
        return FieldEncoder(attribute, check, text)

    def step(self, owner: Definition, field: Field) -> FieldEncoder:
        attribute, is_union = (
            self.names.part(owner.name, field.name),
            owner.kind == "union",
        )
        piece = self.piece(
            "obj.value" if is_union else f"obj.{attribute}", field.type, 1
        )
        hole, assignment = piece.expression, ""
        if isinstance(field.type, (Wrapped, Fixed)) or not hole.isascii():
            hole = "text" if is_union else f"{attribute}_json"
            hole = hole if hole.isascii() else f"json_{owner.fields.index(field)}"
            assignment = f"{hole} = {piece.expression}"
        opening = "{" if is_union or field is owner.fields[0] else ", "
        closing = "}" if is_union or field is owner.fields[-1] else ""
        before = f"{opening}{json.dumps(field.name)}: {piece.before}"
        text = f"{_doubled(before)}{{{hole}}}{_doubled(piece.after + closing)}"
        return FieldEncoder(attribute, assignment, f"f{string(text)}")

    def operand(self, source: str, type_: Type, level: int, nested: int) -> str:
        text = self.piece(source, type_, level, nested).whole()
        return f"({text})" if is_optional(type_) else text

    def piece(self, source: str, type_: Type, level: int, nested: int = 1) -> _Piece:
        """`level` is how far `source` lies below the object; `nested` counts loops."""
        key, item = self.variables(nested)
        match type_:
            case Wrapped("optional", inner):
                present = self.piece(source, inner, level, nested).whole()
                return _Piece(f'"null" if {source} is None else {present}')
            case Fixed(types):
                tuples = [f"{self.use('sized')}({source}, tuple, {len(types)})"]
                tuples += [source] * (len(types) - 1)
                items = (
                    self.piece(f"{tuples[i]}[{i}]", inner, level + 1, nested).whole()
                    for i, inner in enumerate(types)
                )
                return _Piece(f"texts.join([{', '.join(items)}])", "[", "]")
            case Wrapped("list", inner):
                each = self.piece(item, inner, level + 1, nested + 1).whole()
                return _Piece(
                    f"texts.join([{each} for {item} in {self.use('array')}({source})])",
                    "[",
                    "]",
                )
            case Wrapped(_, inner):
                each = self.operand(item, inner, level + 1, nested + 1)
                pair = f'texts[{key}] + ": " + {each}'
                return _Piece(
                    f"texts.join([{pair} for {key}, {item} in {self.use('entries')}({source})])",
                    "{",
                    "}",
                )
            case Named(name) if (enum := self.schema.by_name[name]).kind == "enum":
                arguments = f"{source}, t.{self.names.types[name]}"
                if enum.base == "int":
                    return _Piece(f"{self.use('member_text')}({arguments})")
                return _Piece(f"{self.use('string_member_text')}({arguments}, texts)")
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
                return _Piece(f"{self.use('plain_text')}({source}, {deeper(level)})")
            case Primitive(name):
                return _Piece(f"{self.use(_WRITERS[name])}({source})")


def _doubled(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
