"""The commands that apply the gates: `generate`, `check`, `migration` and `freeze`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from pt2gen import workflow
from pt2gen.cli.console import NO_SETTINGS, PATH, notify, show_edits
from pt2gen.cli.projects import for_each_job, job_options
from pt2gen.compat.rules import break_kinds
from pt2gen.diagnostics import printable
from pt2gen.jobs import Job, plan_job
from pt2gen.receipts import check_once
from pt2gen.settings import settings_for


def _break_kinds(_: object, __: object, texts: Sequence[str]) -> Sequence[str] | None:
    try:
        return break_kinds(texts) if texts else None
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


_FAIL_ON = click.option(
    "--fail-on",
    multiple=True,
    callback=_break_kinds,
    metavar="KINDS",
    help="Refuse changes that break any of data,code,old-readers, whatever the version says.",
)


@click.command()
@job_options
@click.option("--restamp", is_flag=True, help="Rewrite the schema's checksum line.")
@click.option(
    "--bump", is_flag=True, help="Also write the version that the changes need."
)
@click.option(
    "--assign-ids",
    is_flag=True,
    help="Write an id to the annotations for each field and variant that has none.",
)
def generate(restamp: bool, bump: bool, assign_ids: bool, **options: Any) -> None:
    """Write the generated code, changing only the files that differ."""

    def work(job: Job) -> None:
        edits, why = workflow.generate(
            job, notify, restamp=restamp, bump=bump, assign_ids=assign_ids
        )
        show_edits(edits, "up to date")
        for line in why:
            click.echo(printable(line))

    for_each_job(work, **options)


@click.command(short_help="Fail unless everything fits the schema.")
@job_options
@_FAIL_ON
def check(fail_on: Sequence[str] | None, **options: Any) -> None:
    """Fail unless the checksum, generated code, version and migrations fit the schema."""

    def work(job: Job) -> None:
        call = click.get_current_context().params
        check_once(
            job, call, notify, lambda notify: workflow.check(job, notify, fail_on)
        )

    for_each_job(work, **options)
    click.echo("in lockstep")


@click.command(short_help="Write skeletons of the missing migration steps.")
@click.argument("schema", type=PATH, required=False)
def migration(schema: Path | None) -> None:
    """Write a skeleton of each hand-written step that old data still needs."""
    edits = workflow.start_migrations(plan_job(schema), notify)
    show_edits(edits, "no step is missing")


@click.command(short_help="Release the schema, by copying it into its history.")
@click.argument("schema", type=PATH, required=False)
@click.option("--history", type=PATH, metavar="DIR", help="[default: SCHEMA's own]")
@click.option(
    "--as-released",
    is_flag=True,
    help="Skip the checks of version and migrations, for a version that is out already.",
)
@click.option(
    "--sample",
    "samples",
    type=(str, PATH),
    multiple=True,
    metavar="TYPE FILE",
    help="Freeze this data too. `check` then proves that it still reads.",
)
@_FAIL_ON
def freeze(schema: Path | None, history: Path | None, **options: Any) -> None:
    """Release the schema: copy it into its history, as the baseline of later edits."""
    from pt2gen import freezing  # brings in gate 4, which is slow to import

    if paths := settings_for(schema).paths_of(schema):
        schema, history = paths.schema, history or paths.history
    if not schema or not history:
        raise click.UsageError(f"give SCHEMA and --history DIR, {NO_SETTINGS}")
    edits = freezing.freeze(schema, history, notify, **options)
    show_edits(edits, "this version is frozen already; no edit since needs a new one")
