"""One way to the programs of an archive, or of a file of bare JSON."""

import contextlib
import io
import os
import stat
from collections.abc import Iterator
from typing import IO

import pt2schema as s
from pt2kit import archive as archives
from pt2kit import migrate
from pt2kit.archive import Archive, PickleInfo
from pt2kit.archive.layout import FLAT_PROGRAM
from pt2kit.archive.limits import MAX_JSON_BYTES, MIB, check_size
from pt2kit.archive.reading.tables import warn_of_parts
from pt2kit.errors import BareProgramError, Error
from pt2kit.ir.unknown import unknown_parts
from pt2kit.messages import located, quoted
from pt2kit.records import dataclass, field

File = str | os.PathLike[str] | bytes | IO[bytes]
Source = Archive | File


@dataclass(frozen=True)
class BareProgram:
    label: str
    data: bytes = field(repr=False)
    release: migrate.Release

    def pickles(self) -> list[PickleInfo]:
        """torch 2.1 put pickles inside the JSON, where an archive knows to look."""
        if self.release.has(migrate.Feature.PAYLOAD_MEMBERS):
            return []
        import zipfile

        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as container:
            container.writestr(FLAT_PROGRAM, self.data)
        return archives.open(buffer.getvalue()).pickles()


@dataclass(frozen=True)
class NamedProgram:
    name: str
    source: Archive | BareProgram

    @property
    def data(self) -> bytes:
        if isinstance(self.source, BareProgram):
            return self.source.data
        return self.source.program_bytes(self.name)

    @property
    def release(self) -> migrate.Release:
        if isinstance(self.source, BareProgram):
            return self.source.release
        return self.source._entry(self.name).program.release

    def read(self) -> tuple[s.ExportedProgram, list[str]]:
        """The program, and the paths of the fields that a newer release added."""
        if isinstance(self.source, Archive):
            program = self.source.program(self.name)
            return program, list(self.source.unknown_fields(self.name))
        with located(self.source.label):
            program = migrate.read_program(self.data, keep_unknown=True)
        return program, list(warn_of_parts(self.source.label, unknown_parts(program)))


@contextlib.contextmanager
def opened(source: Source) -> Iterator[Archive | BareProgram]:
    """An archive that was already open is left open."""
    if isinstance(source, Archive):
        yield source
        return
    found = _open(source)
    try:
        yield found
    finally:
        if isinstance(found, Archive):
            found.close()


def as_archive(source: Source) -> Archive:
    """For a function whose result goes on reading from the file, which so stays open."""
    return source if isinstance(source, Archive) else archives.open(source)


def _open(source: File) -> Archive | BareProgram:
    if isinstance(source, str | os.PathLike) and _is_pipe(source):
        with open(source, "rb") as pipe:  # which can be read only once
            is_zip = pipe.peek(1).startswith(b"P")
            return archives.open(pipe) if is_zip else _bare(pipe)
    try:
        return archives.open(source)
    except BareProgramError:
        if isinstance(source, str | os.PathLike):
            with open(source, "rb") as file:
                return _bare(file)
        stream = io.BytesIO(source) if isinstance(source, bytes) else source
        if not stream.seekable():
            raise
        stream.seek(0)
        return _bare(stream)


def _is_pipe(path: str | os.PathLike[str]) -> bool:
    return os.path.exists(path) and stat.S_ISFIFO(os.stat(path).st_mode)


def _bare(file: IO[bytes]) -> BareProgram:
    label = str(getattr(file, "name", "<memory>"))
    data = bytearray()
    while chunk := file.read(MIB):
        data += chunk
        check_size(label, "JSON", len(data), MAX_JSON_BYTES)
    text = bytes(data)
    with located(label):
        return BareProgram(label, text, migrate.detect_release(text))


def named_programs(
    source: Archive | BareProgram, name: str | None = None
) -> list[NamedProgram]:
    """The program of that name, or else every one. A bare one is called "model"."""
    if isinstance(source, Archive):
        names = source.programs if name is None else [source.resolve(name)]
        return [NamedProgram(each, source) for each in names]
    if name not in (None, "model"):
        raise Error(f"{source.label}: a bare program has no name, so no {quoted(name)}")
    return [NamedProgram("model", source)]


def required_programs(
    source: Archive | BareProgram, name: str | None = None
) -> list[NamedProgram]:
    """As `named_programs`, but an archive without any is refused."""
    if isinstance(source, Archive) and not source.programs:
        source.resolve()
    return named_programs(source, name)
