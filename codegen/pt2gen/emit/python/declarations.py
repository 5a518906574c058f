"""What `_types.py` declares: annotations, defaults and docstrings."""

import json
from dataclasses import dataclass
from typing import Any

from pt2gen.emit.literals import docstring, literal, string
from pt2gen.model import (
    Definition,
    Field,
    Kind,
    Named,
    Primitive,
    Schema,
    Type,
    Wrapped,
    leaves,
)
from pt2gen.names import UNION_NAMES, Names, free_name

_STANDARD = {
    "dataclasses": ("dataclass", "field"),
    "enum": ("IntEnum",),
    "typing": ("TYPE_CHECKING", "Any", "Literal"),
}
_OWN = {"._base": ("Struct", "Union", "Variant"), "._stamp": ("require",)}
_HELPERS_OF_KIND = {
    "struct": ("dataclass", "Struct"),
    "union": ("Union", "TYPE_CHECKING", "Literal", "self", "cls"),
    "enum": ("IntEnum",),
}


@dataclass(frozen=True)
class Attribute:
    statement: str
    docstring: str


@dataclass(frozen=True)
class Declaration:
    name: str
    kind: Kind
    docstring: str
    attributes: list[Attribute]
    alias: str
    options: str  # a struct's arguments to `dataclass`
    tags: str  # a union's variants, as the arguments of `Literal`
    parameters: str  # and as the parameters of its constructors


def declarations_context(schema: Schema, names: Names) -> dict[str, object]:
    module = _TypesModule(schema, names)
    # Enums go first: a default may name a member while its class is being built.
    ordered = sorted(schema.definitions, key=lambda each: each.kind != "enum")
    declarations = [module.declare(each) for each in ordered]
    return {
        "declarations": declarations,
        "helpers": module.helpers,
        "imports": module.imports(),
    }


class _TypesModule:
    """The schema's names come first here. Whatever one would hide goes by another."""

    def __init__(self, schema: Schema, names: Names) -> None:
        self.schema, self.names = schema, names
        records = [each for each in schema.definitions if each.kind != "enum"]
        fields = {name for each in records for name in names.parts(each.name)}
        self.taken = fields | set(names.types.values())
        self.aliases = {}
        for name in names.types.values():
            if name in fields or name in UNION_NAMES:
                self.aliases[name] = free_name(name, self.taken)
                self.taken.add(self.aliases[name])
        self.helpers: dict[str, str] = {}
        self.helper("require")

    def helper(self, name: str) -> str:
        return self.helpers.setdefault(name, free_name(name, self.taken))

    def builtin(self, name: str) -> str:
        return f"{self.helper('builtins')}.{name}" if name in self.taken else name

    def type_name(self, name: str) -> str:
        return self.aliases.get(self.names.types[name], self.names.types[name])

    def imports(self) -> list[str]:
        lines = (
            [f"import {self._imported('builtins')}"]
            if "builtins" in self.helpers
            else []
        )
        for group in (_STANDARD, _OWN):
            for module, offered in group.items():
                if used := [self._imported(x) for x in offered if x in self.helpers]:
                    lines.append(f"from {module} import {', '.join(used)}")
            lines.append("")
        return lines

    def _imported(self, name: str) -> str:
        return name if self.helpers[name] == name else f"{name} as {self.helpers[name]}"

    def declare(self, definition: Definition) -> Declaration:
        for helper in _HELPERS_OF_KIND[definition.kind]:
            self.helper(helper)
        name, is_union = self.names.types[definition.name], definition.kind == "union"
        if is_union:
            self.helpers["classmethod"] = self.builtin("classmethod")
        variants = {
            self.names.part(definition.name, each.name): self.annotation(each.type)
            for each in (definition.fields if is_union else ())
        }
        # `Struct.__eq__` is slower than the dataclass's own, but finds NaN equal to NaN.
        has_float = any(Primitive("float") in leaves(x.type) for x in definition.fields)
        return Declaration(
            name=name,
            kind=definition.kind,
            docstring=docstring(
                definition.doc or f"The {definition.kind} {definition.name}."
            ),
            attributes=self.attributes(definition),
            alias=self.aliases.get(name, ""),
            options="slots=True, kw_only=True, repr=False" + ", eq=False" * has_float,
            tags=", ".join(f'"{tag}"' for tag in variants),
            parameters=", ".join(f"{tag}: {x} = ..." for tag, x in variants.items()),
        )

    def attributes(self, definition: Definition) -> list[Attribute]:
        rests = [f" = {member.value}" for member in definition.members]
        rests += [
            self.after_name(field, definition.kind) for field in definition.fields
        ]
        docs = [each.doc for each in definition.members or definition.fields]
        rows = zip(self.names.parts(definition.name), rests, docs, strict=True)
        return [Attribute(name + rest, docstring(doc)) for name, rest, doc in rows]

    def after_name(self, field: Field, kind: Kind) -> str:
        annotation = self.annotation(field.type)
        if kind == "union":
            return (
                f": {self.helper('Variant')}[{annotation}] = {self.helper('Variant')}()"
            )
        if field.default is None:
            return f": {annotation}"
        default = json.loads(field.default)
        value = self.value(default, field.type)
        if isinstance(default, (list, dict)) and value != "()":
            empty = {"[]": "list", "{}": "dict"}.get(value)
            factory = self.builtin(empty) if empty else f"lambda: {value}"
            value = f"{self.helper('field')}(default_factory={factory})"
        return f": {annotation} = {value}"

    def annotation(self, type_: Type) -> str:
        match type_:
            case Wrapped("optional", inner):
                return f"{self.annotation(inner)} | None"
            case Wrapped(wrapper, inner):
                key = f"{self.builtin('str')}, " if wrapper == "dict" else ""
                return f"{self.builtin(wrapper)}[{key}{self.annotation(inner)}]"
            case Named(name):
                return self.type_name(name)
            case Primitive("unit"):
                return f"{self.builtin('tuple')}[()]"
            case Primitive(name):
                return self.helper("Any") if name == "json" else self.builtin(name)

    def value(self, wire: Any, type_: Type) -> str:
        """The expression for a value that is given as JSON."""
        match type_:
            case Wrapped("optional", inner):
                return "None" if wire is None else self.value(wire, inner)
            case Wrapped("list", inner):
                return f"[{', '.join(self.value(item, inner) for item in wire)}]"
            case Wrapped("dict", inner):
                items = (
                    f"{string(k)}: {self.value(v, inner)}" for k, v in wire.items()
                )
                return "{" + ", ".join(items) + "}"
            case Named(name):
                return self.instance(wire, self.schema.by_name[name])
            case Primitive("unit"):
                return "()"
            case Primitive("bytes"):
                return repr(wire.encode())
            case Primitive("float") if isinstance(wire, str):
                return f"{self.builtin('float')}({string(wire)})"
        return literal(wire)

    def instance(self, wire: Any, definition: Definition) -> str:
        owner, cls = definition.name, self.type_name(definition.name)
        if definition.kind == "enum":
            member = self.names.part(owner, definition.members_by_value[wire].name)
            # Type checkers take `Enum._x__` for a plain attribute.
            return f'{cls}["{member}"]' if member[0] == "_" else f"{cls}.{member}"
        arguments = (
            f"{self.names.part(owner, key)}={self.value(item, definition.fields_by_name[key].type)}"
            for key, item in wire.items()
        )
        return f"{cls}({', '.join(arguments)})"
