"""`pt2kit canonicalize`."""

import click

import pt2kit
from pt2kit.cli.saving import output_argument, save, saving_options
from pt2kit.migrate import Release
from pt2kit.tools.compare.canonical import canonicalize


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
    equal. No node crosses a mutation, a random draw or an assertion.
    """
    with pt2kit.open(source) as archive:
        result = canonicalize(archive, keep_metadata=keep_metadata)
        save(result, output, release, drop_unknown)
