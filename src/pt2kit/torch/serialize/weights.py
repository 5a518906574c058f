"""Weights, constants and sample inputs as an archive holds them."""

import ctypes
import io
import pickle
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch

from pt2kit.archive import Opaque, Storage, Tensor, dtype_of
from pt2kit.torch import compat
from pt2kit.torch.enums import DTYPES
from pt2kit.torch.errors import SerializeError, refusing
from pt2kit.torch.serialize.values import ValueWriter


class WeightWriter:
    """Tensors that share a storage get one `Storage`, which views its memory."""

    def __init__(self, pickle_protocol: int) -> None:
        self._protocol = pickle_protocol
        # Holding each live storage keeps its identity from being used again.
        self._storages: dict[int, tuple[Storage, torch.UntypedStorage]] = {}

    def write(self, objects: Mapping[str, Any]) -> dict[str, Tensor | Opaque]:
        written: dict[int, Tensor | Opaque] = {}
        for name, value in objects.items():
            if id(value) not in written:
                with refusing(SerializeError, f"cannot save {name!r}"):
                    written[id(value)] = stored = self._value(value)
                if isinstance(stored, Opaque):
                    stored.where = repr(name)
        return {name: written[id(value)] for name, value in objects.items()}

    def _value(self, value: Any) -> Tensor | Opaque:
        if isinstance(value, torch.ScriptObject):
            return Opaque(compat.dump_script_object(value), "torchbind")
        if not isinstance(value, torch.Tensor):
            if compat.custom_class_name(value) is None:
                kind = type(value).__qualname__
                raise SerializeError(
                    f"a {kind} is neither a tensor nor a custom object"
                )
            return Opaque(pickle.dumps(value, self._protocol), "pickle")
        if compat.is_transform_wrapper(value):
            raise SerializeError(
                "it is a tensor that torch.func.grad or a like transform left behind "
                "while tracing, and has no data"
            )
        is_param = isinstance(value, torch.nn.Parameter)
        if isinstance(value, compat.FakeTensor) or _is_plain(value):
            return replace(self._tensor(value), is_param=is_param)
        meta = ValueWriter().tensor(value)
        return Opaque(_torch_save(value, self._protocol), "torch.save", is_param, meta)

    def _tensor(self, live: torch.Tensor) -> Tensor:
        dtype, grad = dtype_of(DTYPES.stored(live.dtype)).name, live.requires_grad
        if isinstance(live, compat.FakeTensor) or live.is_meta:
            shape, strides = _hints(live.shape), _hints(live.stride())
            return Tensor(dtype, shape, Storage(None), strides, 0, "meta", grad)
        live = live.detach().resolve_conj().resolve_neg()
        storage, offset = self._storage(live), int(live.storage_offset())
        shape, device = tuple(live.shape), str(live.device)
        tensor = Tensor(dtype, shape, storage, live.stride(), offset, device, grad)
        tensor.check()  # sharded training frees storages under their tensors
        return tensor

    def _storage(self, tensor: torch.Tensor) -> Storage:
        live = tensor.untyped_storage()
        key = compat.storage_identity(live)
        if key not in self._storages:
            self._storages[key] = Storage(_memory(live.cpu())), live  # type: ignore[no-untyped-call]
        return self._storages[key][0]


def sample_inputs_payload(inputs: Any, pickle_protocol: int) -> bytes | None:
    return None if inputs is None else _torch_save(_bare(inputs), pickle_protocol)


def _bare(value: Any) -> Any:
    """Inputs without what tracing hangs on tensors, and with fake tensors as meta."""
    if type(value) in (tuple, list):
        return type(value)(map(_bare, value))
    if type(value) is dict:
        return {key: _bare(item) for key, item in value.items()}
    if isinstance(value, compat.FakeTensor):
        shape, strides = _hints(value.shape), _hints(value.stride())
        bare = torch.empty_strided(shape, strides, dtype=value.dtype, device="meta")
    elif type(value) is torch.Tensor and _is_plain(value):
        bare = value.detach().resolve_conj().resolve_neg()
    else:
        return value
    return bare.requires_grad_(value.requires_grad)


def _is_plain(tensor: torch.Tensor) -> bool:
    """Whether raw bytes and strides say all that there is to say of it."""
    return (
        type(tensor.data) is torch.Tensor
        and tensor.layout == torch.strided
        and not (tensor.is_quantized or tensor.is_nested)
    )


def _hints(sizes: Any) -> tuple[int, ...]:
    return tuple(n if isinstance(n, int) else int(n.node.hint or 0) for n in sizes)


def _memory(storage: torch.UntypedStorage) -> memoryview:
    """A view that keeps the storage alive. `.numpy()` would also freeze its size."""
    if not storage.nbytes():
        return memoryview(b"")
    array = (ctypes.c_ubyte * storage.nbytes()).from_address(storage.data_ptr())
    array.owner = storage  # type: ignore[attr-defined]
    return memoryview(array)


def _torch_save(value: Any, pickle_protocol: int) -> bytes:
    buffer = io.BytesIO()
    torch.save(value, buffer, pickle_protocol=pickle_protocol)
    return buffer.getvalue()
