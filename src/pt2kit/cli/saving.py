"""The options, progress bar and notes of the commands that write an archive."""

import functools
import os
from collections.abc import Callable
from typing import Any, TypeVar

import click

from pt2kit import migrate
from pt2kit.archive import Archive
from pt2kit.cli import terminal
from pt2kit.cli.progress import progress_bar
from pt2kit.errors import Error

Command = TypeVar("Command", bound=Callable[..., Any])


_OTHER_FORMATS = (".pte", ".ptd", ".onnx", ".safetensors", ".npz", ".gguf", ".tflite")


def output_file(context: click.Context, parameter: click.Parameter, path: str) -> str:
    if path == "-":
        raise click.BadParameter("name a file; to write to a pipe, give /dev/stdout")
    return path


def output_archive(
    context: click.Context, parameter: click.Parameter, path: str
) -> str:
    if path.lower().endswith(_OTHER_FORMATS):
        ending = os.path.splitext(path)[1]
        raise click.BadParameter(f"pt2kit writes a .pt2 archive, not a {ending} file")
    return output_file(context, parameter, path)


output_argument = click.argument(
    "output", metavar="OUT", type=click.Path(readable=False), callback=output_archive
)


def parse_release(
    context: click.Context, parameter: click.Parameter, text: str | None
) -> migrate.Release | None:
    try:
        return None if text is None else migrate.parse_release(text)
    except Error as error:
        raise click.BadParameter(terminal.safe(error)) from None


drop_unknown_option = click.option(
    "--drop-unknown",
    is_flag=True,
    help="Go on although fields that a newer release added are lost.",
)
release_option = functools.partial(
    click.option, "--to", "release", metavar="RELEASE", callback=parse_release
)


def saving_options(command: Command) -> Command:
    """Adds the parameters `release` and `drop_unknown`."""
    text = "Write for this release, such as 2.6 or latest, instead of the input's."
    return release_option(help=text)(drop_unknown_option(command))


def save(
    archive: Archive, path: str, release: migrate.Release | None, drop_unknown: bool
) -> None:
    with progress_bar("Saving") as report:
        notes = archive.save(path, release, progress=report, drop_unknown=drop_unknown)
    for note in notes:
        terminal.note(f"note: {note}")


def check_not_input(output: str, file: str) -> None:
    """Refuse to put something that is no archive in the place of the input."""
    if all(map(os.path.exists, (output, file))) and os.path.samefile(output, file):
        raise Error(f"{output}: writing it would replace the input")
