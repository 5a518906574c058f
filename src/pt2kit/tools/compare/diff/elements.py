"""How far apart the elements of two tensors lie. Both are read a block at a time."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pt2kit.archive import DTYPES, Tensor
from pt2kit.archive.container.blobs import even_chunks
from pt2kit.tools.compare.normal.contents import holds_elements

if TYPE_CHECKING:
    from numpy.typing import NDArray

_BLOCK = 1 << 18  # elements


def has_numbers(tensor: Tensor) -> bool:
    """Of a dtype that numpy does not know, only the bytes can be compared."""
    import numpy as np

    dtype = DTYPES[tensor.dtype].numpy()
    return holds_elements(tensor) and (dtype.type is not np.void or bool(dtype.names))


def distance(old: Tensor, new: Tensor) -> tuple[int | float, int]:
    """The largest absolute difference, and the number of elements that differ.

    The shapes are equal. NaN equals NaN, and is infinitely far from any number.
    """
    largest: int | float = 0
    count = 0
    for ours, theirs in zip(_blocks(old), _blocks(new), strict=True):
        gaps = _gaps(ours, theirs)
        largest = max(largest, gaps.max().item())
        count += int((gaps != 0).sum())
    return largest, count


def _blocks(tensor: Tensor) -> Iterator["NDArray[Any]"]:
    import numpy as np

    dtype = DTYPES[tensor.dtype].numpy()
    for data in even_chunks(tensor.chunks(), _BLOCK * tensor.itemsize):
        yield np.frombuffer(data, dtype)


def _gaps(old: "NDArray[Any]", new: "NDArray[Any]") -> "NDArray[Any]":
    import numpy as np

    if old.dtype == new.dtype and old.dtype.kind in "iub":
        # Exact even for 64 bits: the unsigned difference wraps to the true one.
        high, low = np.maximum(old, new), np.minimum(old, new)
        return np.asarray(high.astype(np.uint64) - low.astype(np.uint64))
    with np.errstate(all="ignore"):
        old, new = _widened(old), _widened(new)
        gaps = np.asarray(np.abs(old - new))
    gaps[np.isnan(gaps)] = np.inf
    gaps[(old == new) | np.isnan(old) & np.isnan(new)] = 0
    return gaps


def _widened(block: "NDArray[Any]") -> "NDArray[Any]":
    import numpy as np

    if block.dtype == DTYPES["complex32"].numpy():
        block = block.view(np.float16).astype(np.float32).view(np.complex64)
    return block.astype(np.complex128 if block.dtype.kind == "c" else np.float64)
