"""Saving what the current schema has, and the target's does not."""

from collections.abc import Iterator
from dataclasses import replace

import pt2schema as s
from pt2kit.archive import layout
from pt2kit.archive.program_entry import ProgramEntry
from pt2kit.archive.writing.raw_writer import config_entry
from pt2kit.migrate import LATEST, Release
from pt2kit.migrate.report import Report
from pt2kit.migrate.writing import check_additions


def report_additions(name: str, entry: ProgramEntry, target: Release) -> Report:
    """What `target` would refuse or drop, in a program and in its weights configs."""
    report = Report(target)
    for where, value in schema_objects(name, entry):
        check_additions(value, report, where)
    return report


def schema_objects(name: str, entry: ProgramEntry) -> Iterator[tuple[str, object]]:
    """A program and its weights configs, each after the start of a message about it."""
    yield "", entry.program.decode()
    for kind in layout.WEIGHTS, layout.CONSTANTS:
        entries = {key: config_entry(v) for key, v in entry.table(kind.role).items()}
        config = s.PayloadConfig(config=entries, **entry.config_fields(kind.role))
        yield f"{kind.config_member(name)}: ", config


def with_current_schema(target: Release) -> Release:
    """The current schema builds on the latest release's, and needs its container."""
    base = target if target.schema_version == LATEST.schema_version else LATEST
    return replace(base, schema_version=s.SCHEMA_VERSION)
