"""What `_types.py` declares: annotations, defaults and docstrings."""

import base64
import json
from dataclasses import dataclass
from typing import Any

from pt2gen.acceptance import fits
from pt2gen.emit.python.literals import docstring, literal, string, tuple_text
from pt2gen.emit.python.names import (
    BUILTINS,
    UNION_NAMES,
    Names,
    alias_names,
    extra_name,
    free_name,
)
from pt2gen.model import (
    Definition,
    Described,
    Field,
    Fixed,
    Kind,
    Named,
    Primitive,
    Schema,
    Type,
    Wrapped,
    earlier_names,
    leaves,
)
from pt2gen.ordering import bottom_up

_STANDARD = {
    "enum": ("IntEnum",),
    "typing": ("TYPE_CHECKING", "Any", "Literal", "TypeAlias", "cast"),
}
_OWN = {
    "._base": (
        "ABSENT",
        "Absent",
        "Base64",
        "Integer",
        "StrEnum",
        "Struct",
        "Union",
        "Variant",
    ),
    "._decorators": (
        "DeprecatedField",
        "DeprecatedVariant",
        "deprecated",
        "field",
        "lazy_dataclass",
        "require_slots",
    ),
    "._stamp": ("require",),
}
_INEXACT = {Primitive("float"), Primitive("number"), Primitive("json")}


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
    decorators: list[str]
    bases: str
    tags: str  # a union's variants, as the arguments of `Literal`
    parameters: str  # and as the parameters of its constructors


def declarations_context(schema: Schema, names: Names) -> dict[str, object]:
    module = _TypesModule(schema, names)
    # Enums go first: a default may name a member while its class is being built.
    ordered = sorted(module.schema.definitions, key=lambda each: each.kind != "enum")
    declarations = [module.declare(each) for each in ordered]
    targets = {x.name: x for x in schema.definitions if x.target}
    needs = {k: [n for n in x.references if n in targets] for k, x in targets.items()}
    aliases = [module.type_alias(targets[name]) for name in bottom_up(needs)]
    return {
        "declarations": declarations,
        "aliases": aliases,
        "mixin_checks": module.mixin_checks,
        "helpers": module.helpers,
        "imports": module.imports(),
    }


