"""Upgrading the JSON of an older program to the current schema."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import pt2schema
from pt2kit.errors import FormatError
from pt2kit.migrate.detection import (
    Stamp,
    detect_release,
    parse,
    read_stamp,
    stamp_of,
)
from pt2kit.migrate.history import mismatches
from pt2kit.migrate.json_program import Json, JsonProgram
from pt2kit.migrate.releases import dotted
from pt2kit.migrate.stepping import step_up
from pt2kit.migrate.steps.embedded import Embedded, embedded_in
from pt2kit.migrate.steps.torch_2_3 import without_null_variants
from pt2schema._collector import collector_paused

# What a step raises when a part of the tree is missing or of another type.
_MISSHAPEN = LookupError, TypeError, AttributeError, ValueError


def upgraded(
    data: bytes, stamp: Stamp, describe: Callable[[bytes], pt2schema.TensorMeta] | None
) -> Json:
    tree: Json = parse(without_null_variants(data) if stamp.version[0] <= 2 else data)
    literals = _embedded(tree).constants if describe and stamp.version[0] == 1 else {}
    try:
        upgrade(tree)
    except FormatError as error:
        raise FormatError(_first_mismatch(data) or str(error)) from None
    if describe and literals:
        for graph in JsonProgram(tree).graphs:
            for name in literals.keys() & graph["tensor_values"].keys():
                meta = describe(literals[name])
                graph["tensor_values"][name] = pt2schema.to_dict(meta)
    return tree


def _first_mismatch(data: bytes) -> str | None:
    """A step knows that it failed; only the frozen schema can say where."""
    release = detect_release(data)
    if not release.writable or release.schema_version != read_stamp(data).version:
        return None
    with contextlib.suppress(pt2schema.DecodeError, RecursionError):  # too deep
        for found in mismatches(parse(data), release, allows_unknown_fields=True):
            return str(found)
    return None


def upgrade(tree: Any) -> Json:
    """Change a program's JSON values, in place, into those of the current schema."""
    stamp = stamp_of(tree)
    program = JsonProgram(tree)
    with _expecting_schema(stamp):
        step_up(program, stamp.version, stamp.family)
    major, minor = pt2schema.SCHEMA_VERSION
    program.tree["schema_version"] = {"major": major, "minor": minor}
    return program.tree


def embedded_payloads(data: bytes) -> Embedded:
    """The tensors and objects inside a program of torch 2.1. Later ones hold none."""
    if read_stamp(data).version[0] > 1:
        return Embedded({}, {})
    with collector_paused():
        return _embedded(parse(data))


def _embedded(tree: Json) -> Embedded:
    with _expecting_schema(stamp_of(tree)):
        return embedded_in(JsonProgram(tree))


@contextlib.contextmanager
def _expecting_schema(stamp: Stamp) -> Iterator[None]:
    try:
        yield
    except _MISSHAPEN as error:
        missing = isinstance(error, KeyError)
        cause = f"{error} is missing" if missing else "a value has another type"
        version = dotted(stamp.version)
        raise FormatError(f"$: not a program of schema {version}: {cause}") from None
