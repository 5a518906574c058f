"""A tensor's description, and lazy access to its elements."""

import math
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any

from pt2kit.archive.container.blobs import (
    CHUNK_BYTES,
    Blob,
    Chunk,
    Part,
    Region,
    Unreadable,
)
from pt2kit.archive.limits import (
    EXPANSION_ALLOWANCE,
    MAX_RANK,
    MAX_READINGS,
    MAX_TIED_READINGS,
)
from pt2kit.errors import Error, FormatError
from pt2kit.ir.dtypes import DTYPES, dtype_number
from pt2kit.messages import located, quoted
from pt2kit.records import dataclass, field, replace
from pt2schema import PayloadMeta

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

_LARGEST_INDEX = 1 << 58  # times any item size, it still fits 64 bits


class Storage:
    """The bytes that tensors view. Tensors that share memory share this object.

    `data` is any contiguous buffer, which is not copied, or None for no data.
    """

    def __init__(self, data: "Blob | Chunk | bytearray | NDArray[Any] | None") -> None:
        if data is not None and not isinstance(data, Blob):
            memory = memoryview(data)  # type: ignore[arg-type]
            data = Region(memory.cast("B") if memory.nbytes else b"")
        self.blob = data

    @property
    def nbytes(self) -> int:
        return self.blob.size if self.blob else 0

    @property
    def buffer(self) -> memoryview:
        """All the bytes: a view of the file, unless the member is deflated."""
        return self.blob.region().memory if self.blob else memoryview(b"")


