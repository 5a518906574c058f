"""The limits past which input is refused. docs/toolkit/safety.md lists them."""

from pt2kit.errors import FormatError
from pt2kit.records import dataclass

MIB = 1 << 20

MAX_MEMBERS = 1_000_000
MAX_JSON_BYTES = 2048 * MIB
MAX_INDEX_BYTES = 100 * MIB  # of a checkpoint's index of shards
LARGE_PICKLE_BYTES = 64 * MIB  # past it, a pickle's long texts stay in the file
MAX_PICKLE_OBJECTS = 4_000_000  # containers and calls; a tensor takes about ten
MAX_PICKLE_DEPTH = 100
MAX_PICKLED_NAME = 1024  # of a global, or a device
MAX_RANK = 64

# Deflated members may grow to the allowance plus the ratio times the file's size.
INFLATE_ALLOWANCE = 256 * MIB
INFLATE_RATIO = 100
PAYLOAD_INFLATE_RATIO = 10  # torch never deflates inside a payload

# Strides of 0 let a few bytes stand for any number of elements.
EXPANSION_ALLOWANCE = 1024 * MIB
MAX_READINGS = 64  # of each byte, on average, through views that overlap
MAX_TIED_READINGS = 1024  # where a tied tensor is written under each of its names


# Parsing takes far more than the bytes parsed, and deflate hides how many those are.
# The unit of this work is one value of JSON. A real program needs 6 for a deflated byte.
WORK_PER_DEFLATED_BYTE = 16
SHARED_WORK = 2_000_000
JSON_BYTES_PER_WORK = 16
WORK_PER_OPCODE = 8


class LimitError(FormatError):
    """Reading on would take far more time or memory than the input's size warrants."""


class BombError(LimitError):
    """The same, by way of compression. The file is refused, not only the member."""


@dataclass(eq=False)
class SharedWork:
    """What all the members of a file may take together, beyond their own shares."""

    left: int = SHARED_WORK


class WorkLimit:
    """How much parsing one deflated member may take. Parsing it again is free."""

    def __init__(self, packed_size: int, shared: SharedWork) -> None:
        self._granted = WORK_PER_DEFLATED_BYTE * packed_size
        self._shared = shared

    @property
    def most(self) -> int:
        return self._granted + self._shared.left

    def spend(self, work: int, where: str) -> None:
        is_bomb = work > self.most
        if (borrowed := min(work - self._granted, self._shared.left)) > 0:
            self._granted += borrowed
            self._shared.left -= borrowed
        if is_bomb:
            raise BombError(
                f"{where}: refused as a decompression bomb: it is past the limit on what "
                "so few deflated bytes may hold. If you trust the file, unzip it and "
                "open the folder"
            )


def check_size(where: str, what: str, size: int, limit: int) -> None:
    if size > limit:
        raise FormatError(
            f"{where}: {what} of {size:,} bytes is past the limit of {limit:,}"
        )
