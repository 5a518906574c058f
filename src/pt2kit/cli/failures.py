"""Turn a refusal into one message and an exit code."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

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


@contextmanager
def reporting(exit_code: Callable[[], int] = lambda: 1) -> Iterator[None]:
    """Print the block's warnings, and end the process on a refusal."""
    with warnings.catch_warnings():
        warnings.showwarning = _show_warning
        try:
            yield
        except BrokenPipeError:
            # The reader has gone, so the flush at exit would fail too.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(1)
        except KeyboardInterrupt:
            sys.exit("\nAborted!")
        except REFUSALS as error:
            report(error)
            sys.exit(exit_code())


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    terminal.note(f"warning: {message}")