@dataclass(frozen=True, eq=False)
class Tensor:
    """A strided view of a storage. Strides and the offset count elements.

    A newer release's dtype has a name such as "unknown(99)", and cannot be read.
    """

    dtype: str
    shape: tuple[int, ...]
    storage: Storage = field(repr=False)
    strides: tuple[int, ...] = ()  # row-major if left out
    offset: int = 0
    device: str = "cpu"
    requires_grad: bool = False
    is_param: bool = False
    where: str = field(default="tensor", repr=False)  # its place, for messages
    # Its entry in a weights config, if that uses something that the schema gained.
    entry: PayloadMeta | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        shape = tuple(self.shape)
        with located(self.where):
            if self.dtype not in DTYPES and not dtype_number(str(self.dtype)):
                raise FormatError(f"{quoted(self.dtype)} is not a dtype of the schema")
            _check_indices("shape", shape)
            strides = tuple(self.strides) or row_major_strides(shape)
            if math.prod(filter(None, shape)) > _LARGEST_INDEX:
                raise FormatError(f"the shape {shape} is impossibly large")
            _check_indices("strides", strides)
            _check_indices("offset", (self.offset,))
            if len(strides) != len(shape):
                raise FormatError(f"strides {strides} do not fit the shape {shape}")
        object.__setattr__(self, "shape", shape)
        object.__setattr__(self, "strides", strides)

    @classmethod
    def from_numpy(
        cls,
        array: "ArrayLike",
        *,
        device: str = "cpu",
        requires_grad: bool = False,
        is_param: bool = False,
    ) -> "Tensor":
        """A tensor of the array's elements. A contiguous array is not copied."""
        import numpy as np

        given = np.asarray(array)
        halves = given.dtype == DTYPES["complex32"].numpy()
        name = "complex32" if halves else given.dtype.name
        if name not in DTYPES:
            raise Error(f"an array of dtype {given.dtype} cannot be a tensor")
        flat = np.ascontiguousarray(given, DTYPES[name].numpy()).reshape(-1)
        storage = Storage(flat.view(np.uint8))
        return cls(name, given.shape, storage, (), 0, device, requires_grad, is_param)

    @property
    def itemsize(self) -> int:
        """For an unknown dtype 1, the least that it can be."""
        return DTYPES[self.dtype].itemsize if self.dtype in DTYPES else 1

    @property
    def numel(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """For an unknown dtype, those of the storage."""
        if self.dtype not in DTYPES:
            return self.storage.nbytes
        return self.numel * self.itemsize

    @property
    def has_data(self) -> bool:
        """False for a meta or fake tensor, whose elements were never saved."""
        return self.storage.blob is not None

    @property
    def is_contiguous(self) -> bool:
        steps = zip(
            self.shape, self.strides, row_major_strides(self.shape), strict=True
        )
        return not self.numel or all(n == 1 or got == step for n, got, step in steps)

    @property
    def extent(self) -> range:
        """The bytes of the storage from the first element to the end of the last."""
        if not self.numel:
            return range(0)
        steps = zip(self.shape, self.strides, strict=True)
        last = self.offset + sum((size - 1) * stride for size, stride in steps)
        return range(self.offset * self.itemsize, (last + 1) * self.itemsize)

    @property
    def view_key(self) -> tuple[object, ...]:
        """Equal for tied tensors: the same elements of the same storage."""
        return (self.storage, self.dtype, self.shape, self.strides, self.offset)

    def is_tied_to(self, other: "Tensor") -> bool:
        return self.view_key == other.view_key

    def overlaps(self, other: "Tensor") -> bool:
        """Whether the two have a byte in common. True if that is too hard to tell."""
        ours, theirs = self.extent, other.extent
        apart = max(ours.start, theirs.start) >= min(ours.stop, theirs.stop)
        if self.storage is not other.storage or apart:
            return False
        dense = self.is_contiguous and other.is_contiguous
        if dense or ours.start == theirs.start or not self.has_data:
            return True
        import numpy as np

        try:
            return bool(np.shares_memory(self.numpy(), other.numpy(), 10_000))  # type: ignore[arg-type]
        except np.exceptions.TooHardError:
            return True

    def without_data(self) -> "Tensor":
        """The same description on the meta device, which torch never reads as zeros."""
        return replace(self, storage=Storage(None), offset=0, device="meta")

    def check(self) -> None:
        """Raise `FormatError` if the storage is missing, or too short for the view."""
        blob = self.storage.blob
        if isinstance(blob, Unreadable):
            raise FormatError(f"{self.where}: {blob.problem}")
        if blob and self.extent.stop > blob.size:
            raise FormatError(
                f"{self.where}: its storage is too short: it has {blob.size:,} bytes, "
                f"and the tensor needs {self.extent.stop:,}"
            )

    def _check_dtype(self) -> None:
        if self.dtype not in DTYPES:
            raise FormatError(
                f"{self.where}: its dtype, {self.dtype}, is newer than this pt2kit "
                "knows. Upgrade pt2kit"
            )

    def check_crc(self) -> None:
        """As `check`, and raise if the storage's bytes are not those that were saved.

        It reads the whole storage, once. `chunks` and `tobytes` do so by themselves.
        """
        self.check()
        if self.storage.blob:
            self.storage.blob.verify()

    def numpy(self) -> "NDArray[Any]":
        """A view of the storage, with the tensor's strides. No element is read.

        So none is checked: see `check_crc`.
        """
        import numpy as np

        memory = self._blob().region().memory
        dtype = DTYPES[self.dtype].numpy()
        strides = [stride * self.itemsize for stride in self.strides]
        try:
            if not self.numel:
                return np.empty(self.shape, dtype)
            # frombuffer holds on to the mapping; the ndarray constructor would not.
            base = np.frombuffer(memory, np.uint8)
            return np.ndarray(self.shape, dtype, base, self.extent.start, strides)
        except ValueError as error:
            raise Error(f"{self.where}: numpy cannot view it: {error}") from None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> "NDArray[Any]":
        array = self.numpy()
        converted: NDArray[Any] = array.astype(dtype or array.dtype, copy=bool(copy))
        return converted

    def chunks(self) -> Iterator[Chunk]:
        """The elements in row-major order, a few megabytes at a time."""
        blob = self._blob()
        if self.nbytes > blob.size + EXPANSION_ALLOWANCE:
            raise FormatError(
                f"{self.where}: its strides expand {blob.size:,} bytes to "
                f"{self.nbytes:,}, past the limit of {EXPANSION_ALLOWANCE:,} more"
            )
        if not self.is_contiguous:
            blob.verify()
            return (x.copy().tobytes() for x in row_major_pieces(self.numpy()))
        if self.nbytes == blob.size:
            return blob.chunks()
        return Part(blob, self.extent.start, self.nbytes).chunks()

    def tobytes(self) -> bytes:
        """The elements in row-major order."""
        return b"".join(self.chunks())

    def _blob(self) -> Blob:
        self._check_dtype()
        if self.storage.blob is None:
            raise Error(
                f"{self.where} has no data: it was saved as a meta or fake tensor, or "
                "its member was emptied"
            )
        self.check()
        return self.storage.blob


def check_expansion(tensors: Collection[Tensor], *, repeats_ties: bool = False) -> None:
    """Refuse tensors whose elements, written out, would dwarf what is stored."""
    for tensor in tensors:
        tensor._check_dtype()
    filled = [tensor for tensor in tensors if tensor.has_data]
    held = sum(storage.nbytes for storage in {tensor.storage for tensor in filled})
    limits = {MAX_READINGS: list({x.view_key: x for x in filled}.values())}
    if repeats_ties:
        limits[MAX_TIED_READINGS] = filled
    for most, counted in limits.items():
        total = sum(tensor.nbytes for tensor in counted)
        if total > most * held + EXPANSION_ALLOWANCE:
            raise FormatError(
                f"its tensors view {held:,} bytes as {total:,}, past the limit of "
                f"{most:,} times as many"
            )


def row_major_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    strides = [1] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        strides[axis - 1] = strides[axis] * max(shape[axis], 1)
    return tuple(strides)


def _check_indices(what: str, values: tuple[int, ...]) -> None:
    if len(values) > MAX_RANK:
        raise FormatError(f"{len(values):,} axes are past the limit of {MAX_RANK}")
    if not all(type(v) is int and 0 <= v <= _LARGEST_INDEX for v in values):
        raise FormatError(f"its {what} must be whole numbers from 0 to 2**58")


def row_major_pieces(array: "NDArray[Any]") -> "Iterator[NDArray[Any]]":
    """Views of a few megabytes each, which in their order make up the array."""
    rows = CHUNK_BYTES // (array.nbytes // len(array))
    if not rows:
        for row in array:
            yield from row_major_pieces(row)
        return
    for start in range(0, len(array), rows):
        yield array[start : start + rows]
