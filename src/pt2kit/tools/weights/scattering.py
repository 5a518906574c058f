"""Put new elements into a storage, where strided views will find them."""

import mmap
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from pt2kit.archive import Storage, Tensor
from pt2kit.archive.container.blobs import CHUNK_BYTES, Blob, Chunk, Region, even_chunks
from pt2kit.archive.limits import EXPANSION_ALLOWANCE
from pt2kit.archive.tensor import row_major_pieces
from pt2kit.errors import FormatError

_LARGEST_IN_MEMORY = 16 * CHUNK_BYTES


class Scattered(Blob):
    """A storage with some of its views overwritten. It is built each time it is read.

    `writes` pairs a view of the storage with the tensor of its new elements.
    """

    def __init__(self, base: Storage, writes: Sequence[tuple[Tensor, Tensor]]) -> None:
        self._base = base
        self._writes = writes
        self.size = max(base.nbytes, *(view.extent.stop for view, _ in writes))
        self.padding = self.size - base.nbytes - sum(view.nbytes for view, _ in writes)
        if self.padding > EXPANSION_ALLOWANCE:
            raise FormatError(
                f"{writes[0][0].where}: its strides spread it over {self.size:,} bytes"
            )

    def chunks(self) -> Iterator[Chunk]:
        return Region(self.build().buffer).chunks()

    def build(self) -> Storage:
        memory = _scratch(self.size)
        start = 0
        for chunk in self._base.blob.chunks() if self._base.blob else ():
            memory[start : start + len(chunk)] = chunk
            start += len(chunk)
        storage = Storage(memory)
        for view, elements in self._writes:
            if view.numel:
                _fill(replace(view, storage=storage), elements)
        return storage


def _scratch(size: int) -> memoryview:
    if size <= _LARGEST_IN_MEMORY:
        return memoryview(bytearray(size))
    with tempfile.TemporaryFile() as file:
        for start in range(0, size, CHUNK_BYTES):  # a full disk fails here, not later
            file.write(bytes(min(CHUNK_BYTES, size - start)))
        file.flush()
        return memoryview(mmap.mmap(file.fileno(), size))


def _fill(view: Tensor, elements: Tensor) -> None:
    """The elements stream: they may be cast on the way, or lie in a large file."""
    import numpy as np

    target = np.atleast_1d(view.numpy().view(f"V{view.itemsize}"))
    chunks, held = elements.chunks(), bytearray()
    for piece in row_major_pieces(target):
        while len(held) < piece.nbytes:
            held += next(chunks)
        data = held[: piece.nbytes]
        piece[...] = np.frombuffer(data, piece.dtype).reshape(piece.shape)
        del held[: piece.nbytes]
    for _ in chunks:  # a CRC is checked when its stream ends
        pass


def same_elements(first: Tensor, second: Tensor) -> bool:
    """Bit for bit, so that NaN equals itself."""
    if not first.numel or first.is_tied_to(second):
        return True
    pairs = zip_longest(
        *(even_chunks(x.chunks(), CHUNK_BYTES) for x in (first, second))
    )
    return all(ours == theirs for ours, theirs in pairs)
