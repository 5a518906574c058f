"""Every place where a program's JSON breaks the schema. A decoder stops at the first."""

import re
from collections.abc import Iterator
from typing import Any

import _pt2history_torch as history
import pt2schema as s
from pt2kit import migrate
from pt2kit.errors import Error
from pt2kit.graph.sources import StoredProgram
from pt2kit.graph.validation.findings import Finding
from pt2kit.graph.walking import key_step

Piece = tuple[str, str, Any]  # its path, the name of its type, and its JSON

_TYPES = history.types(s.SCHEMA_VERSION)


def schema_faults(stored: StoredProgram, first: Error) -> list[Finding]:
    """The faults of a program that was refused with `first`.

    Each node, argument and table entry is decoded apart, so each gives one at most.
    """
    try:
        data, release = stored.data, stored.source.release
        newer = migrate.read_stamp(data).version > s.SCHEMA_VERSION
        tree = migrate.lift(s.parse(data), release)
        faults = list(_faults(tree, newer))
    except (Error, s.DecodeError):
        faults = []
    return faults or [_placed(str(first))]


def _placed(message: str) -> Finding:
    if found := re.search(r"(?:^|: )(\$[^\s:]*): (.*)", message):
        return Finding("schema", found[1], found[2])
    return Finding("schema", "$", message)


def _faults(tree: Any, newer: bool) -> Iterator[Finding]:
    pending: list[Piece] = [("$", "ExportedProgram", tree)]
    while pending:
        path, name, piece = pending.pop()
        if _error_in(name, piece, newer) is None:
            continue
        inner = list(_take_pieces(path, name, piece))
        if error := _error_in(name, piece, newer):
            message = f"expected {error.expected}, found {error.found}"
            yield Finding("schema", path + error.path[1:], message)
        pending += reversed(inner)


def _error_in(name: str, piece: Any, newer: bool) -> s.DecodeError | None:
    try:
        s.from_dict(getattr(s, name), piece, unknown="ignore" if newer else "error")
    except s.DecodeError as error:
        return error
    return None


def _take_pieces(path: str, name: str, piece: Any) -> Iterator[Piece]:
    """Empty the lists and dicts of records in `piece`, and give what they held."""
    if not isinstance(piece, dict):
        return
    for key, field in _TYPES[name].fields.items():
        value, place = piece.get(key), f"{path}.{key}"
        match field.type, value:
            case ("ref", inner) | ("optional", ("ref", inner)), _:
                yield from _take_pieces(place, inner, value)
            case ("list", ("ref", inner)), list():
                yield from ((f"{place}[{i}]", inner, x) for i, x in enumerate(value))
                piece[key] = []
            case ("dict", ("ref", inner)), dict():
                yield from ((place + key_step(k), inner, x) for k, x in value.items())
                piece[key] = {}
