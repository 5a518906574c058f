"""Reads a zip directory from mapped bytes.

The standard `zipfile` hides where a member's bytes lie, which a zero-copy view needs,
and trusts the directory's sizes until it reads.
"""

import struct
import zlib
from collections.abc import Iterator

from pt2kit.archive.container import zip_format as z
from pt2kit.archive.container.blobs import (
    CHUNK_BYTES,
    Blob,
    ChecksumError,
    Chunk,
    Region,
)
from pt2kit.archive.container.names import clean_members
from pt2kit.archive.limits import MAX_MEMBERS, SharedWork, WorkLimit
from pt2kit.errors import FormatError
from pt2kit.messages import located, quoted
from pt2kit.records import dataclass

_METHOD_NAMES = {9: "Deflate64", 12: "bzip2", 14: "LZMA", 93: "Zstandard", 95: "xz"}
_INFLATE_STEP = 1 << 16


@dataclass(eq=False)
class ZipMember(Blob):
    """One member. Its local header is first read when its bytes are."""

    source: Region
    container: str
    name: str
    raw_name: bytes
    deflated: bool
    size: int
    packed_size: int
    header_offset: int
    crc: int | None
    end: int = 0  # where the next member, or the directory, starts
    outer: Blob | None = None  # the member that holds this one's zip file
    _is_verified: bool = False

    def verify(self) -> None:
        if self.crc is None:
            if self.outer and self.size:
                self.outer.verify()
        elif not self._is_verified:
            for _ in self.chunks():
                pass

    def check_header(self) -> None:
        self._packed()

    def region(self) -> Region:
        return super().region() if self.deflated else self._packed()

    def chunks(self) -> Iterator[Chunk]:
        if self.crc is None:
            self.verify()
        crc = 0
        for chunk in self._inflate() if self.deflated else self._packed().chunks():
            crc = zlib.crc32(chunk, crc)
            yield chunk
        if self.crc not in (None, crc):
            raise self.damage(f"its CRC is {crc:08x}, not the recorded {self.crc:08x}")
        self._is_verified = True

    def damage(self, cause: str) -> FormatError:
        return ChecksumError(
            f"{self.container}: member {quoted(self.name)} is damaged: {cause}"
        )

    def _packed(self) -> Region:
        memory = self.source.memory
        magic, *_, name_size, extra_size = z.LOCAL.unpack_from(
            memory, self.header_offset
        )
        name_start = self.header_offset + z.LOCAL.size
        if magic != z.LOCAL_MAGIC:
            raise self.damage("there is no header where the directory says")
        local_name = bytes(memory[name_start : name_start + name_size])
        if local_name.replace(b"\\", b"/") != self.raw_name.replace(b"\\", b"/"):
            raise self.damage("its header and the directory give different names")
        start = name_start + name_size + extra_size
        if start + self.packed_size > self.end:
            raise self.damage("its recorded size runs into what follows it")
        return self.source.part(start, self.packed_size)

    def _inflate(self) -> Iterator[bytes]:
        inflater = zlib.decompressobj(-zlib.MAX_WBITS)
        left = self.size
        for piece in self._packed_steps():
            while not inflater.eof:
                try:
                    chunk = inflater.decompress(piece, min(left + 1, CHUNK_BYTES))
                except zlib.error as error:
                    raise self.damage(f"it does not inflate ({error})") from None
                if not chunk:
                    break
                left -= len(chunk)
                if left < 0:
                    raise self.damage(f"it holds more than its {self.size:,} bytes")
                yield chunk
                piece = inflater.unconsumed_tail
        if left:
            raise self.damage(f"it holds less than its {self.size:,} bytes")

    def _packed_steps(self) -> Iterator[Chunk]:
        for chunk in self._packed().chunks():
            for start in range(0, len(chunk), _INFLATE_STEP):
                yield chunk[start : start + _INFLATE_STEP]


def read_directory(
    source: Region, where: str, inflate_limit: int, outer: Blob | None = None
) -> dict[str, Blob]:
    """The zip file's members by name, with sizes that fit the file and the limit."""
    with located(where):
        try:
            count, start, end = _find_directory(source.memory)
            members = list(_entries(source, where, count, start, end))
        except struct.error:
            raise _bad_directory("a record is cut short") from None
        _check_extents(members, start)
        inflated = sum(member.size for member in members if member.deflated)
        if inflated > inflate_limit:
            raise FormatError(
                f"refused as a decompression bomb: {source.size:,} bytes would inflate "
                f"to {inflated:,}, past the limit of {inflate_limit:,}. If you trust "
                "the file, unzip it and open the folder"
            )
        shared = SharedWork()
        for member in members:
            member.outer = outer
            if outer and outer.work_limit:
                member.work_limit = outer.work_limit
            elif member.deflated:
                member.work_limit = WorkLimit(member.packed_size, shared)
        return clean_members((member.name, member) for member in members)


def _bad_directory(cause: str) -> FormatError:
    return FormatError(f"the zip directory is damaged: {cause}")


