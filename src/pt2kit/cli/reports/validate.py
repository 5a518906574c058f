"""What `pt2kit validate` prints."""

from collections.abc import Sequence

from pt2kit import records
from pt2kit.cli import terminal
from pt2kit.cli.progress import progress_bar
from pt2kit.tools.validate import Finding, validate

_COLOURS = {"error": "red", "warning": "yellow"}


def run(
    files: Sequence[str],
    no_pickle: bool = False,
    strict: bool = False,
    as_json: bool = False,
) -> int:
    reports = []
    for file in files:
        with progress_bar(f"Checking {file}") as report:
            findings = validate(file, no_pickle=no_pickle, progress=report)
        passed = not any(strict or f.severity == "error" for f in findings)
        found = [records.asdict(finding) for finding in findings if as_json]
        reports.append({"path": file, "ok": passed, "findings": found})
        if not as_json:
            _show(file, findings, passed)
    failed = sum(not entry["ok"] for entry in reports)
    if as_json:
        terminal.show_json({"ok": not failed, "files": reports})
    elif len(files) > 1:
        terminal.show(f"{len(files) - failed:,} passed, {failed:,} failed", bold=True)
    return 1 if failed else 0


def _show(file: str, findings: Sequence[Finding], passed: bool) -> None:
    for finding in findings:
        program = "" if finding.program in (None, "model") else f"{finding.program}: "
        place = f"{program}{finding.path}: " if finding.path else program
        terminal.show(
            f"{file}: {finding.severity} [{finding.code}] {place}{finding.message}",
            colour=_COLOURS[finding.severity],
        )
    counts = [
        terminal.counted(count, severity)
        for severity in _COLOURS
        if (count := sum(finding.severity == severity for finding in findings))
    ]
    terminal.show(f"{file}: {', '.join(['ok' if passed else 'failed', *counts])}")
