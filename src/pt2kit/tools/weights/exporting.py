"""Write a program's weights as safetensors or npz."""

import os
import warnings
import zipfile
from collections.abc import Iterable
from typing import BinaryIO, Literal

from pt2kit.archive import DTYPES, Tensor, atomic_write
from pt2kit.archive.container.blobs import Chunk, Meter, Progress
from pt2kit.archive.container.names import check_new_name
from pt2kit.archive.tensor import check_expansion
from pt2kit.errors import Error
from pt2kit.messages import listed, located
from pt2kit.tools.sources import Source, as_archive
from pt2kit.tools.weights import safetensors_files
from pt2kit.tools.weights.casting import cast
from pt2kit.tools.weights.catalog import list_weights

Format = Literal["safetensors", "npz"]


def export_weights(
    archive: Source,
    path: str | os.PathLike[str],
    name: str | None = None,
    *,
    format: Format | None = None,
    progress: Progress | None = None,
) -> None:
    """Stream every tensor that `list_weights` gives to a file, atomically.

    The format is by default that of the path's ending. Tied weights are written under
    each name. `progress` is called with the bytes done and the bytes in all.
    """
    archive = as_archive(archive)
    chosen = format or os.path.splitext(path)[1].lower().removeprefix(".")
    if chosen not in ("safetensors", "npz"):
        raise Error(
            f"{os.fspath(path)}: cannot tell the format; end the name with .safetensors "
            "or .npz, or name one of the two with format= or --format"
        )
    tensors = {weight.name: weight.tensor for weight in list_weights(archive, name)}
    with located(archive.label):
        _check(tensors)
        if pickled := archive.opaque(name):
            message = (
                f"left out pickled objects, which are no tensors: {listed(pickled)}"
            )
            warnings.warn(message, stacklevel=2)
        if chosen == "npz":
            tensors = _widened(tensors)
        meter = Meter(sum(tensor.nbytes for tensor in tensors.values()), progress)
        write = _write_npz if chosen == "npz" else _write_safetensors
        with atomic_write(path) as file:
            write(file, tensors, meter)


def _check(tensors: dict[str, Tensor]) -> None:
    if empty := [
        n for n, tensor in tensors.items() if tensor.numel and not tensor.has_data
    ]:
        raise Error(f"these weights were saved without data: {listed(empty)}")
    for tensor in tensors.values():
        tensor.check()
    check_expansion(tensors.values(), repeats_ties=True)


def _elements(tensor: Tensor, meter: Meter) -> Iterable[Chunk]:
    return meter.count(tensor.chunks()) if tensor.numel else ()


def _write_safetensors(
    file: BinaryIO, tensors: dict[str, Tensor], meter: Meter
) -> None:
    ordered = safetensors_files.layout_order(tensors)
    file.write(safetensors_files.header(ordered))
    for tensor in ordered.values():
        file.writelines(_elements(tensor, meter))


def _write_npz(file: BinaryIO, tensors: dict[str, Tensor], meter: Meter) -> None:
    from numpy.lib.format import write_array_header_1_0

    with zipfile.ZipFile(file, "w") as npz:
        for name, tensor in tensors.items():
            check_new_name("an array of an npz file", f"{name}.npy")
            code = DTYPES[tensor.dtype].numpy().str
            fields = {"descr": code, "fortran_order": False, "shape": tensor.shape}
            entry = zipfile.ZipInfo(f"{name}.npy")  # with a fixed date
            with npz.open(entry, "w", force_zip64=True) as member:
                write_array_header_1_0(member, fields)  # type: ignore[no-untyped-call,unused-ignore]
                for chunk in _elements(tensor, meter):
                    member.write(chunk)


def _widened(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    wide = {k: cast(x, to) for k, x in tensors.items() if (to := DTYPES[x.dtype].wider)}
    if wide:
        warnings.warn(
            "npz has no bfloat16, float8 or complex32, so these are widened to float32 "
            f"or complex64, which loses nothing: {listed(wide)}",
            stacklevel=3,
        )
    return tensors | wide
