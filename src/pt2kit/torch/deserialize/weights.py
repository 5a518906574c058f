"""Weights, constants and sample inputs as live objects."""

import contextlib
import ctypes
import enum
import io
import pickle
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from pt2kit.archive import Opaque, Storage, Tensor
from pt2kit.errors import Error, FormatError
from pt2kit.ir import dtypes
from pt2kit.messages import listed
from pt2kit.torch import compat
from pt2kit.torch.deserialize.objects import NeedsCode, ObjectBuilder, with_leaves
from pt2kit.torch.deserialize.options import Options
from pt2kit.torch.enums import DTYPES
from pt2kit.torch.errors import UnsafeError, refusing

_ALIGNMENT = 16  # enough for any dtype


class WeightBuilder:
    """Tensors that share a storage go on sharing it, and tied ones are one object."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._storages: dict[tuple[Storage, torch.device], torch.UntypedStorage] = {}
        self._tensors: dict[object, torch.Tensor] = {}
        self._objects: dict[object, Any] = {}
        self._plain_objects = ObjectBuilder(self._sample_tensor, options.devices)

    def table(self, values: Mapping[str, Tensor | Opaque]) -> dict[str, Any]:
        return {
            name: self._object(x, False) if isinstance(x, Opaque) else self._shared(x)
            for name, x in values.items()
        }

    def sample(self, value: Any) -> Any:
        if isinstance(value, Opaque):
            return self._object(value, True)
        return with_leaves(value, self.sample, self._sample_tensor)

    def _object(self, stored: Opaque, is_sample: bool) -> Any:
        """With leave to unpickle, an object is built by its class's own rules."""
        if not self._options.allow_pickle and stored.format != "torchbind":
            with contextlib.suppress(NeedsCode):
                built = self._plain_objects.build(stored)
                if is_sample or isinstance(built, enum.Enum | torch.Tensor):
                    return built
        return self._unpickled(stored, is_sample)

    def _sample_tensor(self, value: Tensor) -> torch.Tensor:
        return self._shared(value if value.has_data else value.without_data())

    def _shared(self, value: Tensor) -> torch.Tensor:
        if not (value.has_data and value.numel):  # nothing tells whether it was tied
            return self._tensor(value)
        key = (value.view_key, value.device, value.is_param, value.requires_grad)
        if key not in self._tensors:
            self._tensors[key] = self._tensor(value)
        return self._tensors[key]

    def _tensor(self, stored: Tensor) -> torch.Tensor:
        dtype = DTYPES.live(dtypes.DTYPES[stored.dtype].number)
        device = self._options.devices.place(stored.device)
        if "meta" in (device.type, stored.device):  # which has no data to move
            data = torch.empty_strided(
                stored.shape, stored.strides, dtype=dtype, device="meta"
            )
        else:
            storage = self._storage(stored, device)
            data = torch.empty(0, dtype=dtype, device=storage.device)
            data.set_(storage, stored.offset, stored.shape, stored.strides)
        if stored.is_param:
            return torch.nn.Parameter(data, stored.requires_grad)
        return data.requires_grad_(stored.requires_grad)

    def _storage(self, stored: Tensor, device: torch.device) -> torch.UntypedStorage:
        if not stored.has_data:
            raise FormatError(
                f"{stored.where} has no data: its member was emptied, or it was saved "
                'as a fake tensor. Pass map_location="meta" to load the graph alone'
            )
        stored.check()
        key = (stored.storage, device)
        if key not in self._storages:
            data = _mapped(stored.storage) if self._options.mmap else None
            if data is None:
                data = _copied(stored.storage)
            elif device.type != "cpu":  # which copies it after all
                stored.check_crc()
            try:
                self._storages[key] = data.to(device).untyped_storage()
            except (RuntimeError, AssertionError, ImportError) as error:
                raise Error(
                    f"{stored.where}: cannot use the device {device}. Pass "
                    'map_location="cpu" to load it here'
                ) from error
        return self._storages[key]

    def _unpickled(self, stored: Opaque, is_sample: bool) -> Any:
        if not self._options.allow_pickle:
            raise UnsafeError(
                f"{stored.where} is a pickled object, and loading it would run "
                f"{listed(stored.names) or 'code'}. If you trust the file, pass "
                "allow_pickle=True"
                + ("; or leave them out with sample_inputs=False" if is_sample else "")
            )
        key = (stored.format, stored.blob)  # tied objects share their member
        if key not in self._objects:
            with refusing(Error, stored.where):
                self._objects[key] = self._unpickle(stored)
        return self._objects[key]

    def _unpickle(self, stored: Opaque) -> Any:
        if stored.format == "torchbind":
            return compat.load_script_object(stored.tobytes())
        if stored.format == "pickle":
            return pickle.loads(stored.tobytes())
        if self._options.devices.may_move:
            stored = stored.moved(lambda saved: str(self._options.devices.place(saved)))
        return torch.load(io.BytesIO(stored.tobytes()), weights_only=False)


def _mapped(storage: Storage) -> torch.Tensor | None:
    """The file's own memory, unread and so unchecked, if torch can use it."""
    memory = storage.buffer
    if not memory.nbytes or memory.readonly or _address(memory) % _ALIGNMENT:
        return None
    return torch.frombuffer(memory, dtype=torch.uint8)


def _copied(storage: Storage) -> torch.Tensor:
    """Each chunk is copied while its CRC has it in the processor's cache."""
    copy = torch.empty(storage.nbytes, dtype=torch.uint8, device="cpu")
    start = 0
    for chunk in storage.blob.chunks() if storage.blob else ():
        if start + len(chunk) <= storage.nbytes:
            ctypes.memmove(copy.data_ptr() + start, _address(chunk), len(chunk))
        start += len(chunk)
    if start != storage.nbytes:
        raise FormatError("a weight's file changed while open")
    return copy


def _address(memory: bytes | memoryview) -> int:
    return np.frombuffer(memory, np.uint8).ctypes.data
