"""`pt2kit validate`."""

from collections.abc import Sequence

import click

from pt2kit.cli.options import json_option
from pt2kit.cli.reports.validate import run


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(readable=False))
@click.option(
    "--no-pickle",
    is_flag=True,
    help="Fail on a pickle that holds more than tensors, and on guard code.",
)
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@json_option
def command(files: Sequence[str], no_pickle: bool, strict: bool, as_json: bool) -> None:
    """Check FILES: .pt2 archives of any release, or programs' JSON.

    Exits with 1 if any file has an error.
    """
    click.get_current_context().exit(run(files, no_pickle, strict, as_json))
