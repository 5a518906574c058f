"""Gates 1 and 3: the checksum and the version. Gate 2 is in `folder`, 4 in `evolution`."""

from collections.abc import Sequence
from dataclasses import dataclass

from pt2gen.compat.diff import diff, least_version
from pt2gen.compat.languages import Concern
from pt2gen.compat.rules import BREAKS, Bump, Change, overall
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
    if file.source.conflicts:
        message = "the checksum or the version has a merge conflict"
    elif stated is not None:
        message = "the checksum is stale: the schema was edited after it was stamped"
    return [file.source.diagnostic(at, message, f"run `{regenerate}`", details=details)]


@dataclass(frozen=True)
class VersionGate:
    baseline: SchemaFile
    changes: Sequence[Change]

    @classmethod
    def between(
        cls,
        baseline: SchemaFile,
        new: Schema,
        history: Sequence[Schema],
        concerns: Sequence[Concern],
    ) -> "VersionGate":
        return cls(baseline, diff(baseline.schema, new, history, concerns))

    @property
    def least(self) -> Version:
        return least_version(self.baseline.schema.version, overall(self.changes))

    def is_fixed_by_bump(self, file: SchemaFile) -> bool:
        return overall(self.changes) < Bump.ERROR and file.schema.version < self.least

    def problems(self, file: SchemaFile, bump_command: str) -> list[Diagnostic]:
        bump, version, least = overall(self.changes), file.schema.version, self.least
        if bump == Bump.ERROR:
            return [
                _at_change(file, change)
                for change in self.changes
                if change.bump == bump
            ]
        if version >= least:
            return []
        since = f"{self.baseline.schema.version} ({self.baseline.source.name})"
        message = f"is {version}, but the changes since {since} need a {bump} bump, to"
        if version < self.baseline.schema.version:
            message = f"has fallen to {version} from {since}; it must be at least"
        fix = f"write `SCHEMA_VERSION: {list(least)}`, or run `{bump_command}`"
        at, message = file.version_parts[0].at, f"SCHEMA_VERSION {message} {least}"
        return [file.source.diagnostic(at, message, fix, details=self.reasons)]

    @property
    def reasons(self) -> tuple[str, ...]:
        """The changes that decide the bump."""
        bump = overall(self.changes)
        gravest = [str(x) for x in self.changes if x.bump == bump > Bump.NONE]
        rest = len(gravest) - _CHANGES_SHOWN
        more = [f"... and {rest} more; see `pt2gen diff`"] * (rest > 0)
        return *gravest[:_CHANGES_SHOWN], *more

    def bump_report(self, before: Version) -> list[str]:
        since, bump = self.baseline.schema.version, overall(self.changes)
        why = f"the changes since {since} need a {bump} bump"
        why = why if bump else f"version {since} is out already"
        head = f"SCHEMA_VERSION {before} -> {self.least}: {why}"
        return [head, *(f"    {reason}" for reason in self.reasons)]

    def refused_breaks(
        self, file: SchemaFile, kinds: Sequence[str]
    ) -> list[Diagnostic]:
        problems = []
        for change in self.changes:
            if broken := [x.replace("-", " ") for x in kinds if BREAKS[x](change)]:
                why = f"it breaks {' and '.join(broken)}, which `fail-on` refuses"
                fix = "undo the change, or pass `--fail-on none` to allow it"
                problems.append(_at_change(file, change, (why,), fix))
        return problems


def _at_change(
    file: SchemaFile, change: Change, details: tuple[str, ...] = (), fix: str = ""
) -> Diagnostic:
    """At the part that changed or, if that is gone, as near as there is."""
    owner, _, name = change.path.partition(".")
    at = file.version_parts[0].at
    if definition := file.schema.by_name.get(owner):
        at = next((x.at for x in definition.parts if x.name == name), definition.at)
    message = f"{change.path}: {change.message} [{change.rule}]"
    return file.source.diagnostic(at, message, fix, details=details)
