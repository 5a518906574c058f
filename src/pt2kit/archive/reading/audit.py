"""Checks of the file as it was opened: its CRCs, and what its pickles would import."""

import re
from collections.abc import Iterator, Mapping

from pt2kit.archive.container.blobs import Blob, Meter, Progress
from pt2kit.archive.container.zip_format import LOCAL_MAGIC
from pt2kit.archive.limits import BombError
from pt2kit.archive.opaque import Opaque
from pt2kit.archive.pickles.allowed import ALLOWED
from pt2kit.archive.pickles.payload import payload_members
from pt2kit.archive.reading.contents import Contents
from pt2kit.archive.reading.embedded import EmbeddedTable
from pt2kit.archive.reading.tables import PickledTable, RawTable
from pt2kit.errors import FormatError
from pt2kit.messages import quoted
from pt2kit.on_demand import regex
from pt2kit.records import dataclass

_PAYLOAD_NAME = regex(r"serialized_(state_dict|constants|example_inputs)\.")


@dataclass(frozen=True)
class Damage:
    member: str
    message: str


@dataclass(frozen=True)
class PickleInfo:
    """A member that torch would unpickle."""

    member: str
    foreign: tuple[str, ...] = ()  # the globals that it names, beyond the allow-list
    problem: str | None = None  # why it could not be read, so may hold anything

    @property
    def tensors_only(self) -> bool:
        return not self.foreign and self.problem is None


def find_damage(contents: Contents, progress: Progress | None) -> list[Damage]:
    """Payloads are checked inside too: unzipping a file loses its own CRCs."""
    members = contents.files.members
    inner = {name: _parts(value) for name, value in _pickled(contents).items()}
    checks = {name: [blob, *inner.get(name, [])] for name, blob in members.items()}
    total = sum(blob.size for blobs in checks.values() for blob in blobs)
    meter = Meter(total, progress)
    damage = []
    for name, blobs in sorted(checks.items()):
        try:
            for blob in blobs:
                for _ in meter.count(blob.chunks()):
                    pass
        except FormatError as error:
            damage.append(Damage(name, str(error)))
    return damage


def list_pickles(contents: Contents) -> list[PickleInfo]:
    found = _pickled(contents)
    for program in contents.programs.values():
        if isinstance(table := program.constants, EmbeddedTable):
            found |= {f"{program.member}#{n}": v for n, v in table.pickled.items()}
    return [_describe(name, value) for name, value in sorted(found.items())]


def _describe(member: str, value: Opaque) -> PickleInfo:
    try:
        names = value.parse().names
    except BombError:
        raise
    except FormatError as error:
        return PickleInfo(member, problem=str(error))
    return PickleInfo(member, tuple(str(name) for name in names if name not in ALLOWED))


def _parts(value: Opaque) -> list[Blob]:
    try:
        return list(payload_members(value.blob, value.where).values())
    except FormatError:
        return []  # not a zip file; `list_pickles` reports it if it should be one


def _pickled(contents: Contents) -> dict[str, Opaque]:
    label = contents.files.label
    found = dict(_stray_pickles(contents.unknown_members(), label))
    payloads: dict[str, Blob | None] = {}
    for program in contents.programs.values():
        payloads[program.samples_member] = program.samples
        for table in (program.weights, program.constants):
            if isinstance(table, PickledTable):
                payloads[table.member] = table.blob
            elif isinstance(table, RawTable):
                found |= table.pickled()
    for name, blob in payloads.items():
        if blob and blob.size:
            found[name] = Opaque(blob, where=f"{label}: {quoted(name)}")
    return found


def _stray_pickles(
    members: Mapping[str, Blob], label: str
) -> Iterator[tuple[str, Opaque]]:
    """Members that we do not understand, but another loader may unpickle."""
    for name, blob in members.items():
        where = f"{label}: {quoted(name)}"
        try:
            head = blob.head(512)
        except FormatError:
            continue
        if re.match(rb"\x80[\x02-\x05]", head):
            yield name, Opaque(blob, "pickle", where=where)
        elif _PAYLOAD_NAME.match(name) or (
            head.startswith(LOCAL_MAGIC) and re.search(rb"/data(\.pkl|/\d)", head)
        ):
            yield name, Opaque(blob, where=where)
