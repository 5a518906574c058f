"""What an emitter is written against, built in or not. docs/generator/plugins.md describes it."""

from pt2gen.compat.languages import tracks_names
from pt2gen.emit import NOTICE
from pt2gen.emit.namer import (
    Namer,
    ascii_identifier,
    camel_case,
    pascal_case,
    snake_case,
    upper_snake_case,
)
from pt2gen.emit.request import EmitError, Files, Options, Problem, Request
from pt2gen.model import (
    Definition,
    Described,
    Field,
    Fixed,
    Member,
    Named,
    Position,
    Primitive,
    Schema,
    Type,
    Version,
    Wrapped,
)

__all__ = [
    "NOTICE",
    "Definition",
    "Described",
    "EmitError",
    "Field",
    "Files",
    "Fixed",
    "Member",
    "Named",
    "Namer",
    "Options",
    "Position",
    "Primitive",
    "Problem",
    "Request",
    "Schema",
    "Type",
    "Version",
    "Wrapped",
    "ascii_identifier",
    "camel_case",
    "pascal_case",
    "snake_case",
    "tracks_names",
    "upper_snake_case",
]
