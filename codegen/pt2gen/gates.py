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

    def problems(self, file: SchemaFile, bump_command: str) -> list[Diagnostic]:
        bump, version, least = overall(self.changes), file.schema.version, self.least
        since = f"{self.baseline.schema.version} ({self.baseline.source.name})"
        fix = f"write `SCHEMA_VERSION: [{least.major}, {least.minor}]`"
        fix += f", or run `{bump_command}`" if bump_command else ""
        if bump == Bump.ERROR:
            message, fix = "a retired name or number is back with another meaning", ""
        elif version < self.baseline.schema.version:
            message = f"SCHEMA_VERSION has fallen to {version} from {since}; it must be at least {least}"
        elif version < least:
            message = f"SCHEMA_VERSION is {version}, but the changes since {since} need a {bump} bump, to {least}"
        else:
            return []
        reasons = [str(x) for x in self.changes if x.bump == bump and bump > Bump.NONE]
        if len(reasons) > _CHANGES_SHOWN:
            reasons[_CHANGES_SHOWN:] = [
                f"... and {len(reasons) - _CHANGES_SHOWN} more; see `pt2gen diff`"
            ]
        return [
            file.source.diagnostic(
                file.version_parts[0].at, message, fix, details=tuple(reasons)
            )
        ]
