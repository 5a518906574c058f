"""The `pt2gen` command."""

import atexit
import contextlib
import gc
import sys
from collections.abc import Iterator
from typing import Any

import click

from pt2gen import __version__
from pt2gen.cli import lockstep, reports, starting
from pt2gen.cli.console import notify
from pt2gen.diagnostics import Diagnostic, Refusal

# Python's last collections would visit every object, only to free what the exit frees.
atexit.register(gc.freeze)


@contextlib.contextmanager
def _rare_collections() -> Iterator[None]:
    """Reading a schema builds large trees that outlive each collection."""
    thresholds = gc.get_threshold()
    gc.set_threshold(2_000_000)
    try:
        yield
    finally:
        # This makes them old at no cost. Else the next allocation would visit them all.
        gc.freeze()
        gc.unfreeze()
        gc.set_threshold(*thresholds)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        ctx.with_resource(_rare_collections())
        try:
            return super().invoke(ctx)
        except Refusal as refusal:
            problems = refusal.diagnostics
        except OSError as error:
            if error.filename is None:
                raise
            problems = (Diagnostic(str(error.strerror), str(error.filename)),)
        for problem in problems:
            notify(problem)
        if len(problems) > 1:
            click.echo(f"{len(problems)} errors", err=True)
        ctx.exit(1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Generate typed Python and JSON codecs from a schema, and keep them in lockstep.

    Without SCHEMA, a command uses [tool.pt2gen] of the nearest pyproject.toml.
    """
    # A schema's names must print even where the terminal's encoding lacks them.
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="backslashreplace")


main.add_command(starting.init)
main.add_command(starting.import_command)
main.add_command(lockstep.generate)
main.add_command(lockstep.check)
main.add_command(lockstep.migration)
main.add_command(lockstep.freeze)
main.add_command(reports.diff_command)
main.add_command(reports.model)
