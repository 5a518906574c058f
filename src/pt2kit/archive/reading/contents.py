"""What a file holds, by role. Sorting the names reads no member."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import Literal

import pt2schema as s
from pt2kit import migrate
from pt2kit.archive import layout
from pt2kit.archive.container.blobs import Blob
from pt2kit.archive.container.zip_reader import ZipMember
from pt2kit.archive.layout import Container, TableKind
from pt2kit.archive.pickles.payload import check_byte_order
from pt2kit.archive.reading.embedded import EmbeddedTable, describe_literal
from pt2kit.archive.reading.sources import Files
from pt2kit.archive.reading.tables import (
    PickledTable,
    RawTable,
    SharedMembers,
    Table,
    read_json,
    warn_of_parts,
)
from pt2kit.archive.sniff import describe_members
from pt2kit.errors import FormatError
from pt2kit.ir.unknown import unknown_parts
from pt2kit.messages import located, quoted
from pt2kit.migrate.detection import Stamp
from pt2kit.migrate.releases import dotted
from pt2kit.on_demand import regex
from pt2kit.records import dataclass

Role = Literal[
    "program", "weights", "constants", "sample_inputs", "extra", "container", "unknown"
]
_STORAGE_MEMBER = regex(r"data/(weights/weight|constants/tensor)_\d+")
_PROGRAM_PART = regex(
    r"models/|data/sample_inputs/|data/\w+/[^/]*(_config\.json|\.pt)\Z"
)


@dataclass(frozen=True)
class Member:
    name: str  # without the top folder
    size: int
    role: Role


class StoredProgram:
    """A program as the file has it."""

    def __init__(
        self,
        files: Files,
        container: Container,
        name: str,
        shared: SharedMembers,
        check_container: Callable[[], None],
    ) -> None:
        self._container = container
        self.member = layout.program_member(container, name)
        self.blob = files.members[self.member]
        self.where = f"{files.label}: {quoted(self.member)}"
        self.weights = self._find_table(files, name, layout.WEIGHTS, shared)
        self.constants = self._find_table(files, name, layout.CONSTANTS, shared)
        self.samples_member = layout.samples_member(container, name)
        self.samples = files.members.get(self.samples_member)
        if container == "flat" and not self.constants.members():
            self.constants = EmbeddedTable(self.blob, self.where)
        self.version = files.members.get(layout.FLAT_VERSION)
        self.check_container = check_container
        self._release: migrate.Release | None = None
        self._unknown_fields: tuple[str, ...] | None = None
        self._stamp: Stamp | None = None

    @property
    def stamp(self) -> Stamp:
        return self._stamp or migrate.read_stamp(self.read())

    @property
    def release(self) -> migrate.Release:
        return self._release or self._detect(self.read())

    @property
    def unknown_fields(self) -> tuple[str, ...]:
        if self._unknown_fields is None:
            self.decode()
        return self._unknown_fields or ()

    def read(self) -> bytes:
        self.check_container()
        return read_json(self.blob, self.where)

    def decode(self) -> s.ExportedProgram:
        data = self.read()
        if self._release is None:
            self._detect(data)
        where = self._where_with_version(data)
        with located(where):
            program = migrate.read_program(
                data, keep_unknown=True, describe=describe_literal
            )
        if self._unknown_fields is None:
            parts = unknown_parts(program) if where != self.where else []
            self._unknown_fields = warn_of_parts(where, parts)
        return program

    @contextmanager
    def telling_if_newer(self) -> Iterator[None]:
        """For reading the program's other members, which have no version of their own."""
        try:
            yield
        except FormatError as error:
            with suppress(FormatError):
                if (stamp := self.stamp).is_newer:
                    error.args = (f"{error} ({_news(stamp.version)})",)
            raise

    def _find_table(
        self, files: Files, name: str, kind: TableKind, shared: SharedMembers
    ) -> Table:
        """Like torch, prefer a payload to a config. A table with no member is empty."""
        payload = kind.payload_member(self._container, name)
        oldest = f"{kind.flat_stem}.json"  # 2.1 and 2.2 name their payloads so
        for member in (payload, oldest) if self._container == "flat" else (payload,):
            if member in files.members:
                where = f"{files.label}: {quoted(member)}"
                return PickledTable(member, files.members[member], where)
        config = kind.config_member(name)
        if self._container == "folders" and config in files.members:
            # No bound method: a cycle would keep the file open after `close`.
            is_newer = partial(_is_newer, self.blob, self.where)
            return RawTable(kind, config, files.members, shared, files.label, is_newer)
        return Table()

    def _where_with_version(self, data: bytes) -> str:
        """What looks like damage in a file from the future is rather news."""
        stamp = self._stamp = migrate.read_stamp(data)
        if not stamp.is_newer:
            return self.where
        return f"{self.where} ({_news(stamp.version)})"

    def _detect(self, data: bytes) -> migrate.Release:
        raw = any(isinstance(t, RawTable) for t in (self.weights, self.constants))
        pickled = isinstance(self.weights, PickledTable)
        with located(self.where):
            self._release = migrate.detect_release(
                data,
                container=self._container,
                raw_weights=raw if raw != pickled else None,
            )
        return self._release


