"""`pt2kit view`."""

import os
import webbrowser
from pathlib import Path
from typing import Literal

import click

from pt2kit.archive import atomic_write
from pt2kit.cli import terminal
from pt2kit.cli.saving import check_not_input
from pt2kit.errors import Error
from pt2kit.tools.view import view

_OUR_PAGE = b'<meta name="generator" content="pt2kit">'


@click.command()
@click.argument("file", type=click.Path(readable=False))
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    help="The file to write, or - for standard output. By default a page is named "
    "after FILE, in the current folder, and DOT is printed.",
)
@click.option(
    "--format",
    type=click.Choice(["html", "dot"]),
    help="By default dot if OUT ends with .dot or .gv, else html.",
)
@click.option("--program", metavar="NAME", help="Only this program of the archive.")
@click.option(
    "--depth",
    type=click.IntRange(0),
    metavar="N",
    help="In DOT, draw groups more than N levels down as single nodes.",
)
@click.option("--open", "browse", is_flag=True, help="Open the page in a browser.")
def command(
    file: str,
    output: str | None,
    format: Literal["html", "dot"] | None,
    program: str | None,
    depth: int | None,
    browse: bool,
) -> None:
    """Draw FILE as one web page that needs no network, or for Graphviz.

    FILE is a .pt2 archive of any release, or a program's JSON.
    """
    check_not_input(output or "-", file)
    if (output or "").lower().endswith((".svg", ".png", ".pdf", ".jpg", ".pt2")):
        raise click.UsageError(
            "view writes HTML or DOT; for an image, pass --format dot to Graphviz's dot"
        )
    named_dot = (output or "").lower().endswith((".dot", ".gv"))
    format = format or ("dot" if named_dot else "html")
    if depth is not None and format != "dot":
        raise click.UsageError("--depth is for --format dot; a page folds by itself")
    if browse and (format != "html" or output == "-"):
        raise click.UsageError("--open needs a page that is written to a file")
    output = output or ("-" if format == "dot" else _default_page(file))
    data = view(file, program, format=format, depth=depth).encode()
    if output == "-":
        click.echo(data, nl=False)
        return
    with atomic_write(output) as written:
        written.write(data)
    terminal.note(f"wrote {output}")
    if browse and not webbrowser.open(Path(output).resolve().as_uri()):
        terminal.note("warning: found no browser to open it in")


def _default_page(file: str) -> str:
    page = f"{Path(os.path.abspath(file)).stem}.html"
    if os.path.isfile(page):
        with open(page, "rb") as existing:
            if _OUR_PAGE not in existing.read(1024):
                raise Error(f"{page} exists and is not ours; name the page with -o")
    return page