class _TypesModule:
    """The schema's names come first here. Whatever one would hide goes by another."""

    def __init__(self, schema: Schema, names: Names) -> None:
        self.written, self.schema, self.names = schema, schema.without_aliases, names
        records = [each for each in schema.definitions if each.kind != "enum"]
        fields = {name for each in records for name in names.parts(each.name)}
        fields |= {extra_name(each) for each in records if each.extra}
        self.mixins: dict[str, str] = {}
        self.mixin_checks: list[str] = []
        self.taken = fields | set(names.types.values())
        self.aliases = {}
        for name in names.types.values():
            # mypy takes a name that is defined further down for the builtin of that name.
            if name in fields or name in UNION_NAMES or name in BUILTINS:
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
        mixins = [
            "from {} import {} as {}".format(*mixin.rsplit(".", 1), name)
            for mixin, name in sorted(self.mixins.items())
        ]
        for group in (_STANDARD, _OWN):
            lines += [*mixins, ""] * (group is _OWN and bool(mixins))
            for module, offered in group.items():
                if used := [self._imported(x) for x in offered if x in self.helpers]:
                    lines.append(f"from {module} import {', '.join(used)}")
            lines.append("")
        return lines

    def _imported(self, name: str) -> str:
        return name if self.helpers[name] == name else f"{name} as {self.helpers[name]}"

    def type_alias(self, alias: Definition) -> tuple[Attribute, str]:
        """With the statement that gives it a second name, if a field hides the first."""
        assert alias.target
        name, target = self.names.types[alias.name], self.annotation(alias.target)
        statement = f"{name}: {self.helper('TypeAlias')} = {target}"
        second = f"{self.aliases[name]} = {name}" if name in self.aliases else ""
        return Attribute(statement, docstring(_documentation(alias), "")), second

    def declare(self, definition: Definition) -> Declaration:
        name, is_union = self.names.types[definition.name], definition.kind == "union"
        for helper in ("TYPE_CHECKING", "Literal", "self", "cls") if is_union else ():
            self.helper(helper)
        if is_union:
            self.helpers["classmethod"] = self.builtin("classmethod")
        written = self.written.by_name[definition.name]
        variants = {
            self.names.part(definition.name, each.name): self.annotation(each.type)
            for each in (written.fields if is_union else ())
        }
        return Declaration(
            name=name,
            kind=definition.kind,
            docstring=docstring(_documentation(definition)),
            attributes=self.attributes(written),
            alias=self.aliases.get(name, ""),
            decorators=self.decorators(definition),
            bases=self.bases(definition),
            tags=", ".join(f'"{tag}"' for tag in variants),
            parameters=", ".join(f"{tag}: {x} = ..." for tag, x in variants.items()),
        )

    def decorators(self, definition: Definition) -> list[str]:
        found = []
        if definition.deprecated:
            found.append(
                f"{self.helper('deprecated')}({string(definition.deprecated)})"
            )
        if definition.kind == "struct":
            # `Struct.__eq__` is slower than a dataclass's, but finds NaN equal to NaN.
            has_nan = any(_INEXACT.intersection(leaves(x)) for x in definition.types)
            options = "eq=False" if has_nan or definition.mixin else ""
            found.append(f"{self.helper('lazy_dataclass')}({options})")
        return found

    def bases(self, definition: Definition) -> str:
        enum = "IntEnum" if definition.base == "int" else "StrEnum"
        base = self.helper(
            {"struct": "Struct", "union": "Union"}.get(definition.kind, enum)
        )
        if (mixin := definition.mixin) is None:
            return base
        if mixin not in self.mixins:
            self.mixins[mixin] = free_name(f"{definition.name}_mixin", self.taken)
            if definition.kind != "enum":
                check = f"{self.helper('require_slots')}({self.mixins[mixin]})"
                self.mixin_checks.append(check)
        return f"{self.mixins[mixin]}, {base}"

    def attributes(self, definition: Definition) -> list[Attribute]:
        rests = [f" = {literal(member.value)}" for member in definition.members]
        rests += [
            self.after_name(field, definition.kind) for field in definition.fields
        ]
        docs = map(_documentation, definition.members or definition.fields)
        rows = zip(self.names.parts(definition.name), rests, docs, strict=True)
        found = [Attribute(name + rest, docstring(doc)) for name, rest, doc in rows]
        if any(member.was for member in definition.members):
            aliases = alias_names(definition, self.names.types[definition.name])
            found += [Attribute(f"{k} = {literal(x)}", "") for k, x in aliases.items()]
        if definition.extra:
            entries = Field("", Wrapped("dict", definition.extra), definition.at, "{}")
            rest = self.after_name(entries, "struct")
            found.append(Attribute(extra_name(definition) + rest, ""))
        return found

    def after_name(self, field: Field, kind: Kind) -> str:
        annotation, value = self.annotation(field.type), ""
        if kind == "union":
            variant = self.helper(
                "DeprecatedVariant" if field.deprecated else "Variant"
            )
            return f": {variant}[{annotation}] = {variant}()"
        if field.may_be_absent:
            annotation += f" | {self.helper('Absent')}"
            value = self.helper("ABSENT")
        is_mutable = False
        if field.default is not None:
            type_, default = self.written.expand(field.type), json.loads(field.default)
            value = self.value(default, type_)
            is_mutable = value != "()" and (
                isinstance(default, (list, dict)) or self.is_untagged(type_, default)
            )
        factory = {"[]": "list", "{}": "dict"}.get(value)
        if field.deprecated:
            annotation = f"{self.helper('DeprecatedField')}[{annotation}]"
            if value:  # type checkers expect a descriptor here
                value, factory = (
                    f"{self.helper('cast')}({self.helper('Any')}, {value})",
                    None,
                )
        if is_mutable:
            factory = self.builtin(factory) if factory else f"lambda: {value}"
            value = f"{self.helper('field')}(default_factory={factory})"
        return f": {annotation} = {value}" if value else f": {annotation}"

    def is_untagged(self, type_: Type, default: Any) -> bool:
        if isinstance(type_, Wrapped):
            return default is not None and self.is_untagged(type_.inner, default)
        return isinstance(type_, Named) and self.schema.by_name[type_.name].untagged

    def annotation(self, type_: Type) -> str:
        match type_:
            case Wrapped("optional", inner):
                return f"{self.annotation(inner)} | None"
            case Wrapped(wrapper, inner):
                key = f"{self.builtin('str')}, " if wrapper == "dict" else ""
                return f"{self.builtin(wrapper)}[{key}{self.annotation(inner)}]"
            case Fixed(items):
                return (
                    f"{self.builtin('tuple')}[{', '.join(map(self.annotation, items))}]"
                )
            case Named(name):
                return self.type_name(name)
            case Primitive("base64"):
                return self.helper("Base64")
            case Primitive("integer"):
                return self.helper("Integer")
            case Primitive("number"):
                return f"{self.builtin('int')} | {self.builtin('float')}"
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
            case Fixed(types):
                return tuple_text(list(map(self.value, wire, types)))
            case Primitive("base64"):
                return repr(base64.b64decode(wire))
            case Primitive("float") if type(wire) is int:
                return repr(float(wire))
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
            value = earlier_names(definition).get(wire, wire)
            member = self.names.part(owner, definition.members_by_value[value].name)
            # Type checkers take `Enum._x__` for a plain attribute.
            return f'{cls}["{member}"]' if member[0] == "_" else f"{cls}.{member}"
        fields, types = definition.fields_by_name, self.schema.by_name
        if definition.untagged:
            wire = {
                next(k for k, x in fields.items() if fits(wire, x.type, types)): wire
            }
        elif (tag := definition.tag) is not None:
            wire = {wire[tag]: {key: item for key, item in wire.items() if key != tag}}
        wire = {earlier_names(definition).get(key, key): x for key, x in wire.items()}
        arguments = [
            f"{self.names.part(owner, key)}={self.value(item, fields[key].type)}"
            for key, item in wire.items()
            if key in fields
        ]
        further = {key: item for key, item in wire.items() if key not in fields}
        if further and definition.extra:
            entries = self.value(further, Wrapped("dict", definition.extra))
            arguments.append(f"{extra_name(definition)}={entries}")
        return f"{cls}({', '.join(arguments)})"


def _documentation(part: Described) -> str:
    notice = f"Deprecated: {part.deprecated}" if part.deprecated else ""
    return "\n\n".join(filter(None, (part.doc, notice)))
