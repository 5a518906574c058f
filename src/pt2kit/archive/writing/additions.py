"""Saving what the current schema has, and the target's does not."""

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
    check_additions(entry.program.decode(), report)
    for kind in layout.WEIGHTS, layout.CONSTANTS:
        entries = {key: config_entry(v) for key, v in entry.table(kind.role).items()}
        config = s.PayloadConfig(config=entries, **entry.config_fields(kind.role))
        check_additions(config, report, f"{kind.config_member(name)}: ")
    return report


def with_current_schema(target: Release) -> Release:
    """The current schema builds on the latest release's, and needs its container."""
    base = target if target.schema_version == LATEST.schema_version else LATEST
    return replace(base, schema_version=s.SCHEMA_VERSION)
