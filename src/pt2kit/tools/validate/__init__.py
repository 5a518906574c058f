"""Check a program or an archive: the schema, then the meaning."""

import os
from collections.abc import Iterator
from contextlib import suppress

import pt2schema as s
from pt2kit import archive
from pt2kit.archive import Archive, is_delegate
from pt2kit.archive.container.blobs import Progress
from pt2kit.errors import Error
from pt2kit.ir.unknown import unknown_parts, without_unknown
from pt2kit.ir.walking import walk_graphs
from pt2kit.migrate import Release
from pt2kit.records import replace
from pt2kit.tools.sources import (
    BareProgram,
    NamedProgram,
    Source,
    named_programs,
    opened,
)
from pt2kit.tools.validate import payloads
from pt2kit.tools.validate.findings import CODES, Finding
from pt2kit.tools.validate.meaning import check_meaning
from pt2kit.tools.validate.schema import newer_schema, schema_faults

__all__ = ["CODES", "Finding", "validate"]

# After any other finding, a sample input that does not fit would only repeat it.
_HARMLESS = "guard-code", "treespec-import", "unloadable-module-name"


def validate(
    source: Source | s.ExportedProgram,
    *,
    no_pickle: bool = False,
    progress: Progress | None = None,
) -> list[Finding]:
    """Every fault of an archive, a bare JSON program or a decoded one.

    A file that cannot be opened is a finding too. With `no_pickle`, guard code and
    pickles of more than tensors are errors. `progress` is told of the bytes checked.
    """
    if isinstance(source, s.ExportedProgram):
        return list(_check_object(source, no_pickle))
    findings: list[Finding] = []
    try:
        with opened(source) as found:
            if isinstance(found, Archive):
                findings += payloads.check_crcs(found, progress)
            findings += _check_source(found, no_pickle)
            if isinstance(found, Archive):
                findings += payloads.check_members(found)
                findings += payloads.check_extra_files(found)
    except (Error, OSError) as error:
        findings.append(Finding("unreadable", "", str(error)))
    label = f"{os.fspath(source)}: " if isinstance(source, str | os.PathLike) else ""
    return [replace(f, message=f.message.removeprefix(label)) for f in findings]


def _check_object(program: s.ExportedProgram, no_pickle: bool) -> Iterator[Finding]:
    try:
        s.validate(program)
    except s.DecodeError as error:
        message = f"expected {error.expected}, found {error.found}"
        yield Finding("schema", error.path, message)
    else:
        yield from _check_decoded(program, no_pickle, None)


def _check_source(source: Archive | BareProgram, no_pickle: bool) -> Iterator[Finding]:
    for stored in named_programs(source):
        for finding in _check_stored(stored, no_pickle):
            yield replace(finding, program=stored.name)
    yield from payloads.check_pickles(source.pickles(), no_pickle)


def _check_stored(stored: NamedProgram, no_pickle: bool) -> Iterator[Finding]:
    program = sound = None
    try:
        program, unknown = stored.read()
    except Error as error:
        yield from schema_faults(stored, error)
    else:
        for path in unknown:
            yield Finding("unknown-field", path, "a newer release wrote this field")
        yield from (found := list(_check_decoded(program, no_pickle, stored.release)))
        if all(finding.code in _HARMLESS for finding in found):
            sound = program
        if isinstance(stored.source, Archive):
            with suppress(Error):  # a bad CRC has a finding of its own
                yield from payloads.check_version(stored.source, stored.name)
    if isinstance(stored.source, Archive):
        yield from payloads.check_samples(stored.source, stored.name, sound)
        yield from payloads.check_weights(stored.source, stored.name, program)


def _check_decoded(
    program: s.ExportedProgram, no_pickle: bool, release: Release | None
) -> Iterator[Finding]:
    if newer := [part for part in unknown_parts(program) if not part.is_field]:
        version = program.schema_version.major, program.schema_version.minor
        for part in newer:
            yield newer_schema(part.path, f"unknown {part.what}", version)
        return
    program = without_unknown(program, "validating")
    graphs = list(walk_graphs(program))
    yield from check_meaning(program, graphs, no_pickle, release)
    for path, graph in graphs:
        for index, node in enumerate(graph.nodes):
            if is_delegate(node):
                yield from _check_delegate(node, f"{path}.nodes[{index}]", no_pickle)


def _check_delegate(node: s.Node, path: str, no_pickle: bool) -> Iterator[Finding]:
    """A path goes on from the delegate's node into the program that it replaced."""
    try:
        delegate = archive.Delegate.from_node(node)
        _ = delegate.compile_specs, delegate.named_data
        if not delegate.processed_bytes:
            yield Finding("empty-delegate", path, "it holds nothing compiled")
        for finding in _check_source(delegate.original, no_pickle):
            inside = finding.path.startswith("$")
            rest = f".original_module{finding.path[1:]}" if inside else ""
            yield replace(finding, path=path + rest, program=None)
    except Error as error:
        yield Finding("bad-delegate", path, str(error))
