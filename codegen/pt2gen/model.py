"""The frozen model of a schema: what the frontend builds and everything else reads."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import MappingProxyType
from typing import Literal, NamedTuple

Kind = Literal["struct", "union", "enum", "alias"]
LARGEST_ID = 2**15 - 1  # Thrift's


class Position(NamedTuple):
    """A place in a schema's text. Both parts count from 1."""

    line: int
    column: int


class Version(NamedTuple):
    major: int
    minor: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"


@dataclass(frozen=True)
class Primitive:
    """`unit` is `Tuple[()]`, and `json` is `Any`. `integer` and `number` are JSON Schema's."""

    name: Literal[
        "int",
        "float",
        "integer",
        "number",
        "bool",
        "str",
        "bytes",
        "base64",
        "unit",
        "json",
    ]

    def __str__(self) -> str:
        return {"unit": "Tuple[()]", "json": "Any"}.get(self.name, self.name)


@dataclass(frozen=True)
class Named:
    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Wrapped:
    """`List[inner]`, `Dict[str, inner]` or `Optional[inner]`."""

    wrapper: Literal["list", "dict", "optional"]
    inner: Type

    def __str__(self) -> str:
        key = "str, " if self.wrapper == "dict" else ""
        return f"{self.wrapper.capitalize()}[{key}{self.inner}]"


@dataclass(frozen=True)
class Fixed:
    """`Tuple[A, B]`: an array of just these items, of which there is at least one."""

    items: tuple[Type, ...]

    def __str__(self) -> str:
        return f"Tuple[{', '.join(map(str, self.items))}]"


Type = Primitive | Named | Wrapped | Fixed


def leaves(type_: Type) -> list[Primitive | Named]:
    """What is left when every wrapper is taken off."""
    if isinstance(type_, Fixed):
        return [leaf for item in type_.items for leaf in leaves(item)]
    return leaves(type_.inner) if isinstance(type_, Wrapped) else [type_]


def replace_named(type_: Type, replacement: Callable[[Named], Type]) -> Type:
    if isinstance(type_, Wrapped):
        inner = replace_named(type_.inner, replacement)
        return optional(inner) if is_optional(type_) else Wrapped(type_.wrapper, inner)
    if isinstance(type_, Fixed):
        return Fixed(tuple(replace_named(item, replacement) for item in type_.items))
    return replacement(type_) if isinstance(type_, Named) else type_


def is_optional(type_: Type) -> bool:
    return isinstance(type_, Wrapped) and type_.wrapper == "optional"


def optional(inner: Type) -> Type:
    # JSON has one null, so a second Optional adds nothing.
    return inner if is_optional(inner) else Wrapped("optional", inner)


@dataclass(frozen=True, kw_only=True)
class Described:
    """What a type, a field, a variant and a member may all have."""

    doc: str = ""
    deprecated: str | None = None
    was: tuple[str, ...] = ()  # earlier names
    is_new: bool = False  # `was: []`: it is no rename, whatever it resembles

    @property
    def states_origin(self) -> bool:
        return self.is_new or bool(self.was)


@dataclass(frozen=True)
class Field(Described):
    """A struct's field or a union's variant. `name` is its key in JSON."""

    name: str
    type: Type
    at: Position = field(compare=False)
    default: str | None = None  # JSON text as on the wire; None if there is no default
    may_be_absent: bool = False  # `required: false`; it then has no default
    code_name: str | None = None  # `name:`
    id: int | None = None

    @property
    def is_required(self) -> bool:
        return self.default is None and not self.may_be_absent


@dataclass(frozen=True)
class Member(Described):
    name: str
    value: int | str
    at: Position = field(compare=False)
    code_name: str | None = None


@dataclass(frozen=True)
class Definition(Described):
    """A named type. An enum has members, an alias a target, and the others fields."""

    name: str
    kind: Kind
    at: Position = field(compare=False)
    fields: tuple[Field, ...] = ()
    members: tuple[Member, ...] = ()
    target: Type | None = None
    base: Literal["int", "str"] = "int"  # of an enum's values
    extra: Type | None = None  # of a struct's further keys
    tag: str | None = None  # the key that names a union's variant, beside its fields
    untagged: bool = False
    mixin: str | None = None  # `module.Class`, with the user's own methods

    @cached_property
    def fields_by_name(self) -> Mapping[str, Field]:
        return MappingProxyType({each.name: each for each in self.fields})

    @cached_property
    def members_by_name(self) -> Mapping[str, Member]:
        return MappingProxyType({each.name: each for each in self.members})

    @cached_property
    def members_by_value(self) -> Mapping[int | str, Member]:
        return MappingProxyType({each.value: each for each in self.members})

    @property
    def parts(self) -> tuple[Field, ...] | tuple[Member, ...]:
        return self.members or self.fields

    @property
    def types(self) -> list[Type]:
        """Every type that it holds directly."""
        return [
            *(x.type for x in self.fields),
            *filter(None, (self.extra, self.target)),
        ]

    @cached_property
    def references(self) -> tuple[str, ...]:
        """The names that those types mention, each once."""
        found = (leaf for type_ in self.types for leaf in leaves(type_))
        return tuple(dict.fromkeys(x.name for x in found if isinstance(x, Named)))

    def with_types(self, change: Callable[[Type], Type]) -> Definition:
        return replace(
            self,
            fields=tuple(replace(x, type=change(x.type)) for x in self.fields),
            extra=self.extra and change(self.extra),
            target=self.target and change(self.target),
        )


def earlier_names(definition: Definition) -> dict[str, str]:
    """Those that data may hold, each with what it holds today."""
    if definition.base == "str":
        members = definition.members
        return {old: str(x.value) for x in members for old in x.was if old != x.value}
    fields = () if definition.untagged else definition.fields
    return {old: x.name for x in fields for old in x.was if old != x.name}


def expand(type_: Type, definitions: Mapping[str, Definition]) -> Type:
    """The type with each alias written out. The frontend bounds the result's size."""

    def written_out(named: Named) -> Type:
        target = definitions[named.name].target if named.name in definitions else None
        return named if target is None else expand(target, definitions)

    return replace_named(type_, written_out)


@dataclass(frozen=True)
class Schema:
    definitions: tuple[Definition, ...]
    version: Version
    constants: tuple[tuple[str, int | str], ...]
    checksum: str

    @cached_property
    def by_name(self) -> Mapping[str, Definition]:
        return MappingProxyType({each.name: each for each in self.definitions})

    @cached_property
    def roots(self) -> tuple[str, ...]:
        """The types that no other type holds."""
        held = {y for x in self.definitions for y in x.references if y != x.name}
        return tuple(name for name in self.by_name if name not in held)

    @property
    def treespec_version(self) -> int | str | None:
        return dict(self.constants).get("TREESPEC_VERSION")

    def expand(self, type_: Type) -> Type:
        return expand(type_, self.by_name)

    @cached_property
    def without_aliases(self) -> Schema:
        """The other types, with each alias in them written out."""
        kept = tuple(each for each in self.definitions if each.kind != "alias")
        if len(kept) == len(self.definitions):
            return self
        return replace(self, definitions=tuple(x.with_types(self.expand) for x in kept))


def lineage(schema: Schema, history: Sequence[Schema]) -> list[Schema]:
    """The versions up to the current schema, which stands in for its frozen copy."""
    return [*(each for each in history if each.version < schema.version), schema]
