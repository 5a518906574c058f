"""`pt2kit canonicalize`."""

import click

from pt2kit.cli import terminal
from pt2kit.cli.saving import output_argument, save, saving_options
from pt2kit.messages import located
from pt2kit.migrate import Release
from pt2kit.tools.compare.canonical import canonicalize
from pt2kit.tools.sources import BareProgram, opened
from pt2kit.tools.weightless import forget_deleted_weights, read_bare, save_bare


@click.command()
@click.argument("source", metavar="IN", type=click.Path(readable=False))
@output_argument
@click.option(
    "--keep-metadata",
    is_flag=True,
    help="Keep stack traces, module stacks and debug handles.",
)
@saving_options
def command(
    source: str,
    output: str,
    keep_metadata: bool,
    release: Release | None,
    drop_unknown: bool,
) -> None:
    """Write the archive IN as OUT, in a stable order and with stable names.

    Programs that differ only in names, or in the order of independent nodes, become
    equal. No node crosses a mutation, a random draw or an assertion. IN may be a
    program's bare JSON, and OUT then is too.
    """
    with opened(source) as found:
        if isinstance(found, BareProgram):
            program = read_bare(found, drop_unknown)
            with located(found.label):
                program = canonicalize(program, keep_metadata=keep_metadata)
            for note in save_bare(program, found, output, release):
                terminal.note(f"note: {note}")
            return
        forget_deleted_weights(found)
        result = canonicalize(found, keep_metadata=keep_metadata)
        save(result, output, release, drop_unknown)
