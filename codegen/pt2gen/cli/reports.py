"""The commands that only print: `model` and `diff`."""

from pathlib import Path

import click

from pt2gen.baseline import read_side
from pt2gen.cli.console import NO_SETTINGS, PATH, notify
from pt2gen.compat import report
from pt2gen.compat.diff import diff
from pt2gen.emit.running import concerns_of
from pt2gen.frontend import read_schema
from pt2gen.history import read_history
from pt2gen.settings import SchemaPaths, settings_for


@click.command(short_help="Print the schema's model as JSON.")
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
        raise click.UsageError(f"give SCHEMA, {NO_SETTINGS}")
    for warning in file.warnings:
        notify(warning)
    click.echo(model_json(file.schema))


@click.command(name="diff")
@click.argument("old")
@click.argument("new", required=False)
@click.option(
    "--history",
    type=PATH,
    metavar="DIR",
    help="Shows what is retired.  [default: NEW's own]",
)
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def diff_command(
    old: str, new: str | None, history: Path | None, as_json: bool
) -> None:
    """Say what changed from OLD to NEW, and whom it breaks.

    Each is a file, a git ref, REF:PATH, or a version of the history, such as 1.0.
    Without NEW, it is the project's schema.
    """
    schema = Path(new) if new and Path(new).is_file() else None
    paths = settings_for(schema).paths_of(schema) or SchemaPaths(None)
    if not new and not paths.schema:
        raise click.UsageError(f"give NEW, {NO_SETTINGS}")
    folder = history or paths.history
    frozen = read_history(folder).frozen if folder else ()
    place = paths.schema or Path("schema.yaml")
    before, after = (
        read_side(name, place, frozen) for name in (old, new or str(place))
    )
    for warning in (*before.warnings, *after.warnings):
        notify(warning)
    past = [each.schema for each in frozen]
    changes = diff(before.schema, after.schema, past, concerns_of(paths.emitters))
    versions = before.schema.version, after.schema.version
    click.echo(
        report.as_json(changes) if as_json else report.as_text(changes, *versions)
    )
