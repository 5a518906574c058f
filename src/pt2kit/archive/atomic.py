"""Writing a file so that it is either whole or untouched."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from pt2kit.errors import Error, os_errors


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that replaces `path` when the block ends, and vanishes if it fails.

    A link is followed, and an existing file keeps its permissions. A pipe or a device
    cannot be replaced, so it is written directly.
    """
    if os.fspath(path).endswith(("/", os.sep)):
        raise Error(f"{os.fspath(path)}: name a file to write, not a folder")
    with os_errors("write", os.fspath(path)):
        mode = os.stat(path).st_mode if os.path.exists(path) else None
        if mode is None or stat.S_ISREG(mode):
            with _replacing(os.path.realpath(path), mode) as file:
                yield file
        else:
            with open(path, "wb") as file:
                yield file


@contextmanager
def _replacing(path: str, mode: int | None) -> Iterator[BinaryIO]:
    temporary = os.path.join(os.path.dirname(path), f".pt2kit-{os.urandom(6).hex()}")
    try:
        with open(temporary, "xb") as file:
            if mode is not None:
                os.chmod(temporary, stat.S_IMODE(mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise
