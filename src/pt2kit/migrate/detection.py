"""Telling from a program's JSON which release wrote it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import pt2schema
from pt2kit.errors import FormatError
from pt2kit.migrate.releases import (
    EXECUTORCH_RELEASES,
    TORCH_RELEASES,
    Container,
    Family,
    Release,
    Version,
    dotted,
)
from pt2kit.on_demand import regex

_FORK_MAJOR = EXECUTORCH_RELEASES[0].schema_version[0]
_TORCH_VERSION = regex(r"(\d{1,4})\.(\d{1,4})")


class Stamp(NamedTuple):
    """What a program says of its own format."""

    version: Version
    is_executorch: bool
    torch_version: Version | None

    @property
    def family(self) -> Family:
        return "executorch" if self.is_executorch else "torch"

    @property
    def is_newer(self) -> bool:
        """Whether the program may have fields that this pt2kit does not know."""
        fork = EXECUTORCH_RELEASES[-1].schema_version
        return self.version > (fork if self.is_executorch else pt2schema.SCHEMA_VERSION)


def set_version(program: pt2schema.ExportedProgram, version: Version) -> None:
    program.schema_version.major, program.schema_version.minor = version


def detect_release(
    data: bytes, *, container: Container | None = None, raw_weights: bool | None = None
) -> Release:
    """The release that wrote a program, or the nearest one that has its container."""
    return nearest_release(read_stamp(data), container, raw_weights)


def nearest_release(
    stamp: Stamp, container: Container | None = None, raw_weights: bool | None = None
) -> Release:
    family = EXECUTORCH_RELEASES if stamp.is_executorch else TORCH_RELEASES
    possible = [
        release
        for release in family
        if container in (None, release.container)
        and raw_weights in (None, release.raw_weights)
    ] or list(family)
    version = stamp.version
    if not stamp.is_newer:  # the current schema may be ahead of every release
        version = min(version, family[-1].schema_version)
    exact = [r for r in possible if r.schema_version == version]
    # A nightly's fields are among those of the next release.
    later = [r for r in possible if r.schema_version >= version]
    candidates = exact or later or possible[-1:]
    earlier = [r for r in candidates if r.number <= (stamp.torch_version or (0, 0))]
    return earlier[-1] if earlier else candidates[0]


def read_stamp(data: bytes) -> Stamp:
    return stamp_of(_trailing_fields(data) or parse(data))


@contextmanager
def decoding(context: str = "") -> Iterator[None]:
    """Turn the codec's errors into ours."""
    try:
        yield
    except pt2schema.DecodeError as error:
        raise FormatError(f"{context}{error}") from None


def parse(data: bytes, context: str = "") -> Any:
    with decoding(context):
        return pt2schema.parse(data)


def _trailing_fields(data: bytes) -> Any:
    """Writers put the version after the graph, so the rest need not be parsed."""
    start = data.rfind(b'"schema_version"')
    if start < 1 or data[start - 1 : start] == b"\\":
        return None
    try:
        fields = json.loads(b"{" + data[start:])
    except (ValueError, RecursionError):
        return None
    # With its keys in another order, a telling one may have come earlier.
    return fields if list(fields)[1:2] in _FIELDS_AFTER_VERSION else None


_FIELDS_AFTER_VERSION = (["dialect"], ["verifiers"], ["example_inputs"])


def stamp_of(tree: Any) -> Stamp:
    if not isinstance(tree, dict) or "schema_version" not in tree:
        raise FormatError("$: not an exported program: it has no schema_version")
    version = _version(tree["schema_version"])
    if version[0] > pt2schema.SCHEMA_VERSION[0]:
        raise FormatError(
            f"schema version {dotted(version)} is a major version past "
            f"{dotted(pt2schema.SCHEMA_VERSION)}, the newest that this pt2kit reads; "
            "a newer release wrote it"
        )
    return Stamp(
        version,
        is_executorch=version[0] == _FORK_MAJOR and "verifiers" in tree,
        torch_version=release_number(str(tree.get("torch_version"))),
    )


def release_number(torch_version: str) -> Version | None:
    match = _TORCH_VERSION.match(torch_version)
    return (int(match[1]), int(match[2])) if match else None


def _version(stated: Any) -> Version:
    if isinstance(stated, dict):
        major, minor = stated.get("major"), stated.get("minor")
    else:
        major, minor = stated, 0
    if type(major) is not int or type(minor) is not int or major < 1 or minor < 0:
        raise FormatError("$.schema_version: expected a major and a minor version")
    return major, minor
