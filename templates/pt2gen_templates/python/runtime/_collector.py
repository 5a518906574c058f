"""Pauses the cyclic garbage collector."""

import contextlib
import gc
from collections.abc import Generator


@contextlib.contextmanager
def collector_paused() -> Generator[None, None, None]:
    """Building many objects frees nothing, yet each collection would scan them all."""
    # Only the thread that found it on turns it off, so it always ends as it began.
    was_on = gc.isenabled()
    if was_on:
        gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
