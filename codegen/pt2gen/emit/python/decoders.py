"""The expressions of `_decoders.py`."""

import json
from dataclasses import dataclass

from pt2gen.emit.literals import literal, string
from pt2gen.emit.python.codec_module import CodecModule
from pt2gen.model import Definition, Kind, Named, Primitive, Schema, Type, Wrapped
from pt2gen.names import Names

_CHECKS = {"int": "integer", "float": "number", "bool": "boolean", "unit": "unit"}


@dataclass(frozen=True)
class FieldDecoder:
    key: str
    attribute: str
    expression: str


@dataclass(frozen=True)
class Decoder:
    name: str
    kind: Kind
    counts_depth: bool
    fields: list[FieldDecoder]
    fill_in: str  # the statement for a struct that lacks fields


def decoders_context(schema: Schema, names: Names) -> dict[str, object]:
    module = _Decoders(schema, names)
    module.use("Decoder")
    decoders = [module.decoder(each) for each in schema.definitions]
    return {"decoders": decoders, "imports": module.imports()}


class _Decoders(CodecModule):
    def decoder(self, definition: Definition) -> Decoder:
        self.use("Any", "typing")
        self.use("Strings")
        if definition.kind == "enum":
            self.use("integer")
        fields = []
        for field in definition.fields:
            key = string(field.name)
            source = "tree[tag]" if definition.kind == "union" else f"tree[{key}]"
            attribute = self.names.part(definition.name, field.name)
            fields.append(
                FieldDecoder(key, attribute, self.expression(source, field.type, 1))
            )
        defaults = {
            x.name: json.loads(x.default) for x in definition.fields if x.default
        }
        fill_in = "raise TypeError"
        if defaults:
            fill_in = f"tree = {self.use('completed')}(tree, {len(fields)}, {literal(defaults)})"
        name = self.names.types[definition.name]
        return Decoder(
            name, definition.kind, self.counts_depth(definition), fields, fill_in
        )

    def expression(self, source: str, type_: Type, level: int) -> str:
        key, item = ("k", "v") if level == 1 else (f"k{level}", f"v{level}")
        match type_:
            case Wrapped("optional", inner):
                return f"None if {source} is None else {self.expression(source, inner, level)}"
            case Wrapped("list", inner):
                each = self.expression(item, inner, level + 1)
                return f"[{each} for {item} in {self.use('array')}({source})]"
            case Wrapped(_, inner):
                each = self.expression(item, inner, level + 1)
                return f"{{text[{key}]: {each} for {key}, {item} in {self.use('entries')}({source})}}"
            case Named(name) if self.schema.by_name[name].kind == "enum":
                return f"members_{self.names.types[name]}[integer({source})]"
            case Named(name):
                depth = self.depth_argument(name, level)
                return f"decode_{self.names.types[name]}({source}, text{depth})"
            case Primitive("str"):
                return f"text[{source}]"
            case Primitive("bytes"):
                return f"str.encode({source})"
            case Primitive(name):
                return (
                    source if name == "json" else f"{self.use(_CHECKS[name])}({source})"
                )
