"""The schema's types and values as C++ expressions."""

import base64
import json
from collections.abc import Container
from dataclasses import dataclass, replace
from typing import Any

from pt2gen.acceptance import fits
from pt2gen.emit.cpp import layout
from pt2gen.emit.cpp.names import UNION_MEMBERS, global_names, helper_names, part_names
from pt2gen.model import earlier_names, is_optional
from pt2gen.ordering import bottom_up, holders_of
from pt2gen.plugin import (
    Definition,
    Field,
    Fixed,
    Named,
    Primitive,
    Schema,
    Type,
    Wrapped,
)

_PRIMITIVES = {
    "int": "std::int64_t",
    "integer": "Integer",
    "float": "double",
    "number": "Number",
    "bool": "bool",
    "str": "std::string",
    "bytes": "Bytes",
    "base64": "Binary",
    "unit": "std::tuple<>",
    "json": "Json",
}


@dataclass(frozen=True)
class Scope:
    """Where a type is written."""

    hiding: Container[str] = ()  # the members of the class around it
    prefix: str = ""  # for each of the schema's own types
    cycle: frozenset[str] = frozenset()  # an optional that holds one of these is a Box

    @property
    def on_heap(self) -> "Scope":
        return replace(self, cycle=frozenset())


class Spelling:
    def __init__(self, schema: Schema, namespace: str) -> None:
        self.schema, self.namespace = schema, namespace
        self.names = global_names(schema)
        self.parts = {
            x.name: part_names(x, self.names[x.name]) for x in schema.definitions
        }
        self.helpers = {
            x.name: helper_names(x, self.names[x.name]) for x in schema.definitions
        }
        structs = [x for x in schema.definitions if x.kind == "struct"]
        holds = {
            x.name: {name for each in x.fields for name in self._inline(each.type)}
            for x in structs
        }
        tangled = holds.keys() - bottom_up(holds)
        self._cycles = {x: frozenset(holders_of({x}, holds)) for x in tangled}
        needs = {x.name: self._needs(x) for x in structs}
        self.structs = [schema.by_name[name] for name in bottom_up(needs)]
        """Each after those that it holds by value."""

    def _inline(self, type_: Type, boxed: frozenset[str] = frozenset()) -> set[str]:
        """The structs that lie inside a value. A union keeps its variants out of sight."""
        match self.schema.expand(type_):
            case Named(name) if self.schema.by_name[name].kind == "struct":
                return {name}
            case Wrapped("optional", inner):
                return set() if self._inline(inner) & boxed else self._inline(inner)
            case Fixed(items):
                return {name for item in items for name in self._inline(item, boxed)}
        return set()

    def _needs(self, struct: Definition) -> set[str]:
        cycle = self.scope(struct).cycle
        types = [
            Wrapped("optional", x.type) if x.may_be_absent else x.type
            for x in struct.fields
        ]
        return {name for type_ in types for name in self._inline(type_, cycle)}

    def scope(self, owner: Definition) -> Scope:
        hiding = {*self.parts[owner.name].values(), *self.helpers[owner.name].values()}
        hiding |= UNION_MEMBERS if owner.kind == "union" else set()
        return Scope(hiding, cycle=self._cycles.get(owner.name, frozenset()))

    def _name(self, name: str, scope: Scope) -> str:
        return f"::{self.namespace}::{name}" if name in scope.hiding else name

    def type(self, type_: Type, scope: Scope) -> str:
        match type_:
            case Primitive(name):
                return self._name(_PRIMITIVES[name], scope)
            case Named(name):
                target = self.schema.by_name[name].target
                if target and self._inline(target) & scope.cycle:
                    return self.type(target, scope)
                return scope.prefix + self._name(self.names[name], scope)
            case Fixed(items):
                return f"std::tuple<{', '.join(self.type(x, scope) for x in items)}>"
            case Wrapped("list", inner):
                return f"std::vector<{self.type(inner, scope.on_heap)}>"
            case Wrapped("dict", inner):
                return f"{self._name('Dict', scope)}<{self.type(inner, scope.on_heap)}>"
        if self._inline(type_.inner) & scope.cycle:
            return (
                f"{self._name('Box', scope)}<{self.type(type_.inner, scope.on_heap)}>"
            )
        return f"std::optional<{self.type(type_.inner, scope)}>"

    def field_type(self, field: Field, scope: Scope) -> str:
        held = Wrapped("optional", field.type) if field.may_be_absent else field.type
        return self.type(held, scope)

    def value(self, value: Any, type_: Type, scope: Scope) -> str:
        """An expression that converts to the type, from a JSON value that fits it."""
        spelled = self.type(type_, scope)
        match type_:
            case Primitive(name):
                return self._primitive(value, name, spelled)
            case Named(name):
                return self._named(value, self.schema.by_name[name], scope)
            case Fixed(items):
                pairs = zip(value, items, strict=True)
                parts = [self.value(*pair, scope) for pair in pairs]
            case Wrapped("list", inner):
                parts = [self.value(x, inner, scope.on_heap) for x in value]
            case Wrapped("dict", inner):
                parts = [
                    f"{{{_key(key)}, {self.value(x, inner, scope.on_heap)}}}"
                    for key, x in value.items()
                ]
            case _ if value is None:
                return f"{spelled}()"
            case _:
                return self._present(value, type_.inner, scope)
        return f"{spelled}{{{', '.join(parts)}}}"

    def _present(self, value: Any, inner: Type, scope: Scope) -> str:
        holder = self.type(Wrapped("optional", inner), scope)
        is_boxed = self._inline(inner) & scope.cycle
        held = self.value(value, inner, scope.on_heap if is_boxed else scope)
        is_nested = is_optional(self.schema.expand(inner))
        return f"{holder}({held})" if is_boxed or is_nested else held

    def _primitive(self, value: Any, name: str, spelled: str) -> str:
        match name:
            case "json":
                return self._json(value, spelled)
            case "base64":
                return f"{spelled}{{{', '.join(map(str, base64.b64decode(value)))}}}"
            case "str" | "bytes":
                return layout.sized_string(value, spelled)
            case "float":
                return layout.real(float(value))
            case "bool":
                return json.dumps(value)
            case "unit":
                return f"{spelled}()"
            case "number" if isinstance(value, float):
                return f"{spelled}({layout.real(value)})"
        whole = layout.integer(int(value))
        return f"{spelled}(std::int64_t{{{whole}}})" if name == "number" else whole

    def _json(self, value: Any, cls: str) -> str:
        match value:
            case None:
                return f"{cls}()"
            case bool():
                held = json.dumps(value)
            case int():
                held = f"std::int64_t{{{layout.integer(value)}}}"
            case float():
                held = layout.real(value)
            case str():
                held = f"std::string({layout.sized_string(value, 'std::string')})"
            case list():
                held = f"{cls}::Array{{{', '.join(self._json(x, cls) for x in value)}}}"
            case _:
                pairs = (
                    f"{{{_key(k)}, {self._json(x, cls)}}}" for k, x in value.items()
                )
                held = f"{cls}::Object{{{', '.join(pairs)}}}"
        return f"{cls}{{{held}}}"

    def _named(self, value: Any, definition: Definition, scope: Scope) -> str:
        if definition.target:
            return self.value(value, definition.target, scope)
        spelled = self.type(Named(definition.name), scope)
        today = earlier_names(definition)
        if definition.kind == "enum":
            member = definition.members_by_value[today.get(value, value)]
            return f"{spelled}::{self.parts[definition.name][member.name]}"
        inside = replace(scope, cycle=self.scope(definition).cycle)
        if definition.kind == "struct":
            value = {today.get(key, key): item for key, item in value.items()}
            return f"{spelled}{{{', '.join(self._fields(value, definition, inside))}}}"
        if definition.untagged:
            known = self.schema.by_name
            variant = next(x for x in definition.fields if fits(value, x.type, known))
        elif definition.tag is not None:
            value = dict(value)
            key = value.pop(definition.tag)
            variant = definition.fields_by_name[today.get(key, key)]
        else:
            [(key, value)] = value.items()
            variant = definition.fields_by_name[today.get(key, key)]
        make = self.helpers[definition.name][variant.name]
        return f"{spelled}::{make}({self.value(value, variant.type, inside)})"

    def _fields(self, value: Any, struct: Definition, scope: Scope) -> list[str]:
        """All of them, or a default that holds its own struct would never end."""
        parts = []
        for field in struct.fields:
            if not field.may_be_absent:
                item = value[field.name] if field.name in value else _default(field)
                parts.append(self.value(item, field.type, scope))
            elif field.name in value:
                parts.append(self._present(value[field.name], field.type, scope))
            else:
                parts.append("std::nullopt")
        if struct.extra:
            rest = {k: x for k, x in value.items() if k not in struct.fields_by_name}
            parts.append(self.value(rest, Wrapped("dict", struct.extra), scope))
        return parts


def _key(key: str) -> str:
    return layout.sized_string(key, "std::string")


def _default(field: Field) -> Any:
    assert field.default is not None
    return json.loads(field.default)
