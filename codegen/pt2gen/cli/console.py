"""What all commands share: the printing of findings and edits, and the type of a path."""

import os
from dataclasses import replace
from pathlib import Path

import click

from pt2gen.diagnostics import Diagnostic, printable
from pt2gen.files import Edits, in_repository, shown

PATH = click.Path(path_type=Path, readable=False)
_COLORS = {"error": "red", "warning": "yellow", "notice": "cyan"}
NO_SETTINGS = "or use [tool.pt2gen] of pyproject.toml (`pt2gen init` writes it)"


def notify(diagnostic: Diagnostic) -> None:
    label = f" {diagnostic.severity}:"
    styled = click.style(label, fg=_COLORS[diagnostic.severity], bold=True)
    click.echo(diagnostic.as_text().replace(label, styled, 1), err=True)
    if os.environ.get("GITHUB_ACTIONS") == "true":
        placed = replace(diagnostic, file=in_repository(diagnostic.file))
        click.echo(placed.as_annotation(), err=True)


def show_edits(edits: Edits, nothing: str) -> None:
    lines = [
        f"{'removed' if new is None else 'wrote'} {shown(path)}"
        for path, new in edits.items()
    ]
    click.echo("\n".join(map(printable, lines or [nothing])))
