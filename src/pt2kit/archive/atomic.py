"""Writing a file so that it is either whole or untouched."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO

from pt2kit.errors import Error, os_errors
from pt2kit.on_demand import regex

_PARTIAL = regex(r"\.pt2kit-[0-9a-f]{12}")
_STOPS = "SIGTERM", "SIGHUP"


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
    folder = os.path.dirname(path)
    _remove_abandoned(folder)
    temporary = os.path.join(folder, f".pt2kit-{os.urandom(6).hex()}")
    with _removed_if_stopped(temporary), _create_locked(temporary) as file:
        if mode is not None:
            os.chmod(temporary, stat.S_IMODE(mode))
        yield file
        file.flush()
        os.fsync(file.fileno())
        if sys.platform == "win32":  # which renames no open file
            file.close()
        os.replace(temporary, path)


@contextmanager
def _removed_if_stopped(path: str) -> Iterator[None]:
    """By an exception, or by a signal that ends the process. It still ends it."""
    import signal  # a command that only reads does without

    def remove() -> None:
        with suppress(OSError):
            os.unlink(path)

    def stop(number: int, frame: object) -> None:
        remove()
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    with ExitStack() as handlers:
        with suppress(ValueError):  # only the main thread may set a handler
            for number in (each for each in signal.Signals if each.name in _STOPS):
                if signal.getsignal(number) == signal.SIG_DFL:
                    signal.signal(number, stop)
                    handlers.callback(signal.signal, number, signal.SIG_DFL)
        try:
            yield
        except BaseException:
            remove()
            raise


def _create_locked(path: str) -> BinaryIO:
    while True:
        file = open(path, "xb")  # noqa: SIM115
        _lock(file, wait=True)
        if os.path.exists(path):  # else another writer took it for abandoned just now
            return file
        file.close()


def _remove_abandoned(folder: str) -> None:
    """Remove the partial files of writers that were killed, and so lost their locks."""
    names: list[str] = []
    with suppress(OSError):
        names += filter(_PARTIAL.fullmatch, os.listdir(folder))
    for path in (os.path.join(folder, name) for name in names):
        with suppress(OSError):
            if sys.platform == "win32":  # which removes no open file
                os.unlink(path)
            elif stat.S_ISREG(os.lstat(path).st_mode):
                with open(path, "rb") as file:
                    if _lock(file, wait=False):
                        os.unlink(path)


def _lock(file: BinaryIO, wait: bool) -> bool:
    with suppress(ImportError, OSError):  # not every system or file system has locks
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        return True
    return False
