"""`pt2kit validate`."""

import dataclasses
from collections.abc import Sequence

import click

from pt2kit.cli import terminal
from pt2kit.cli.progress import progress_bar
from pt2kit.tools.validate import Finding, validate

_COLOURS = {"error": "red", "warning": "yellow"}


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(readable=False))
@click.option(
    "--no-pickle",
    is_flag=True,
    help="Fail on a pickle that holds more than tensors, and on guard code.",
)
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@terminal.json_option
def command(files: Sequence[str], no_pickle: bool, strict: bool, as_json: bool) -> None:
    """Check FILES: .pt2 archives of any release, or programs' JSON.

    Exits with 1 if any file has an error.
    """
    reports = []
    for file in files:
        with progress_bar(f"Checking {file}") as report:
            findings = validate(file, no_pickle=no_pickle, progress=report)
        passed = not any(strict or f.severity == "error" for f in findings)
        found = [dataclasses.asdict(finding) for finding in findings if as_json]
        reports.append({"path": file, "ok": passed, "findings": found})
        if not as_json:
            _show(file, findings, passed)
    failed = sum(not entry["ok"] for entry in reports)
    if as_json:
        terminal.show_json({"ok": not failed, "files": reports})
    elif len(files) > 1:
        terminal.show(f"{len(files) - failed:,} passed, {failed:,} failed", bold=True)
    click.get_current_context().exit(1 if failed else 0)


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
