"""The `pt2gen` command."""

import functools
import gc
import os
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from pt2gen import workflow
from pt2gen.baseline import read_baseline
from pt2gen.compat import report
from pt2gen.compat.diff import diff
from pt2gen.diagnostics import Diagnostic, Refusal, printable
from pt2gen.emit import EMITTERS
from pt2gen.files import Edits, apply_edits, shown
from pt2gen.frontend import read_schema
from pt2gen.history import read_history
from pt2gen.settings import Output, Settings, nearest_settings
from pt2gen.starter import default_package, starter_files

Command = TypeVar("Command", bound=Callable[..., None])
PATH = click.Path(path_type=Path, readable=False)
_COLORS = {"error": "red", "warning": "yellow", "notice": "cyan"}
_NO_SETTINGS = "or set them in [tool.pt2gen] of pyproject.toml (`pt2gen init` does)"


def notify(diagnostic: Diagnostic) -> None:
    label = f" {diagnostic.severity}:"
    styled = click.style(label, fg=_COLORS[diagnostic.severity], bold=True)
    click.echo(diagnostic.as_text().replace(label, styled, 1), err=True)
    if os.environ.get("GITHUB_ACTIONS") == "true":
        click.echo(diagnostic.as_annotation(), err=True)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        # Formatting builds large trees that outlive each collection.
        ctx.call_on_close(functools.partial(gc.set_threshold, *gc.get_threshold()))
        gc.set_threshold(200_000)
        try:
            return super().invoke(ctx)
        except Refusal as refusal:
            problems = refusal.diagnostics
        except OSError as error:
            if error.filename is None:
                raise
            problems = (Diagnostic(str(error.strerror), str(error.filename)),)
        for problem in problems:
            notify(problem)
        if len(problems) > 1:
            click.echo(f"{len(problems)} errors", err=True)
        ctx.exit(1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pt2kit")
def main() -> None:
    """Generate typed Python and JSON codecs from a schema, and keep them in lockstep.

    Without SCHEMA, a command uses [tool.pt2gen] of the nearest pyproject.toml.
    """
    # A schema's names must print even where the terminal's encoding lacks them.
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="backslashreplace")


def _job_options(command: Command) -> Command:
    for option in (
        click.option(
            "--against",
            metavar="OLD",
            help="The baseline of the version check: a file or a git ref.",
        ),
        click.option(
            "--emit",
            type=click.Choice(list(EMITTERS)),
            help="What --out holds.  [default: python]",
        ),
        click.option(
            "--out", type=PATH, metavar="DIR", help="The package's own folder."
        ),
        click.argument("schema", type=PATH, required=False),
    ):
        command = option(command)
    return command


def _settings_for(schema: Path | None) -> Settings:
    return nearest_settings(schema.parent if schema else Path.cwd())


def _job(
    schema: Path | None, out: Path | None, emit: str | None, against: str | None
) -> workflow.Job:
    settings = _settings_for(schema)
    subject = settings.subject_of(schema)
    if emit and not out:
        raise click.UsageError("--emit needs --out")
    if subject and out:
        same = (
            x
            for x in settings.outputs
            if x.subject == subject and x.folder.resolve() == out.resolve()
        )
        configured = None if emit else next(same, None)
        outputs = [configured or Output(subject, out, emit or "python")]
    else:
        configured, outputs = None, [
            x for x in settings.outputs if not schema or x.subject == subject
        ]
    if not outputs:
        raise click.UsageError(f"give SCHEMA and --out DIR, {_NO_SETTINGS}")
    words = ["pt2gen", "generate", *([str(schema)] if schema else [])]
    for flag, value in (("--out", out), ("--emit", emit), ("--against", against)):
        words += [flag, str(value)] if value else []
    regen, bump = shlex.join([*words, "--restamp"]), shlex.join([*words, "--bump"])
    if configured or not out:
        regen = settings.regen_command or regen
        bump = bump if against else settings.bump_command or bump
    return workflow.Job(outputs, against, regen, bump, notify)


def _show_edits(edits: Edits, nothing: str) -> None:
    lines = [
        f"{'removed' if new is None else 'wrote'} {shown(path)}"
        for path, new in edits.items()
    ]
    click.echo("\n".join(map(printable, lines or [nothing])))


@main.command()
@_job_options
@click.option("--restamp", is_flag=True, help="Rewrite the schema's checksum line.")
@click.option(
    "--bump", is_flag=True, help="Also write the version that the changes need."
)
def generate(restamp: bool, bump: bool, **options: Any) -> None:
    """Write the generated code, changing only the files that differ."""
    _show_edits(
        workflow.generate(_job(**options), restamp=restamp, bump=bump), "up to date"
    )


@main.command()
@_job_options
def check(**options: Any) -> None:
    """Fail unless the checksum, the generated code and the version fit the schema."""
    workflow.check(_job(**options))
    click.echo("in lockstep")


@main.command(name="diff")
@click.argument("old")
@click.argument("new", type=PATH)
@click.option(
    "--history",
    type=PATH,
    metavar="DIR",
    help="Shows what is retired.  [default: NEW's own]",
)
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def diff_command(old: str, new: Path, history: Path | None, as_json: bool) -> None:
    """Say what changed from OLD (a file or a git ref) to NEW, and whom it breaks."""
    after, before = read_schema(new), read_baseline(old, new)
    if before is None:
        raise Refusal(Diagnostic(f"the file is not in {old}", shown(new)))
    for warning in (*before.warnings, *after.warnings):
        notify(warning)
    if subject := _settings_for(new).subject_of(new):
        history = history or subject.history
    past = [each.schema for each in read_history(history).frozen] if history else []
    changes = diff(before.schema, after.schema, past)
    versions = before.schema.version, after.schema.version
    click.echo(
        report.as_json(changes) if as_json else report.as_text(changes, *versions)
    )


@main.command()
@click.argument("schema", type=PATH, required=False)
@click.option("--history", type=PATH, metavar="DIR", help="[default: SCHEMA's own]")
@click.option(
    "--as-released",
    is_flag=True,
    help="Skip the version check, for a version that is out already.",
)
def freeze(schema: Path | None, history: Path | None, as_released: bool) -> None:
    """Release the schema: copy it into its history, as the baseline of later edits."""
    settings = _settings_for(schema)
    if subject := settings.subject_of(schema):
        schema, history = subject.schema, history or subject.history
    if not schema or not history:
        raise click.UsageError(f"give SCHEMA and --history DIR, {_NO_SETTINGS}")
    edits = workflow.freeze(schema, history, as_released=as_released, notify=notify)
    _show_edits(edits, "this version is frozen already")


@main.command()
@click.argument("folder", type=PATH, default=".")
@click.option(
    "--package",
    metavar="NAME",
    help="The package to generate.  [default: FOLDER_schema]",
)
def init(folder: Path, package: str | None) -> None:
    """Start a project: a sample schema, its settings, an empty history and its package."""
    package = package or default_package(folder)
    if not package.isidentifier():
        raise click.BadParameter("must be a Python name", param_hint="--package")
    edits = starter_files(folder, package)
    apply_edits(edits)
    _show_edits(edits, "")
    click.echo("Next: edit schema.yaml, then run `pt2gen generate --restamp`.")
