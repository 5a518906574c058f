"""`pt2kit inspect`."""

import click

from pt2kit.cli.options import json_option
from pt2kit.cli.reports.inspect import run


@click.command()
@click.argument("file", type=click.Path(readable=False))
@click.option("--program", metavar="NAME", help="Only this program of the archive.")
@click.option("--graph", is_flag=True, help="List the graph, as torch prints it.")
@click.option("--all", "every", is_flag=True, help="List every weight, however many.")
@json_option
def command(
    file: str, program: str | None, graph: bool, every: bool, as_json: bool
) -> None:
    """Show what FILE holds: a .pt2 archive of any release, or a program's JSON."""
    if graph and as_json:
        raise click.UsageError("--graph and --json do not go together")
    run([file], program, graph, every, as_json)
