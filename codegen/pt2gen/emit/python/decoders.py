"""The expressions of `_decoders.py`."""

import json
from dataclasses import dataclass, field

from pt2gen.emit.python.codec_module import CodecModule, deeper, field_keys
from pt2gen.emit.python.literals import literal, string, tuple_text
from pt2gen.emit.python.names import Names, extra_name
from pt2gen.model import (
    Definition,
    Fixed,
    Named,
    Primitive,
    Schema,
    Type,
    Wrapped,
    earlier_names,
    leaves,
)

_CHECKS = {
    "int": "integer",
    "float": "number",
    "integer": "whole_number",
    "number": "any_number",
    "bool": "boolean",
    "unit": "unit",
    "base64": "binary",
}


@dataclass(frozen=True)
class FieldDecoder:
    pattern: str  # that a variant's name matches
    attribute: str
    expression: str


@dataclass
class Decoder:
    name: str
    form: str  # "struct", "union", "untagged" or "enum"
    counts_depth: bool
    constants: list[str] = field(default_factory=list)
    is_remembered: bool = False
    opening: list[str] = field(default_factory=list)  # lines before the object is made
    fields: list[FieldDecoder] = field(default_factory=list)


def decoders_context(schema: Schema, names: Names) -> dict[str, object]:
    module = _Decoders(schema, names)
    module.use("Decoder")
    decoders = [module.decoder(each) for each in schema.definitions]
    return {"decoders": decoders, "imports": module.imports()}


class _Decoders(CodecModule):
    def decoder(self, definition: Definition) -> Decoder:
        self.use("Any", "typing")
        self.use("Strings")
        form = "untagged" if definition.untagged else definition.kind
        name = self.names.types[definition.name]
        out = Decoder(name, form, self.counts_depth(definition))
        getattr(self, form)(definition, out)
        return out

    def enum(self, enum: Definition, out: Decoder) -> None:
        members = f"members_{out.name}"
        value = "int(member)" if enum.base == "int" else "member._value_"
        out.constants = [f"{members} = {{{value}: member for member in t.{out.name}}}"]
        out.constants += [
            f"{members}[{string(old)}] = {members}[{string(new)}]"
            for old, new in earlier_names(enum).items()
        ]
        out.opening = [f"return {self.expression('tree', Named(enum.name), 1)}"]

    def struct(self, struct: Definition, out: Decoder) -> None:
        for each in struct.fields:
            key = string(each.name)
            value = self.expression(f"tree[{key}]", each.type, 1)
            if each.may_be_absent:
                value = (
                    f"{self.use('ABSENT', '._base')} if {key} not in tree else {value}"
                )
            attribute = self.names.part(struct.name, each.name)
            out.fields.append(FieldDecoder(key, attribute, value))
        if earlier := earlier_names(struct):
            out.opening.append(
                f"tree = {self.use('renamed')}(tree, {literal(earlier)})"
            )
        defaults = {x.name: json.loads(x.default) for x in struct.fields if x.default}
        if struct.extra or any(each.may_be_absent for each in struct.fields):
            self.open_struct(struct, out)
            out.opening += [f"tree = {literal(defaults)} | tree"] * bool(defaults)
            return
        size, fill_in = len(struct.fields), "raise TypeError"
        if defaults:
            fill_in = (
                f"tree = {self.use('completed')}(tree, {size}, {literal(defaults)})"
            )
        out.opening += [
            f"if type(tree) is not dict or len(tree) != {size}:",
            f"    {fill_in}",
        ]

    def open_struct(self, struct: Definition, out: Decoder) -> None:
        """One whose count of keys tells nothing."""
        keys, test = f"keys_{out.name}", "type(tree) is not dict"
        out.constants = [f"{keys} = {field_keys(struct)}"]
        if struct.extra:
            each = self.expression("v", struct.extra, 1, nested=2)
            value = f"{{text[k]: {each} for k, v in tree.items() if k not in {keys}}}"
            out.fields.append(FieldDecoder("", extra_name(struct), value))
        else:
            test += f" or not {keys}.issuperset(tree)"
        out.opening += [f"if {test}:", "    raise TypeError"]

    def union(self, union: Definition, out: Decoder) -> None:
        out.opening = ["if type(tree) is not dict:", "    raise TypeError"]
        if union.tag is None:
            out.opening.append("[tag] = tree")
            self.variants(union, out, "tree[tag]", 1)
        else:
            out.opening.append(f"tag = text[tree[{string(union.tag)}]]")
            out.opening.append(
                f"rest = {self.use('without')}(tree, {string(union.tag)})"
            )
            self.variants(union, out, "rest", 0)

    def untagged(self, union: Definition, out: Decoder) -> None:
        self.use("WRONG_VARIANT")
        self.variants(union, out, "tree", 0)
        # With one such variant alone, nothing inside the value is read twice.
        if sum(map(self.holds_records, union.types)) > 1:
            out.is_remembered = bool(self.use("remembered"))

    def holds_records(self, type_: Type) -> bool:
        named = (x.name for x in leaves(type_) if isinstance(x, Named))
        return any(self.schema.by_name[name].kind != "enum" for name in named)

    def variants(
        self, union: Definition, out: Decoder, source: str, level: int
    ) -> None:
        out.fields = [
            FieldDecoder(
                " | ".join(map(string, dict.fromkeys((each.name, *each.was)))),
                self.names.part(union.name, each.name),
                self.expression(source, each.type, level),
            )
            for each in union.fields
        ]

    def expression(self, source: str, type_: Type, level: int, nested: int = 1) -> str:
        """`level` is how far `source` lies below the tree; `nested` counts loops."""
        key, item = self.variables(nested)
        match type_:
            case Wrapped("optional", inner):
                present = self.expression(source, inner, level, nested)
                return f"None if {source} is None else {present}"
            case Wrapped("list", inner):
                each = self.expression(item, inner, level + 1, nested + 1)
                return f"[{each} for {item} in {self.use('array')}({source})]"
            case Wrapped(_, inner):
                each = self.expression(item, inner, level + 1, nested + 1)
                return f"{{text[{key}]: {each} for {key}, {item} in {self.use('entries')}({source})}}"
            case Fixed(types):
                arrays = [f"{self.use('sized')}({source}, list, {len(types)})"]
                arrays += [source] * (len(types) - 1)
                return tuple_text(
                    [
                        self.expression(f"{arrays[i]}[{i}]", inner, level + 1, nested)
                        for i, inner in enumerate(types)
                    ]
                )
            case Named(name) if (enum := self.schema.by_name[name]).kind == "enum":
                value = self.expression(source, Primitive(enum.base), level)
                return f"members_{self.names.types[name]}[{value}]"
            case Named(name):
                depth = self.depth_argument(name, level)
                return f"decode_{self.names.types[name]}({source}, text{depth})"
            case Primitive("str"):
                return f"text[{source}]"
            case Primitive("bytes"):
                return f"str.encode({source})"
            case Primitive("json"):
                return f"{self.use('plain')}({source}, {deeper(level)})"
            case Primitive(name):
                return f"{self.use(_CHECKS[name])}({source})"
