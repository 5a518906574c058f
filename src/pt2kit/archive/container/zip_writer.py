"""Lays out a zip file as a stream, so that one can be written inside another."""

import struct
import zlib
from collections.abc import Iterator, Mapping

from pt2kit.archive.container import zip_format as z
from pt2kit.archive.container.blobs import Blob, Chunk, Region
from pt2kit.errors import FormatError
from pt2kit.records import dataclass

ALIGNMENT = 64

_PADDING_TAG = int.from_bytes(b"FB", "little")  # as torch pads
_VERSION = 45  # the first with ZIP64
_MADE_ON_UNIX = 3 << 8 | _VERSION  # else unzip recodes UTF-8 names as if from DOS
_PLAIN_FILE = 0o100644 << 16
_FIRST_DAY = 0x21  # 1980-01-01: no clock reaches the output
_COMMON = (_VERSION, z.DESCRIPTOR_FLAG | z.UTF8_FLAG, z.STORED, 0, _FIRST_DAY)
_SEAL_DIGITS = 40


class Seal(Region):
    """A member whose 40 digits the writer derives from the members before it."""

    def __init__(self) -> None:
        super().__init__(b"0" * _SEAL_DIGITS)


@dataclass(frozen=True)
class _Entry:
    name: bytes
    blob: Blob
    offset: int

    @property
    def wide(self) -> bool:
        return self.blob.size >= z.OVERFLOW_32

    def header(self) -> bytes:
        extra = _zip64_field([0, 0]) if self.wide else b""
        fixed = z.LOCAL.size + len(self.name) + len(extra) + z.EXTRA.size
        padding = -(self.offset + fixed) % ALIGNMENT
        extra += z.EXTRA.pack(_PADDING_TAG, padding) + b"Z" * padding
        size = z.OVERFLOW_32 if self.wide else 0
        lengths = (len(self.name), len(extra))
        fields = z.LOCAL.pack(z.LOCAL_MAGIC, *_COMMON, 0, size, size, *lengths)
        return fields + self.name + extra

    def descriptor(self, crc: int) -> bytes:
        layout = "<4sI2Q" if self.wide else "<4s3I"
        size = self.blob.size
        return struct.pack(layout, z.DESCRIPTOR_MAGIC, crc, size, size)

    def record(self, crc: int) -> bytes:
        values = (self.blob.size, self.blob.size, self.offset)
        extra = _zip64_field([v for v in values if v >= z.OVERFLOW_32])
        size, _, offset = (min(v, z.OVERFLOW_32) for v in values)
        sizes = (size, size, len(self.name), len(extra))
        fields = (_MADE_ON_UNIX, *_COMMON, crc, *sizes, 0, 0, 0, _PLAIN_FILE, offset)
        return z.CENTRAL.pack(z.CENTRAL_MAGIC, *fields) + self.name + extra


class ZipStream(Blob):
    """A stored ZIP64 file with aligned members. Its bytes depend on theirs alone."""

    def __init__(self, members: Mapping[str, Blob]) -> None:
        self._entries: list[_Entry] = []
        offset = 0
        for name, blob in members.items():
            entry = _Entry(name.encode(), blob, offset)
            self._entries.append(entry)
            offset += len(entry.header()) + blob.size + len(entry.descriptor(0))
        self._directory_start = offset
        directory_size = sum(len(entry.record(0)) for entry in self._entries)
        self.size = offset + directory_size + len(self._ending(directory_size))

    def chunks(self) -> Iterator[Chunk]:
        directory = bytearray()
        for entry in self._entries:
            blob = _seal(directory) if isinstance(entry.blob, Seal) else entry.blob
            yield entry.header()
            crc, size = blob.crc or 0, 0
            for chunk in blob.chunks():
                if blob.crc is None:
                    crc = zlib.crc32(chunk, crc)
                size += len(chunk)
                yield chunk
            if size != blob.size:
                raise FormatError(f"{entry.name.decode()!r} changed while being saved")
            yield entry.descriptor(crc)
            directory += entry.record(crc)
        yield bytes(directory) + self._ending(len(directory))

    def _ending(self, size: int) -> bytes:
        count, start = len(self._entries), self._directory_start
        head = (z.END64_MAGIC, z.END64.size - 12, _VERSION, _VERSION, 0, 0)
        counts = [min(count, z.OVERFLOW_16)] * 2
        extent = (min(size, z.OVERFLOW_32), min(start, z.OVERFLOW_32))
        return (
            z.END64.pack(*head, count, count, size, start)
            + z.LOCATOR.pack(z.LOCATOR_MAGIC, 0, start + size, 1)
            + z.END.pack(z.END_MAGIC, 0, 0, *counts, *extent, 0)
        )


def _zip64_field(values: list[int]) -> bytes:
    if not values:
        return b""
    return struct.pack(f"<2H{len(values)}Q", z.ZIP64_TAG, 8 * len(values), *values)


def _seal(directory: bytearray) -> Blob:
    import hashlib  # slow to import, and only saving needs it

    number = int.from_bytes(hashlib.sha256(directory).digest()[:16], "big")
    return Region(b"%0*d" % (_SEAL_DIGITS, number))
