"""Convert elements to another dtype, a few megabytes at a time."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from pt2kit.archive import DTYPES, Storage, Tensor
from pt2kit.archive.container.blobs import CHUNK_BYTES, Blob, Chunk, even_chunks

if TYPE_CHECKING:
    from numpy.typing import NDArray

# A complex number is cast as two reals: numpy has no arithmetic on complex32.
_PARTS = {"complex32": "float16", "complex64": "float32", "complex128": "float64"}


def cast(tensor: Tensor, dtype: str) -> Tensor:
    """A dense tensor whose elements are converted each time that they are read."""
    if tensor.dtype == dtype:
        return tensor
    storage = Storage(_Cast(tensor, dtype))
    return Tensor(dtype, tensor.shape, storage, where=tensor.where)


def why_not_castable(source: str, target: str) -> str | None:
    """The reason that holds for any values of these two dtypes."""
    if source not in DTYPES or target not in DTYPES:
        return "that dtype is newer than this pt2kit knows"
    if (source in _PARTS) != (target in _PARTS):
        return "complex and real numbers are not cast to each other"
    if "int" in source and "float" in target:
        return "integers are not cast to floats, since quantized weights need scales"
    return None


def first_lost_value(tensor: Tensor, dtype: str) -> object | None:
    """A value that `dtype` cannot hold. Floats may be rounded, but may not overflow."""
    import numpy as np

    source, target = (_PARTS.get(name, name) for name in (tensor.dtype, dtype))
    if np.can_cast(DTYPES[source].wider or source, DTYPES[target].numpy(), "safe"):
        return None
    for values in _pieces(tensor):
        result = _converted(values, target)
        if "float" in target:
            lost = np.isfinite(values) & ~np.isfinite(result)
            lost |= np.isinf(values) & np.isnan(result)  # float8 may have no infinity
        else:
            lost = result != values
        if lost.any():
            found: object = values[lost.argmax()].item()
            return found
    return None


class _Cast(Blob):
    def __init__(self, tensor: Tensor, dtype: str) -> None:
        self._tensor = tensor
        self._target = _PARTS.get(dtype, dtype)
        self.size = tensor.numel * DTYPES[dtype].itemsize

    def chunks(self) -> Iterator[Chunk]:
        for values in _pieces(self._tensor):
            yield _converted(values, self._target).view("u1").data


def _pieces(tensor: Tensor) -> "Iterator[NDArray[Any]]":
    """The elements, in a dtype of numpy's own that holds them exactly."""
    import numpy as np

    dtype = DTYPES[_PARTS.get(tensor.dtype, tensor.dtype)]
    size = CHUNK_BYTES // 8 * dtype.itemsize  # no dtype widens it past one chunk
    for data in even_chunks(tensor.chunks() if tensor.numel else (), size):
        values = np.frombuffer(data, dtype.numpy())
        yield _converted(values, dtype.wider) if dtype.wider else values


def _converted(values: "NDArray[Any]", dtype: str) -> "NDArray[Any]":
    import numpy as np

    with np.errstate(all="ignore"):
        return values.astype(DTYPES[dtype].numpy())
