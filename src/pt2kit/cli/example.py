"""`pt2kit example`."""

from pathlib import Path

import click

from pt2kit.archive import atomic_write
from pt2kit.cli import saving
from pt2kit.errors import Error


@click.command()
@saving.output_argument
def command(output: str) -> None:
    """Write a small model to OUT, to try the other commands on.

    torch 2.13 exported it. It tells whether points lie inside a diamond.
    """
    if Path(output).is_file():  # no other command would put a toy in a model's place
        raise Error(f"{output}: the file exists; remove it, or choose another name")
    with atomic_write(output) as file:
        file.write(Path(__file__).with_suffix(".pt2").read_bytes())
