"""One way to the programs of an archive, or of a file of bare JSON."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO

import pt2schema as s
from pt2kit import archive as archives
from pt2kit import migrate
from pt2kit.archive import Archive
from pt2kit.archive.limits import MAX_JSON_BYTES, check_size
from pt2kit.archive.messages import located, quoted
from pt2kit.archive.reading.tables import warn_of_unknown
from pt2kit.errors import BareProgramError, Error

File = str | os.PathLike[str] | bytes | IO[bytes]
Source = Archive | File


@dataclass(frozen=True)
class BareProgram:
    label: str
    data: bytes = field(repr=False)
    release: migrate.Release


@dataclass(frozen=True)
class StoredProgram:
    name: str
    source: Archive | BareProgram

    @property
    def data(self) -> bytes:
        if isinstance(self.source, BareProgram):
            return self.source.data
        return self.source.program_bytes(self.name)

    def read(self) -> tuple[s.ExportedProgram, list[str]]:
        """The program, and the paths of the fields that a newer release added."""
        if isinstance(self.source, Archive):
            program = self.source.program(self.name)
            return program, list(self.source.unknown_fields(self.name))
        unknown: list[str] = []
        with located(self.source.label):
            program = migrate.read_program(self.data, unknown=unknown.append)
        return program, list(warn_of_unknown(self.source.label, unknown))


@contextlib.contextmanager
def opened(source: Source) -> Iterator[Archive | BareProgram]:
    """An archive that was already open is left open."""
    if isinstance(source, Archive):
        yield source
        return
    try:
        archive = archives.open(source)
    except BareProgramError:
        if not _can_read_again(source):
            raise
        archive = None
    if archive is None:
        yield _bare(source)
        return
    with archive:
        yield archive


def _can_read_again(source: File) -> bool:
    if isinstance(source, str | os.PathLike):
        return os.path.isfile(source)
    return isinstance(source, bytes) or source.seekable()


def _bare(source: File) -> BareProgram:
    label = "<memory>"
    if isinstance(source, str | os.PathLike):
        label = os.fspath(source)
        check_size(label, "JSON", os.path.getsize(source), MAX_JSON_BYTES)
        with open(source, "rb") as file:
            data = file.read()
    elif isinstance(source, bytes):
        data = source
    else:
        source.seek(0)
        data = source.read()
    with located(label):
        return BareProgram(label, data, migrate.detect_release(data))


def stored_programs(
    source: Archive | BareProgram, name: str | None = None
) -> list[StoredProgram]:
    """The program of that name, or else every one. A bare one is called "model"."""
    if isinstance(source, Archive):
        names = source.programs if name is None else [source.resolve(name)]
        return [StoredProgram(each, source) for each in names]
    if name not in (None, "model"):
        raise Error(f"{source.label}: a bare program has no name, so no {quoted(name)}")
    return [StoredProgram("model", source)]
