"""`pt2kit convert`."""

import os

import click

from pt2kit.cli import terminal
from pt2kit.cli.options import json_option
from pt2kit.cli.progress import progress_bar
from pt2kit.cli.saving import drop_unknown_option, output_argument, release_option
from pt2kit.migrate import Release
from pt2kit.tools.sources import BareProgram, opened
from pt2kit.tools.weightless import forget_deleted_weights, read_bare, save_bare


@click.command()
@click.argument("source", metavar="IN", type=click.Path(readable=False))
@output_argument
@release_option(required=True, help="Such as 2.6, latest or executorch-1.4.")
@click.option(
    "--strict",
    is_flag=True,
    help="Refuse operators that may compute something else there, instead of warning.",
)
@drop_unknown_option
@json_option
def command(
    source: str,
    output: str,
    release: Release,
    strict: bool,
    drop_unknown: bool,
    as_json: bool,
) -> None:
    """Rewrite the archive IN as OUT, for another release of torch or ExecuTorch.

    Says what it dropped or rewrote, and warns of operators that may compute something
    else there. What the release cannot express is refused, and OUT is then left as it was.
    IN may be a program's bare JSON, and OUT then is too.
    """
    with opened(source) as found, progress_bar("Converting") as report:
        origin = found.release
        if isinstance(found, BareProgram):
            notes = save_bare(
                read_bare(found, drop_unknown), found, output, release, strict
            )
        else:
            forget_deleted_weights(found)
            notes = found.save(
                output,
                release,
                progress=report,
                drop_unknown=drop_unknown,
                strict=strict,
            )
    if as_json:
        releases = {"from": str(origin), "to": str(release)}
        terminal.show_json({"path": output, **releases, "notes": notes})
        return
    for note in notes:
        terminal.note(f"note: {note}")
    # A pipe or a device may be standard output itself.
    say = terminal.show if os.path.isfile(output) else terminal.note
    say(f"{output}: converted from {origin.title} to {release.title}")