def _find_end_record(memory: memoryview) -> int:
    # Only a comment or padding can follow it, so try the usual place before searching.
    for reach in (z.END.size, z.END.size + z.OVERFLOW_16):
        start = max(0, len(memory) - reach)
        tail = bytes(memory[start:])
        last = len(tail) - z.END.size + len(z.END_MAGIC)
        if (found := tail.rfind(z.END_MAGIC, 0, max(last, 0))) >= 0:
            return start + found
    raise FormatError(
        f"the file is cut off: it starts as a zip file, but its {len(memory):,} bytes "
        "end without a zip directory. Was a download or a copy interrupted?"
    )


def _find_directory(memory: memoryview) -> tuple[int, int, int]:
    """The number of entries, and the directory's start and end."""
    position = _find_end_record(memory)
    _, disk, _, _, count, size, start, _ = z.END.unpack_from(memory, position)
    locator = position - z.LOCATOR.size
    if locator >= z.END64.size and memory[locator : locator + 4] == z.LOCATOR_MAGIC:
        position = min(z.LOCATOR.unpack_from(memory, locator)[2], locator)
        magic, _, _, _, disk, _, _, count, size, start = z.END64.unpack_from(
            memory, position
        )
        if magic != z.END64_MAGIC:
            raise _bad_directory(_MISPLACED)
    if disk:
        raise FormatError("this is one part of a split zip file; join the parts first")
    if count > MAX_MEMBERS:
        raise FormatError(f"{count:,} members are past the limit of {MAX_MEMBERS:,}")
    if start + size != position:
        raise _bad_directory(_MISPLACED)
    return count, start, position


_MISPLACED = (
    "it is not where the file says. The file is cut off, or bytes were added or "
    "removed, as by a transfer in text mode"
)


def _entries(
    source: Region, where: str, count: int, start: int, end: int
) -> Iterator[ZipMember]:
    directory = source.memory[start:end]
    position = 0
    for _ in range(count):
        fields = z.CENTRAL.unpack_from(directory, position)
        magic, _, _, flags, method, _, _, crc, packed_size, size = fields[:10]
        name_size, extra_size, comment_size, _, _, _, offset = fields[10:]
        if magic != z.CENTRAL_MAGIC:
            raise _bad_directory("an entry has no signature")
        extra_start = position + z.CENTRAL.size + name_size
        raw_name = bytes(directory[extra_start - name_size : extra_start])
        name = _decode_name(raw_name)
        _check_method(name, flags, method)
        if z.OVERFLOW_32 in (size, packed_size, offset):
            extra = directory[extra_start : extra_start + extra_size]
            size, packed_size, offset = _widen(extra, [size, packed_size, offset])
        position = extra_start + extra_size + comment_size
        yield ZipMember(
            source=source,
            container=where,
            name=name,
            raw_name=raw_name,
            deflated=method == z.DEFLATED,
            size=size,
            packed_size=packed_size,
            header_offset=offset,
            crc=crc or None,  # torch can be told to skip CRCs, and then writes 0
        )
    if position != len(directory):
        raise _bad_directory("its size and its count of members disagree")


def _decode_name(raw: bytes) -> str:
    # Many tools write UTF-8 without setting the flag that says so.
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("cp437")


def _check_method(name: str, flags: int, method: int) -> None:
    if flags & z.ENCRYPTED_FLAG:
        raise FormatError(f"member {quoted(name)} is encrypted; unzip the file first")
    if method not in (z.STORED, z.DEFLATED):
        raise FormatError(
            f"member {quoted(name)} is compressed with "
            f"{_METHOD_NAMES.get(method, f'method {method}')}, and only deflate is "
            "read; unzip the file and open the folder"
        )


def _widen(extra: memoryview, values: list[int]) -> list[int]:
    """Replace each value that overflowed by its 64 bits from the extra field."""
    while extra:
        tag, size = z.EXTRA.unpack_from(extra)
        if tag == z.ZIP64_TAG:
            count = values.count(z.OVERFLOW_32)
            wide = iter(struct.unpack_from(f"<{count}Q", extra, z.EXTRA.size))
            return [next(wide) if v == z.OVERFLOW_32 else v for v in values]
        extra = extra[z.EXTRA.size + size :]
    return values


def _check_extents(members: list[ZipMember], directory_start: int) -> None:
    """Members may not overlap: that is how a small file poses as a huge one."""
    end = directory_start
    for member in sorted(members, key=lambda m: m.header_offset, reverse=True):
        header_size = z.LOCAL.size + len(member.raw_name)
        if member.header_offset + header_size + member.packed_size > end:
            raise member.damage(
                f"its recorded size of {member.packed_size:,} bytes overlaps another "
                "member or the end of the file"
            )
        if not member.deflated and member.size != member.packed_size:
            raise member.damage(
                f"its recorded size is {member.size:,} bytes, but "
                f"{member.packed_size:,} are stored"
            )
        member.end = end
        end = member.header_offset
