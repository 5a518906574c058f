"""The parser of the command line. Each subcommand is the `command` of the module of its name."""

import importlib
from typing import Any

import click

from pt2kit.cli.failures import reporting

# Kept here so that `--help` need not import every command.
COMMANDS = {
    "inspect": "Show what an archive holds.",
    "validate": "Check archives' JSON, graphs, weights and CRCs.",
    "convert": "Write an archive for another release.",
    "verify": "Run two archives with torch, and compare the results.",
    "canonicalize": "Put a program in a stable order, with stable names.",
    "hash": "Print a digest of what a program computes.",
    "diff": "Show how two programs differ.",
    "edit": "Strip, cut, pin, prune, move, rename and merge.",
    "weights": "List, export and replace weights.",
    "view": "Draw a program as a web page, or for Graphviz.",
    "example": "Write a small model to try these commands on.",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"{__package__}.{cmd_name}")
        command: click.Command = module.command
        return command

    def format_commands(
        self, ctx: click.Context, formatter: click.HelpFormatter
    ) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        # `diff` keeps 1 for "they differ", as its namesake does.
        with reporting(lambda: 2 if ctx.invoked_subcommand == "diff" else 1):
            return super().invoke(ctx)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pt2kit")
def cli() -> None:
    """Open, check, convert and edit .pt2 programs, without torch."""
