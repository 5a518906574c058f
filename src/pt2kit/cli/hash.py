"""`pt2kit hash`."""

from collections.abc import Sequence

import click

from pt2kit.cli.options import json_option
from pt2kit.cli.reports.hash import run
from pt2kit.tools.compare.hashing import METHODS


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(readable=False))
@click.option("--graph-only", is_flag=True, help="Leave the weights' values out.")
@click.option("--program", "name", metavar="NAME", help="One program of several.")
@click.option(
    "--method",
    type=click.Choice([str(method) for method in METHODS]),
    default="1",
    show_default=True,
    help="A method's digests never change. 2 also counts each guard that is not "
    "proved, and each field that the schema gains.",
)
@click.option("--listing", is_flag=True, help="Print the text that is hashed.")
@json_option
def command(
    files: Sequence[str],
    graph_only: bool,
    name: str | None,
    method: str,
    listing: bool,
    as_json: bool,
) -> None:
    """Print `DIGEST  PATH` for each of FILES.

    The digest is the same across names, stack traces, containers and releases, and
    differs after any change of an operator, argument, shape, dtype or weight.
    """
    if listing and (as_json or len(files) > 1):
        raise click.UsageError("--listing takes one file, and no --json")
    code = run(files, graph_only, name, int(method), listing, as_json)
    click.get_current_context().exit(code)
