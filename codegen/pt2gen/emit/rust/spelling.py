"""The schema's types and defaults as Rust expressions."""

import json
from collections.abc import Container

from pt2gen.emit.rust import syntax
from pt2gen.emit.rust.names import TYPES, part_names
from pt2gen.model import is_optional
from pt2gen.ordering import bottom_up, holders_of
from pt2gen.plugin import Definition, Fixed, Named, Primitive, Schema, Type, Wrapped

_PRIMITIVES = {
    "int": "i64",
    "float": "f64",
    "bool": "bool",
    "str": "String",
    "bytes": "String",
    "integer": "json::Integer",
    "number": "json::Number",
    "base64": "json::Base64",
    "unit": "json::Unit",
    "json": "json::Value",
}
_LONGEST_TUPLE = 12  # that the standard library can print and compare

# The JSON of each type's `Default`.
_ZEROS = {
    **{"int": "0", "integer": "0", "float": "0.0", "bool": "false", "json": "null"},
    **{"str": '""', "bytes": '""', "base64": '""', "unit": "[]"},
    **{"list": "[]", "dict": "{}", "optional": "null"},
}


class Spelling:
    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.names = TYPES.types(schema)
        self.long_tuples: dict[str, list[str]] = {}
        """The tuple structs that the types so far have needed, with their parameters."""
        self._holds = {
            x.name: {name for each in x.fields for name in self._inside(each.type)}
            for x in schema.without_aliases.definitions
        }
        self._finite = set(bottom_up(self._holds))

    def _inside(self, type_: Type) -> set[str]:
        """The types that lie in the value itself, not on the heap."""
        match self.schema.expand(type_):
            case Named(name):
                return {name}
            case Wrapped("optional", inner):
                return self._inside(inner)
            case Fixed(items):
                return {name for item in items for name in self._inside(item)}
        return set()

    def boxed_in(self, owner: Definition) -> set[str]:
        """The types that hold the owner, and so need a box where it holds them."""
        if owner.name in self._finite or owner.kind == "alias":
            return set()
        return holders_of({owner.name}, self._holds)

    def type(self, type_: Type, boxed: Container[str] = ()) -> str:
        match type_:
            case Primitive(name):
                return _PRIMITIVES[name]
            case Named(name):
                target = self.schema.by_name[name].target
                if target and any(x in boxed for x in self._inside(target)):
                    return self.type(target, boxed)
                return f"Box<{self.names[name]}>" if name in boxed else self.names[name]
            case Fixed(items):
                return self._tuple([self.type(item, boxed) for item in items])
            case Wrapped("list", inner):
                return f"Vec<{self.type(inner)}>"
            case Wrapped("dict", inner):
                return f"json::Map<{self.type(inner)}>"
        inner_text = self.type(type_.inner, boxed)
        return inner_text if self.is_optional(type_.inner) else f"Option<{inner_text}>"

    def _tuple(self, items: list[str]) -> str:
        if len(items) <= _LONGEST_TUPLE:
            return f"({', '.join(items)}{',' * (len(items) == 1)})"
        name = TYPES.free(f"Tuple{len(items)}", self.names.values())
        self.long_tuples[name] = [f"T{place}" for place in range(len(items))]
        return f"{name}<{', '.join(items)}>"

    def is_optional(self, type_: Type) -> bool:
        return is_optional(self.schema.expand(type_))

    def is_floats(self, type_: Type) -> bool:
        """Whether it is a float, in any wrappers."""
        type_ = self.schema.expand(type_)
        while isinstance(type_, Wrapped):
            type_ = type_.inner
        return type_ == Primitive("float")

    def is_zero(self, type_: Type, default: str) -> bool:
        """Whether a default is that of its Rust type."""
        match self.schema.expand(type_):
            case Primitive(kind) | Wrapped(kind):
                return _ZEROS.get(kind) == default
        return False

    def value(self, type_: Type, default: str) -> str:
        """A literal if it has no parts, and else a call that reads its JSON."""
        return self._literal(self.schema.expand(type_), default) or (
            f"json::fields::default({syntax.string(default)})"
        )

    def _literal(self, type_: Type, default: str) -> str | None:
        value = json.loads(default)
        match type_:
            case Primitive("int" | "bool"):
                return default
            case Primitive("float"):
                return syntax.real(float(value))
            case Primitive("str" | "bytes"):
                return f"{syntax.string(value)}.to_owned()"
            case Wrapped("optional", inner):
                literal = self._literal(inner, default)
                return literal and f"Some({literal})"
            case Named(name) if (enum := self.schema.by_name[name]).kind == "enum":
                if member := enum.members_by_value.get(value):
                    return f"{self.names[name]}::{part_names(enum)[member.name]}"
        return None
