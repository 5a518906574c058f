"""The options that choose schemas and projects, and the loop over those chosen."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import click

from pt2gen.cli.console import NO_SETTINGS, PATH
from pt2gen.diagnostics import Diagnostic, Refusal
from pt2gen.emit.registry import BUILT_IN, name_problem
from pt2gen.files import shown
from pt2gen.jobs import Job, plan_job, plan_project
from pt2gen.settings import projects_in

Command = TypeVar("Command", bound=Callable[..., None])


def job_options(command: Command) -> Command:
    for option in (
        click.option(
            "--against",
            metavar="OLD",
            help="The baseline of the version check: a file or a git ref.",
        ),
        click.option(
            "--emit",
            metavar="EMITTER",
            help=f"What --out holds: {', '.join(BUILT_IN)}, or a plug-in as MODULE:FUNCTION or by its entry point.  [default: python]",
        ),
        click.option(
            "--out", type=PATH, metavar="DIR", help="The package's own folder."
        ),
        click.option(
            "--all",
            "below",
            is_flag=True,
            help="Cover every project below the folders given, or below this one.",
        ),
        click.argument("targets", metavar="[SCHEMA|PROJECT]...", type=PATH, nargs=-1),
    ):
        command = option(command)
    return command


def for_each_job(
    work: Callable[[Job], None],
    targets: Sequence[Path],
    below: bool,
    out: Path | None,
    emit: str | None,
    against: str | None,
) -> None:
    """One project's mistakes do not keep the others from their turn."""
    if emit and not out:
        raise click.UsageError("--emit needs --out")
    if emit and (mistake := name_problem(emit)):
        message = f"{mistake.message}; {mistake.fix}"
        raise click.BadParameter(message, param_hint="--emit")
    if out and (below or len(targets) > 1):
        raise click.UsageError("--out takes one SCHEMA")
    problems: list[Diagnostic] = []
    chosen: Sequence[Path | None] = _projects_below(targets) if below else targets
    for target in chosen or [None]:
        try:
            if target and target.is_dir() and not out:
                job = plan_project(target, against)
            elif not (job := plan_job(target, out, emit, against)).outputs:
                missing = "--out DIR" if target else "SCHEMA and --out DIR"
                raise click.UsageError(f"give {missing}, {NO_SETTINGS}")
            work(job)
        except Refusal as refusal:
            problems += refusal.diagnostics
    if problems:
        raise Refusal(*problems)


def _projects_below(folders: Sequence[Path]) -> list[Path]:
    projects: list[Path] = []
    for folder in folders or [Path()]:
        if not (found := list(projects_in(folder))):
            message = (
                "no pyproject.toml in or below this folder has [tool.pt2gen] outputs"
            )
            raise Refusal(Diagnostic(message, shown(folder)))
        projects += found
    return list(dict.fromkeys(projects))
