"""The `pt2kit` command."""

import atexit
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pt2kit.on_demand import load_on_demand

__all__ = ["COMMANDS", "cli", "main"]

if TYPE_CHECKING:
    from pt2kit.cli.group import COMMANDS, cli
else:
    __getattr__ = load_on_demand(__name__, ["group"])


def main(arguments: Sequence[str] | None = None) -> None:
    # A program is many objects and no cycles, so collections only cost time, at exit too.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A name from a file may hold what the terminal's encoding lacks.
            stream.reconfigure(errors="backslashreplace")
    words = sys.argv[1:] if arguments is None else arguments
    if _is_plain_report(words):
        from pt2kit.cli.failures import reporting

        with reporting():
            report = importlib.import_module(f"{__name__}.reports.{words[0]}")
            code = report.run(words[1:])
            sys.stdout.flush()
        # A report leaves nothing to clean up, so a process of its own skips the teardown.
        (os._exit if arguments is None else sys.exit)(code)
    from pt2kit.cli import group

    group.cli.main(arguments, prog_name="pt2kit")


def _is_plain_report(words: Sequence[str]) -> bool:
    """A command and its files need no parser, whose import is a sixth of a short run."""
    if len(words) < 2 or any(word.startswith("-") for word in words):
        return False
    takes_them = words[0] in ("validate", "hash") or words[:-1] == ["inspect"]
    return takes_them and os.name == "posix"  # on Windows, click expands wildcards
