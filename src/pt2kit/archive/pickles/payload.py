"""Opens the zip file that `torch.save` writes: one pickle, and a member per storage."""

from pt2kit.archive.container.blobs import Blob, Unreadable
from pt2kit.archive.container.names import check_case
from pt2kit.archive.container.zip_format import LOCAL_MAGIC
from pt2kit.archive.container.zip_reader import read_directory
from pt2kit.archive.limits import (
    MAX_PICKLED_NAME,
    PAYLOAD_INFLATE_RATIO,
)
from pt2kit.archive.pickles.allowed import STORAGE_DTYPES
from pt2kit.archive.pickles.nodes import Global, StorageRef
from pt2kit.archive.pickles.reader import Pickle, parse_pickle
from pt2kit.archive.sniff import HEAD_BYTES, describe
from pt2kit.archive.tensor import Storage
from pt2kit.errors import FormatError
from pt2kit.ir.dtypes import DTYPES
from pt2kit.messages import located, quoted


def payload_members(blob: Blob, where: str) -> dict[str, Blob]:
    """The members of a payload, without their top folder."""
    with located(where):
        region = blob.region()
        # Without this start torch would unpickle the member itself, not what we list.
        if region.head(4) != LOCAL_MAGIC:
            found = describe(region.head(HEAD_BYTES)) or "something else"
            raise FormatError(f"expected a torch.save zip file, found {found}")
        members = read_directory(
            region, where, PAYLOAD_INFLATE_RATIO * region.size, blob
        )
        check_case(members)
        if len({name.partition("/")[0] for name in members}) != 1:
            raise FormatError("a torch.save payload has exactly one top folder")
    return {name.partition("/")[2]: member for name, member in members.items()}


def read_payload(blob: Blob, where: str) -> Pickle:
    """The payload's tree. No storage is read."""
    members = payload_members(blob, where)
    with located(where):
        if "constants.pkl" in map(str.lower, members):
            raise FormatError("expected a torch.save payload, found TorchScript")
        if "data.pkl" not in members:
            raise FormatError("the torch.save payload has no data.pkl")
        check_byte_order(members)
        return parse_pickle(members["data.pkl"], _Storages(members).resolve, where)


def read_bare_pickle(blob: Blob, where: str) -> Pickle:
    """The tree of a plain pickle, which has no storages."""
    with located(where):
        return parse_pickle(blob, _Storages({}).resolve, where)


def check_byte_order(members: dict[str, Blob]) -> None:
    if "byteorder" in members and members["byteorder"].head(8).strip() == b"big":
        raise FormatError("it was written on a big-endian machine, which is not read")


class _Storages:
    def __init__(self, members: dict[str, Blob]) -> None:
        self._members = members
        self._known: dict[str, Storage] = {}

    def resolve(self, identifier: object) -> StorageRef:
        match identifier:
            case ("storage", Global() as kind, str(key), str(device), int(count)) if (
                0 <= count < 1 << 63 and len(device) <= MAX_PICKLED_NAME
            ):
                if key not in self._known:
                    self._known[key] = Storage(self._blob(f"data/{key}", kind, count))
                return StorageRef(kind, self._known[key], device, count)
        raise ValueError("a persistent id is not that of a storage")

    def _blob(self, name: str, kind: Global, count: int) -> Blob:
        declared = count * DTYPES[STORAGE_DTYPES.get(kind, "uint8")].itemsize
        if name not in self._members:
            return Unreadable(f"its storage {quoted(name)} is missing from the payload")
        member = self._members[name]
        if member.size < declared:
            return Unreadable(
                f"its storage {quoted(name)} is too short: it has {member.size:,} "
                f"bytes, and the pickle declares {declared:,}"
            )
        return member
