"""The tensors of a checkpoint that `torch.save` wrote. Nothing is unpickled."""

import warnings
from collections.abc import Iterator

from pt2kit.archive import Opaque, Tensor
from pt2kit.archive.container.blobs import Region
from pt2kit.archive.container.zip_reader import read_directory
from pt2kit.archive.limits import (
    MAX_PICKLED_NAME,
    PAYLOAD_INFLATE_RATIO,
    check_size,
)
from pt2kit.archive.pickles.payload import read_payload
from pt2kit.archive.values import interpret
from pt2kit.errors import FormatError, os_errors
from pt2kit.messages import listed, quoted


def read_torch_file(label: str) -> dict[str, Tensor]:
    """As views of the file. The keys of nested dicts are joined with dots."""
    with os_errors("read", label), open(label, "rb") as file:
        region = Region.of_one_of_many(file, label)
    members = read_directory(region, label, PAYLOAD_INFLATE_RATIO * region.size)
    if not any(name.endswith("/data.pkl") for name in members):
        raise FormatError(
            f"{label}: it is a zip file of {listed(members, 3)}, where torch.save writes "
            "FOLDER/data.pkl. If it holds a checkpoint, unpack it; if it is a .pt2 "
            "archive, run `pt2kit weights export` on it"
        )
    saved = interpret(read_payload(region, label), label)
    if not isinstance(saved, dict):
        raise FormatError(
            f"{label}: it holds no plain dict with names for keys; save the model's "
            "state_dict()"
        )
    tensors: dict[str, Tensor] = {}
    objects = []
    for name, value in _entries(saved, "", label):
        if isinstance(value, Opaque):
            objects.append(name)
        elif isinstance(value, Tensor):
            if name in tensors:
                raise FormatError(f"{label}: two tensors are called {quoted(name)}")
            tensors[name] = value
    if objects:
        message = f"{label}: these are no plain tensors, and are left out: "
        warnings.warn(message + listed(objects), stacklevel=2)
    return tensors


def _entries(
    table: dict[object, object], prefix: str, label: str
) -> Iterator[tuple[str, object]]:
    for key, value in table.items():
        name = f"{prefix}{key}"
        check_size(label, "a name", len(name), MAX_PICKLED_NAME)
        if isinstance(value, dict):
            yield from _entries(value, f"{name}.", label)
        else:
            yield name, value