class Contents:
    def __init__(self, files: Files) -> None:
        self.files = files
        members = files.members
        flat = layout.FLAT_PROGRAM in members and layout.FORMAT_MEMBER not in members
        self.container: Container = "flat" if flat else "folders"
        matches = map(layout.PROGRAM_MEMBER.fullmatch, members)
        names = [layout.DEFAULT_PROGRAM] if flat else sorted(m[1] for m in matches if m)
        check = cache(partial(_check_container, files, self.container))
        if not names and not is_package(members):
            found = describe_members(members)
            raise FormatError(f"{files.label}: no exported program: it is {found}")
        if not names:
            check()
        shared = SharedMembers()
        self.programs = {
            name: StoredProgram(files, self.container, name, shared, check)
            for name in names
        }
        prefix = layout.EXTRA_PREFIX[self.container]
        self.extra_files = {
            name.removeprefix(prefix): members[name]
            for name in sorted(members)
            if name.startswith(prefix)
        }

    def members(self) -> tuple[Member, ...]:
        roles = self._known_roles()
        return tuple(
            Member(name, blob.size, roles.get(name, "unknown"))
            for name, blob in sorted(self.files.members.items())
        )

    def unknown_members(self) -> dict[str, Blob]:
        blobs = self.files.members
        return {m.name: blobs[m.name] for m in self.members() if m.role == "unknown"}

    def _known_roles(self) -> dict[str, Role]:
        header = [*layout.FOLDERS_HEADER, layout.SEAL_MEMBER]
        own = [layout.FLAT_VERSION] if self.container == "flat" else header
        roles: dict[str, Role] = dict.fromkeys(own, "container")
        prefix = layout.EXTRA_PREFIX[self.container]
        roles.update({prefix + name: "extra" for name in self.extra_files})
        for program in self.programs.values():
            roles.update(dict.fromkeys(_accounted_for(program.weights), "weights"))
            roles.update(dict.fromkeys(_accounted_for(program.constants), "constants"))
            roles[program.member] = "program"
            roles[program.samples_member] = "sample_inputs"
        return roles


def is_package(names: Collection[str]) -> bool:
    """Whether these are compiled models or extra files, and no remains of a program."""
    folders = *layout.COMPILED_FOLDERS, layout.EXTRA_PREFIX["folders"]
    has_content = any(name.startswith(folders) for name in names)
    return has_content and not any(map(_PROGRAM_PART.match, names))


def _is_newer(program: Blob, where: str) -> bool:
    return migrate.read_stamp(read_json(program, where)).is_newer


def _news(version: tuple[int, int]) -> str:
    return f"schema {dotted(version)}, newer than this pt2kit knows"


def _accounted_for(table: Table) -> list[str]:
    try:
        return list(table.members())
    except FormatError:  # a damaged config must not hide the rest of the listing
        return [table.member] if isinstance(table, RawTable) else []


def _check_container(files: Files, container: Container) -> None:
    # A member whose name is damaged would pass for absent. A config tells of storages.
    for name, stored in files.members.items():
        if isinstance(stored, ZipMember) and not _STORAGE_MEMBER.fullmatch(name):
            stored.check_header()
    if container == "flat":
        return
    with located(files.label):
        check_byte_order(files.members)
        for member in (layout.FORMAT_MEMBER, layout.VERSION_MEMBER):
            expected = layout.FOLDERS_HEADER[member].decode()
            if blob := files.members.get(member):
                found = blob.head(64).decode("utf-8-sig", "replace").strip()
                if found != expected:
                    raise FormatError(
                        f"{member} is {quoted(found)}, and pt2kit reads only {expected!r}"
                    )
