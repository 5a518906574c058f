"""The frozen model of a schema: what the frontend builds and everything else reads."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from types import MappingProxyType
from typing import Literal, NamedTuple

Kind = Literal["struct", "union", "enum"]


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
    """`unit` is the empty tuple. `json` stands for a type that an output leaves out."""

    name: Literal["int", "float", "bool", "str", "bytes", "unit", "json"]

    def __str__(self) -> str:
        return "Tuple[()]" if self.name == "unit" else self.name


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


Type = Primitive | Named | Wrapped


def leaf(type_: Type) -> Primitive | Named:
    """What is left when every wrapper is taken off."""
    return leaf(type_.inner) if isinstance(type_, Wrapped) else type_


def replace_named(type_: Type, replacement: Callable[[Named], Type]) -> Type:
    if isinstance(type_, Wrapped):
        return Wrapped(type_.wrapper, replace_named(type_.inner, replacement))
    return replacement(type_) if isinstance(type_, Named) else type_


def is_optional(type_: Type) -> bool:
    return isinstance(type_, Wrapped) and type_.wrapper == "optional"


@dataclass(frozen=True)
class Field:
    """A struct's field or a union's variant."""

    name: str
    type: Type
    at: Position = field(compare=False)
    default: str | None = None  # JSON text as on the wire; None if there is no default
    doc: str = ""


@dataclass(frozen=True)
class Member:
    name: str
    number: int
    at: Position = field(compare=False)
    doc: str = ""


@dataclass(frozen=True)
class Definition:
    """A named type. An enum has members; the other kinds have fields."""

    name: str
    kind: Kind
    at: Position = field(compare=False)
    fields: tuple[Field, ...] = ()
    members: tuple[Member, ...] = ()
    doc: str = ""

    @cached_property
    def fields_by_name(self) -> Mapping[str, Field]:
        return MappingProxyType({each.name: each for each in self.fields})

    @cached_property
    def members_by_name(self) -> Mapping[str, Member]:
        return MappingProxyType({each.name: each for each in self.members})

    @cached_property
    def members_by_number(self) -> Mapping[int, Member]:
        return MappingProxyType({each.number: each for each in self.members})

    @cached_property
    def references(self) -> tuple[str, ...]:
        """The names that the fields' types mention, each once."""
        leaves = (leaf(each.type) for each in self.fields)
        return tuple(dict.fromkeys(x.name for x in leaves if isinstance(x, Named)))


@dataclass(frozen=True)
class Schema:
    definitions: tuple[Definition, ...]
    version: Version
    treespec_version: int | None
    checksum: str

    @cached_property
    def by_name(self) -> Mapping[str, Definition]:
        return MappingProxyType({each.name: each for each in self.definitions})
