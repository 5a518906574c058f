"""The `pt2gen` command."""

import functools
import gc
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import click

from pt2gen import __version__, workflow
from pt2gen.baseline import read_side
from pt2gen.compat import report
from pt2gen.compat.diff import diff
from pt2gen.compat.rules import break_kinds
from pt2gen.diagnostics import Diagnostic, Refusal, printable
from pt2gen.emit.python.names import package_name_problem
from pt2gen.emit.registry import BUILT_IN, name_problem
from pt2gen.emit.running import concerns_of
from pt2gen.files import Edits, apply_edits, in_repository, shown
from pt2gen.frontend import read_schema
from pt2gen.history import read_history
from pt2gen.jobs import Job, plan_job, plan_project
from pt2gen.receipts import check_once
from pt2gen.settings import SchemaPaths, projects_in, settings_for
from pt2gen.starter import default_package, starter_files

Command = TypeVar("Command", bound=Callable[..., None])
PATH = click.Path(path_type=Path, readable=False)
_COLORS = {"error": "red", "warning": "yellow", "notice": "cyan"}
_NO_SETTINGS = "or use [tool.pt2gen] of pyproject.toml (`pt2gen init` writes it)"


def notify(diagnostic: Diagnostic) -> None:
    label = f" {diagnostic.severity}:"
    styled = click.style(label, fg=_COLORS[diagnostic.severity], bold=True)
    click.echo(diagnostic.as_text().replace(label, styled, 1), err=True)
    if os.environ.get("GITHUB_ACTIONS") == "true":
        placed = replace(diagnostic, file=in_repository(diagnostic.file))
        click.echo(placed.as_annotation(), err=True)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        # Reading a schema builds large trees that outlive each collection.
        ctx.call_on_close(functools.partial(gc.set_threshold, *gc.get_threshold()))
        gc.set_threshold(2_000_000)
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
@click.version_option(__version__)
def main() -> None:
    """Generate typed Python and JSON codecs from a schema, and keep them in lockstep.

    Without SCHEMA, a command uses [tool.pt2gen] of the nearest pyproject.toml.
    """
    # A schema's names must print even where the terminal's encoding lacks them.
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="backslashreplace")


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


def _job_options(command: Command) -> Command:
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


def _for_each_job(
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
                raise click.UsageError(f"give {missing}, {_NO_SETTINGS}")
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
        _show_edits(edits, "up to date")
        for line in why:
            click.echo(printable(line))

    _for_each_job(work, **options)


@main.command()
@_job_options
@_FAIL_ON
def check(fail_on: Sequence[str] | None, **options: Any) -> None:
    """Fail unless the checksum, generated code, version and migrations fit the schema."""

    def work(job: Job) -> None:
        call = click.get_current_context().params
        check_once(
            job, call, notify, lambda notify: workflow.check(job, notify, fail_on)
        )

    _for_each_job(work, **options)
    click.echo("in lockstep")


@main.command()
@click.argument("schema", type=PATH, required=False)
def migration(schema: Path | None) -> None:
    """Write a skeleton of each hand-written step that old data still needs."""
    edits = workflow.start_migrations(plan_job(schema), notify)
    _show_edits(edits, "no step is missing")


@main.command()
@click.argument("schema", required=False)
def model(schema: str | None) -> None:
    """Print the schema's model as JSON, for a generator in any language.

    SCHEMA is a file, a git ref, REF:PATH, or a version of the history, such as 1.0.
    """
    from pt2gen.model_json import model_json

    paths = SchemaPaths(None)
    if not (schema and Path(schema).is_file()):
        paths = settings_for(None).paths_of(None) or paths
    if schema:
        frozen = read_history(paths.history).frozen if paths.history else ()
        file = read_side(schema, paths.schema or Path("schema.yaml"), frozen)
    elif paths.schema:
        file = read_schema(paths.schema, paths.annotations)
    else:
        raise click.UsageError(f"give SCHEMA, {_NO_SETTINGS}")
    for warning in file.warnings:
        notify(warning)
    click.echo(model_json(file.schema))


@main.command(name="diff")
@click.argument("old")
@click.argument("new")
@click.option(
    "--history",
    type=PATH,
    metavar="DIR",
    help="Shows what is retired.  [default: NEW's own]",
)
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def diff_command(old: str, new: str, history: Path | None, as_json: bool) -> None:
    """Say what changed from OLD to NEW, and whom it breaks.

    Each is a file, a git ref, REF:PATH, or a version of the history, such as 1.0.
    """
    schema = Path(new) if Path(new).is_file() else None
    paths = settings_for(schema).paths_of(schema) or SchemaPaths(None)
    folder = history or paths.history
    frozen = read_history(folder).frozen if folder else ()
    place = paths.schema or Path("schema.yaml")
    before, after = (read_side(name, place, frozen) for name in (old, new))
    for warning in (*before.warnings, *after.warnings):
        notify(warning)
    past = [each.schema for each in frozen]
    changes = diff(before.schema, after.schema, past, concerns_of(paths.emitters))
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
    if paths := settings_for(schema).paths_of(schema):
        schema, history = paths.schema, history or paths.history
    if not schema or not history:
        raise click.UsageError(f"give SCHEMA and --history DIR, {_NO_SETTINGS}")
    edits = workflow.freeze(schema, history, notify, **options)
    _show_edits(edits, "this version is frozen already; no edit since needs a new one")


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
    if problem := package_name_problem(package):
        raise click.BadParameter(problem, param_hint="--package")
    edits = starter_files(folder, package)
    apply_edits(edits)
    _show_edits(edits, "")
    click.echo("Next: edit schema.yaml, then run `pt2gen generate --restamp`.")


@main.command(name="import")
@click.argument("file", type=PATH, required=False)
@click.option(
    "--python",
    "module",
    metavar="MODULE",
    help="Import this module, and read its classes.",
)
@click.option(
    "-o",
    "--out",
    type=PATH,
    metavar="SCHEMA",
    required=True,
    help="The schema to write.",
)
@click.option(
    "--root",
    metavar="NAME",
    help="The name of FILE's top type.  [default: from its title]",
)
def import_command(
    file: Path | None,
    module: str | None,
    out: Path,
    root: str | None,
) -> None:
    """Write a schema from the JSON Schema in FILE, or from Python dataclasses and enums."""
    if file and not module:
        from pt2gen.importers.json_schema import import_json_schema
        from pt2gen.importers.naming import is_type_name

        if root is not None and not is_type_name(root):
            problem = "use letters, digits and underscores, and no built-in type's name"
            raise click.BadParameter(problem, param_hint="--root")
        if out.resolve() == file.resolve():
            raise click.BadParameter("that would overwrite FILE", param_hint="--out")
        imported = import_json_schema(file, root)
    elif module and not (file or root):
        from pt2gen.importers.python_classes import import_python

        imported = import_python(module)
    else:
        raise click.UsageError("give FILE, or --python MODULE alone")
    edits = {out: imported.schema.source.encode()}
    if imported.annotations:
        edits[out.with_name(f"{out.stem}.annotations.yaml")] = imported.annotations
    apply_edits(edits)
    written = (replace(x, file=shown(out)) for x in imported.schema.warnings)
    for notice in (*imported.notices, *written):
        notify(notice)
    _show_edits(edits, "")
    if imported.root:
        click.echo(f"The top type is {imported.root}.")
