"""Gates 1 and 3: the checksum and the version. Gate 2 is the comparison of a folder."""

from collections.abc import Sequence
from dataclasses import dataclass

from pt2gen.compat.diff import diff, least_version
from pt2gen.compat.rules import Bump, Change, overall
from pt2gen.diagnostics import Diagnostic
from pt2gen.frontend import SchemaFile
from pt2gen.model import Position, Schema, Version

_CHANGES_SHOWN = 20


def checksum_problems(file: SchemaFile, regenerate: str) -> list[Diagnostic]:
    if file.is_stamped:
        return []
    at, stated = file.source.header or (Position(1, 1), None)
    message = "the schema has no checksum header"
    details = (f"the content's checksum is {file.schema.checksum}",)
    if stated is not None:
        message = "the checksum is stale: the schema was edited after it was stamped"
    return [file.source.diagnostic(at, message, f"run `{regenerate}`", details=details)]


@dataclass(frozen=True)
class VersionGate:
    baseline: SchemaFile
    changes: Sequence[Change]

    @classmethod
    def between(
        cls, baseline: SchemaFile, new: Schema, history: Sequence[Schema]
    ) -> "VersionGate":
        return cls(baseline, diff(baseline.schema, new, history))

    @property
    def least(self) -> Version:
        return least_version(self.baseline.schema.version, overall(self.changes))

    def is_fixed_by_bump(self, file: SchemaFile) -> bool:
        return overall(self.changes) < Bump.ERROR and file.schema.version < self.least

    def problems(self, file: SchemaFile, bump_command: str) -> list[Diagnostic]:
        bump, version, least = overall(self.changes), file.schema.version, self.least
        gravest = [x for x in self.changes if x.bump == bump and bump > Bump.NONE]
        if bump == Bump.ERROR:
            return [_reuse_problem(file, change) for change in gravest]
        if version >= least:
            return []
        since = f"{self.baseline.schema.version} ({self.baseline.source.name})"
        message = f"is {version}, but the changes since {since} need a {bump} bump, to"
        if version < self.baseline.schema.version:
            message = f"has fallen to {version} from {since}; it must be at least"
        reasons = list(map(str, gravest[:_CHANGES_SHOWN]))
        if rest := gravest[_CHANGES_SHOWN:]:
            reasons.append(f"... and {len(rest)} more; see `pt2gen diff`")
        fix = f"write `SCHEMA_VERSION: {list(least)}`, or run `{bump_command}`"
        at, message = file.version_parts[0].at, f"SCHEMA_VERSION {message} {least}"
        return [file.source.diagnostic(at, message, fix, details=tuple(reasons))]


def _reuse_problem(file: SchemaFile, change: Change) -> Diagnostic:
    owner, _, name = change.path.partition(".")
    definition = file.schema.by_name[owner]
    part = definition.fields_by_name.get(name) or definition.members_by_name.get(name)
    message = f"{change.path}: {change.message} [{change.rule}]"
    return file.source.diagnostic((part or definition).at, message)
