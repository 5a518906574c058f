"""`pt2kit hash`."""

from collections.abc import Sequence

import click

from pt2kit.cli import terminal
from pt2kit.cli.failures import REFUSALS, report
from pt2kit.cli.progress import progress_bar
from pt2kit.tools.compare.hashing import METHODS, digest, digest_listing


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
@terminal.json_option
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
    compute = digest_listing if listing else digest
    digests = []
    for file in files:
        try:
            with progress_bar(f"Hashing {file}") as progress:
                text = compute(
                    file,
                    name=name,
                    graph_only=graph_only,
                    method=int(method),
                    progress=progress,
                )
        except REFUSALS as error:
            report(error)
            continue
        digests.append({"path": file, "digest": text})
        if listing:
            click.echo(text.encode("ascii"), nl=False)  # as bytes: no newline changes
        elif not as_json:
            terminal.show(f"{text}  {file}")
    if as_json:
        head = {"method": int(method), "graph_only": graph_only}
        terminal.show_json({**head, "files": digests})
    click.get_current_context().exit(0 if len(digests) == len(files) else 1)
