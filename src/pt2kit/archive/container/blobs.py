"""Runs of bytes that can be streamed, or mapped, without being read first."""

import io
import mmap
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

from pt2kit.archive.limits import MIB, WorkLimit
from pt2kit.errors import FormatError, file_error, os_errors

Chunk = bytes | memoryview
Progress = Callable[[int, int], object]  # bytes done, bytes in all

CHUNK_BYTES = 4 * MIB
_SPOOL_IN_MEMORY = 32 * MIB
_SMALLEST_EVICTION = 1 << 16
_HUGE_PAGE = 2 * MIB
_USUAL_OPEN_MAX = 512


class ChecksumError(FormatError):
    """Bytes are not those that were written. No fallback may go on to use them."""


class Blob(ABC):
    """Bytes of a known size that are fetched when asked for."""

    size: int
    crc: int | None = None  # if set, `chunks` fails unless the bytes have it
    work_limit: WorkLimit | None = None  # set if it was deflated, or lies in what was
    _spooled: "Region | None" = None

    @abstractmethod
    def chunks(self) -> Iterator[Chunk]:
        """The bytes in order, in pieces of bounded size."""

    def verify(self) -> None:
        """Raise unless the bytes have the CRC that was recorded for them, if one was."""
        return

    def region(self) -> "Region":
        """The bytes with random access. Whoever uses them calls `verify` first."""
        if self._spooled is None:
            self._spooled = spool(self.chunks())
        return self._spooled

    def read(self) -> bytes:
        return b"".join(self.chunks())

    def first(self, size: int) -> "Blob":
        return self if size >= self.size else Part(self, 0, size)

    def head(self, count: int) -> bytes:
        return bytes(next(self.chunks(), b"")[:count])


