"""The limits past which input is refused. docs/safety.md lists them."""

from pt2kit.errors import FormatError

MIB = 1 << 20

MAX_MEMBERS = 1_000_000
MAX_JSON_BYTES = 2048 * MIB
MAX_PICKLE_BYTES = 64 * MIB  # the pickle itself, without the storages that it names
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


def check_size(where: str, what: str, size: int, limit: int) -> None:
    if size > limit:
        raise FormatError(
            f"{where}: {what} of {size:,} bytes is past the limit of {limit:,}"
        )
