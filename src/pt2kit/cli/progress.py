"""A progress bar for long work, shown only on a terminal."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from pt2kit.cli.terminal import safe

Report = Callable[[int, int], None]

QUIET_SECONDS = 0.3  # work that ends sooner shows no bar, and never imports rich


@contextlib.contextmanager
def progress_bar(label: str) -> Iterator[Report]:
    """Gives `report(bytes_done, bytes_in_all)`. Print results after the block."""
    due = time.monotonic() + QUIET_SECONDS if sys.stderr.isatty() else None
    bar: Report | None = None
    with contextlib.ExitStack() as cleanup:

        def report(done: int, total: int) -> None:
            nonlocal bar
            if bar is None and due is not None and time.monotonic() >= due:
                bar = cleanup.enter_context(_rich_bar(label, done, total))
            if bar is not None:
                bar(done, total)

        yield report


@contextlib.contextmanager
def _rich_bar(label: str, done: int, total: int) -> Iterator[Report]:
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task(safe(label), completed=done, total=total)
    with bar:
        yield lambda done, total: bar.update(task, completed=done, total=total)
