"""Streams a planned archive to a path or to an open file."""

import io
import os
from typing import IO

from pt2kit.archive.atomic import atomic_write
from pt2kit.archive.container.blobs import Blob, Meter, Progress
from pt2kit.errors import Error, os_errors

Target = str | os.PathLike[str] | IO[bytes]


def write_stream(
    stream: Blob,
    target: Target,
    mapped: list[os.stat_result],
    progress: Progress | None,
) -> None:
    """`mapped` are the files that the stream reads from."""
    if isinstance(target, (str, os.PathLike)):
        with atomic_write(target) as file:
            _copy(stream, file, progress)
        return
    _check_file(target, mapped)
    with os_errors("write", getattr(target, "name", "<file>")):
        _copy(stream, target, progress)


def _check_file(file: IO[bytes], mapped: list[os.stat_result]) -> None:
    if isinstance(file, io.TextIOBase) or not hasattr(file, "write"):
        found = type(file).__name__
        raise Error(f"expected a path or a file opened in binary mode, not {found}")
    if getattr(file, "closed", False):
        raise Error("the file to save to is closed")
    if isinstance(getattr(file, "raw", file), io.FileIO):
        status = os.fstat(file.fileno())
        if any(os.path.samestat(status, source) for source in mapped):
            raise Error(
                "cannot write into the file that the archive is read from; pass its "
                "path, and it is replaced safely"
            )


def _copy(stream: Blob, file: IO[bytes], progress: Progress | None) -> None:
    for chunk in Meter(stream.size, progress).count(stream.chunks()):
        rest = memoryview(chunk)
        while rest:  # an unbuffered file may take only a part
            written: int | None = file.write(rest)
            rest = rest[len(rest) if written is None else written :]
