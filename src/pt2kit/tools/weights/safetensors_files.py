"""The safetensors format, as a stream out and as mapped tensors in.

The library checks each file that is read. Its own tensors are not used: it copies them
whole, and has no bfloat16 or float8 without torch.
"""

import json
import os
import struct
from collections.abc import Mapping

from pt2kit.archive import DTYPES, Storage, Tensor, describe
from pt2kit.archive.container.blobs import FileRange, Region, descriptors_run_short
from pt2kit.archive.sniff import CHECKPOINT, HEAD_BYTES
from pt2kit.errors import Error, FormatError, os_errors
from pt2kit.messages import listed, quoted

_CODES = {dtype.name: dtype.code for dtype in DTYPES.values() if dtype.code}
_DTYPES = {code: dtype for dtype, code in _CODES.items()}
_METADATA = "__metadata__"
_LENGTH = struct.Struct("<Q")
_OLD_CHECKPOINT = (
    "it is in the format that torch.save had before torch 1.6. Load it with torch, and "
    "save it again"
)


def layout_order(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Widest elements first, so that each tensor is aligned with no gap before it."""
    return dict(sorted(tensors.items(), key=lambda item: (-item[1].itemsize, item[0])))


def header(tensors: Mapping[str, Tensor]) -> bytes:
    """What stands before the elements of `tensors`, in their order."""
    if odd := [name for name, tensor in tensors.items() if tensor.dtype not in _CODES]:
        dtypes = " or ".join(dict.fromkeys(tensors[name].dtype for name in odd))
        raise Error(
            f"safetensors has no {dtypes}, the dtype of {listed(odd)}; "
            "export to npz instead"
        )
    if _METADATA in tensors:
        raise Error(f"safetensors reserves the name {_METADATA}; export to npz instead")
    entries: dict[str, object] = {_METADATA: {"format": "pt"}}
    start = 0
    for name, tensor in tensors.items():
        span = [start, start := start + tensor.nbytes]
        code = _CODES[tensor.dtype]
        entries[name] = {"dtype": code, "shape": tensor.shape, "data_offsets": span}
    text = json.dumps(entries, separators=(",", ":")).encode()
    text += b" " * (-len(text) % _LENGTH.size)
    return _LENGTH.pack(len(text)) + text


def read_safetensors(path: str | os.PathLike[str]) -> tuple[dict[str, Tensor], object]:
    """The tensors of a file, as views of it, and its metadata."""
    label = os.fspath(path)
    with os_errors("read", label), open(path, "rb") as file:
        region = Region.of_file(file, label)
        # A mapping holds a descriptor, and a checkpoint may have hundreds of shards.
        whole = FileRange(label) if descriptors_run_short(file) else region
    _check(label, region)
    (length,) = _LENGTH.unpack(region.head(_LENGTH.size))
    entries = json.loads(region.part(_LENGTH.size, length).read())
    metadata = entries.pop(_METADATA, None)
    tensors = {}
    for name, entry in entries.items():
        where = f"{label}: {quoted(name)}"
        if entry["dtype"] not in _DTYPES:
            raise FormatError(
                f"{where}: no program can hold its dtype {entry['dtype']}"
            )
        start, end = entry["data_offsets"]
        storage = Storage(whole.part(_LENGTH.size + length + start, end - start))
        dtype = _DTYPES[entry["dtype"]]
        tensors[name] = Tensor(dtype, tuple(entry["shape"]), storage, where=where)
    return tensors, metadata


def _check(label: str, region: Region) -> None:
    import safetensors

    try:
        with safetensors.safe_open(label, "numpy"):  # type: ignore[no-untyped-call,unused-ignore]
            pass
    except (safetensors.SafetensorError, OSError) as error:
        found = describe(region.head(HEAD_BYTES))
        is_other = found and "safetensors" not in found
        cause = f"it is {found}" if is_other else f"safetensors says: {error}"
        cause = _OLD_CHECKPOINT if found == CHECKPOINT else cause
        raise FormatError(f"{label}: cannot read it as a checkpoint: {cause}") from None
