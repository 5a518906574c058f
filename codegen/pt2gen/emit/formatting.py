"""Format generated modules with black, which is nearly all of the generator's time."""

import contextlib
import os
import re
from collections.abc import Mapping
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

import black
from black.mode import TargetVersion

# Fixed here, so that no project's own settings can change the output.
_MODE = black.Mode(target_versions={TargetVersion.PY310}, line_length=88)
_BEFORE_DEFINITION = re.compile(r"\n\n\n+(?=def |class |@)")
_CHARACTERS_WORTH_A_PROCESS = 40_000


def format_modules(modules: Mapping[str, str]) -> dict[str, str]:
    """A definition at a time: that keeps black linear, and lets it use every core."""
    blocks = {name: _BEFORE_DEFINITION.split(text) for name, text in modules.items()}
    work = [block for each in blocks.values() for block in each]
    formatted = dict(zip(work, _format_all(work), strict=True))
    return {
        name: "\n\n".join(formatted[x] for x in each) for name, each in blocks.items()
    }


def _format_all(blocks: list[str]) -> list[str]:
    worth = sum(map(len, blocks)) // _CHARACTERS_WORTH_A_PROCESS
    if (workers := min(worth, os.cpu_count() or 1, 16)) > 1:
        # Some sandboxes allow no further processes.
        unavailable = contextlib.suppress(OSError, NotImplementedError, BrokenExecutor)
        with unavailable, ProcessPoolExecutor(workers) as pool:
            return list(pool.map(_format, blocks, chunksize=8))
    return list(map(_format, blocks))


def _format(block: str) -> str:
    return black.format_str(block, mode=_MODE)
