"""Every place where a program's JSON breaks its schema. A decoder stops at the first.

The decoder alone decides whether a program is refused. This only explains a refusal.
"""

import re

import pt2schema as s
from pt2kit import migrate
from pt2kit.errors import Error
from pt2kit.migrate.detection import Stamp
from pt2kit.migrate.history import mismatches
from pt2kit.migrate.releases import dotted
from pt2kit.tools.sources import NamedProgram
from pt2kit.tools.validate.findings import Finding


def schema_faults(stored: NamedProgram, refusal: Error) -> list[Finding]:
    try:
        data = stored.data
    except Error as error:
        return [Finding("unreadable", "", str(error))]
    try:
        faults = _mismatches(data, stored.source.release)
    except (Error, s.DecodeError, RecursionError):
        faults = []
    if faults:
        stamp = migrate.read_stamp(data)
        return [_finding(fault, stamp) for fault in faults]
    if found := re.search(r"(?:^|: )(\$[^\s:]*): (.*)", str(refusal)):
        return [Finding("schema", found[1], found[2])]
    return [Finding("schema", "$", str(refusal))]


def _finding(fault: s.DecodeError, stamp: Stamp) -> Finding:
    """A minor version can add variants and members, and breaks nothing else."""
    if stamp.is_newer and fault.found.startswith("unknown "):
        return newer_schema(fault.path, fault.found, stamp.version)
    message = f"expected {fault.expected}, found {fault.found}"
    return Finding("schema", fault.path, message)


def newer_schema(path: str, found: str, version: tuple[int, int]) -> Finding:
    message = (
        f"{found}: schema {dotted(version)} is newer than this pt2kit knows, so the "
        "program's meaning was not checked"
    )
    return Finding("newer-schema", path, message)


def _mismatches(data: bytes, release: migrate.Release) -> list[s.DecodeError]:
    tree = s.parse(data)
    is_newer = migrate.read_stamp(data).is_newer
    if not release.writable:  # no schema of it was ever published
        return mismatches(migrate.upgrade(tree), None, allows_unknown_fields=is_newer)
    frozen = None if release.schema_version[0] == s.SCHEMA_VERSION[0] else release
    return mismatches(tree, frozen, allows_unknown_fields=is_newer)