class MappedFile:
    """A mapping, which lasts as long as any view of it."""

    def __init__(self, file: IO[bytes], where: str, copy_on_write: bool) -> None:
        access = mmap.ACCESS_COPY if copy_on_write else mmap.ACCESS_READ
        self.map = mmap.mmap(file.fileno(), 0, access=access)
        self.status = os.fstat(file.fileno())
        self._where = where
        self._evictable = not copy_on_write and hasattr(mmap, "MADV_DONTNEED")

    def check_whole(self) -> None:
        # Touching a page past the file's end would kill the process.
        if self.map.size() < len(self.map):
            raise FormatError(f"{self._where}: the file was cut short while open")

    def evict(self, start: int, size: int) -> None:
        """Unmap pages that were streamed, so that they do not count as our memory."""
        if self._evictable and size >= _SMALLEST_EVICTION:
            # A fault maps a whole huge page, and so brings back bytes from before.
            first = max(0, start // _HUGE_PAGE - 1) * _HUGE_PAGE
            self.map.madvise(mmap.MADV_DONTNEED, first, start + size - first)


class Region(Blob):
    """Bytes in memory, or in a mapped file."""

    def __init__(
        self, data: Chunk, file: MappedFile | None = None, start: int = 0
    ) -> None:
        self._memory = memoryview(data)
        self._start = start
        self.file = file
        self.size = self._memory.nbytes

    @classmethod
    def of_file(
        cls, file: IO[bytes], where: str, copy_on_write: bool = False
    ) -> "Region":
        if os.fstat(file.fileno()).st_size == 0:
            return cls(b"")
        mapped = MappedFile(file, where, copy_on_write)
        return cls(memoryview(mapped.map), mapped)

    @classmethod
    def of_one_of_many(
        cls, file: IO[bytes], where: str, copy_on_write: bool = False
    ) -> "Region":
        """As `of_file`, but read once descriptors run short: each mapping holds one."""
        if not descriptors_run_short(file):
            return cls.of_file(file, where, copy_on_write)
        file.seek(0)
        return cls(file.read())

    @property
    def memory(self) -> memoryview:
        if self.file:
            self.file.check_whole()
        return self._memory

    def part(self, start: int, size: int) -> "Region":
        piece = self._memory[start : start + size]
        return Region(piece, self.file, self._start + start)

    def region(self) -> "Region":
        return self

    def chunks(self) -> Iterator[Chunk]:
        for start in range(0, self.size, CHUNK_BYTES):
            piece = self.memory[start : start + CHUNK_BYTES]
            yield piece
            if self.file:
                self.file.evict(self._start + start, len(piece))


class FileRange(Blob):
    """Bytes of a file that is opened for each reading, and so holds no descriptor."""

    def __init__(self, path: str) -> None:
        self._path, self._start = os.path.abspath(path), 0
        self._status = os.stat(path)
        self.size = self._status.st_size

    def part(self, start: int, size: int) -> "FileRange":
        part = object.__new__(FileRange)
        vars(part).update(vars(self))
        part._start, part.size = self._start + start, size
        return part

    def chunks(self) -> Iterator[Chunk]:
        with os_errors("read", self._path), open(self._path, "rb") as file:
            now, then = os.fstat(file.fileno()), self._status
            if (now.st_size, now.st_mtime_ns) != (then.st_size, then.st_mtime_ns):
                raise FormatError(f"{self._path}: the file changed while open")
            file.seek(self._start)
            for start in range(0, self.size, CHUNK_BYTES):
                yield file.read(min(CHUNK_BYTES, self.size - start))


class Part(Blob):
    """Some of a blob's bytes. A CRC covers the whole, so the whole is checked."""

    def __init__(self, whole: Blob, start: int, size: int) -> None:
        self._whole, self._start, self.size = whole, start, size

    def verify(self) -> None:
        self._whole.verify()

    def region(self) -> Region:
        return self._whole.region().part(self._start, self.size)

    def chunks(self) -> Iterator[Chunk]:
        self.verify()
        return self.region().chunks()


class Joined(Blob):
    def __init__(self, parts: list[Blob]) -> None:
        self._parts = parts
        self.size = sum(part.size for part in parts)

    def chunks(self) -> Iterator[Chunk]:
        for part in self._parts:
            yield from part.chunks()


class RegionFile(io.RawIOBase):
    """A region as a file to read."""

    def __init__(self, region: Region) -> None:
        self._region, self._position = region, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._region.size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._region.part(self._position, len(buffer)).read()
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


class Unreadable(Blob):
    """Stands for bytes that should exist, and fails whoever asks for them."""

    size = 0

    def __init__(self, problem: str) -> None:
        self.problem = problem

    def chunks(self) -> Iterator[Chunk]:
        raise FormatError(self.problem)


def descriptors_run_short(latest: IO[bytes]) -> bool:
    """Whether the process has used up half of the files that it may open."""
    os.close(lowest_free := os.dup(latest.fileno()))
    most = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else _USUAL_OPEN_MAX
    return 0 < most < 2 * lowest_free


def spool(chunks: Iterable[Chunk]) -> Region:
    """Gather a stream: in memory while it is small, else in a temporary file."""
    stream = iter(chunks)
    held: list[Chunk] = []
    size = 0
    for chunk in stream:
        held.append(chunk)
        size += len(chunk)
        if size > _SPOOL_IN_MEMORY:
            return _spool_to_disk(held, stream)
    return Region(b"".join(held))


def _spool_to_disk(held: list[Chunk], rest: Iterator[Chunk]) -> Region:
    import tempfile  # slow to import, and seldom needed

    try:
        with tempfile.TemporaryFile() as file:
            file.writelines(held)
            file.writelines(rest)
            file.flush()
            return Region.of_one_of_many(file, "a temporary file")
    except OSError as error:
        raise file_error("unpack there", tempfile.gettempdir(), error) from error


class Meter:
    """Reports the bytes that pass through it."""

    def __init__(self, total: int, progress: Progress | None) -> None:
        self._total = total
        self._progress = progress
        self._done = 0

    def count(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        for chunk in chunks:
            yield chunk
            self._done += len(chunk)
            if self._progress:
                self._progress(self._done, self._total)


def even_chunks(chunks: Iterable[Chunk], size: int) -> Iterator[bytearray]:
    """The same bytes, cut anew: those of a deflated member may end inside an element."""
    held = bytearray()
    for chunk in chunks:
        held += chunk
        while len(held) >= size:
            yield held[:size]
            del held[:size]
    if held:
        yield held
