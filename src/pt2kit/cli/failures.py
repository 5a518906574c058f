"""Turn a refusal into one message and an exit code."""

import os

from pt2kit.cli import terminal
from pt2kit.errors import Error

REFUSALS = (Error, OSError)


def report(error: Exception) -> None:
    """Print a refusal. For commands that go on to their next file."""
    message = str(error)
    if isinstance(error, OSError) and error.strerror:
        named = isinstance(error.filename, str | bytes | os.PathLike)
        place = f"{os.fsdecode(error.filename)}: " if named else ""
        message = place + error.strerror
    terminal.note(f"error: {message}")
