"""torch's dtypes, layouts, memory formats, devices and spec kinds, against the schema's."""

from collections.abc import Mapping
from enum import Enum, IntEnum
from typing import Generic, TypeVar

import torch

import pt2schema as s
from pt2kit.errors import FormatError
from pt2kit.ir import dtypes
from pt2kit.torch.errors import SerializeError

Live = TypeVar("Live")
Stored = TypeVar("Stored", bound=IntEnum)


class Correspondence(Generic[Live, Stored]):
    def __init__(self, enum: type[Stored], stored: Mapping[Live, Stored]) -> None:
        self._names = {int(member): member.name for member in enum}
        self._enum = enum.__name__
        self._stored = stored
        self._live = {int(member): live for live, member in stored.items()}

    def stored(self, live: Live) -> Stored:
        if live not in self._stored:
            raise SerializeError(f"the format has no number for {live}")
        return self._stored[live]

    def live(self, number: int) -> Live:
        if number not in self._live:
            name = self._names.get(number, int(number))
            raise FormatError(f"torch {torch.__version__} has no {self._enum}.{name}")
        return self._live[number]


DTYPES: Correspondence[torch.dtype, s.ScalarType] = Correspondence(
    s.ScalarType,
    {
        live: dtype.number
        for dtype in dtypes.DTYPES.values()
        if isinstance(live := getattr(torch, dtype.name, None), torch.dtype)
    },
)
LAYOUTS = Correspondence(
    s.Layout,
    {
        torch.strided: s.Layout.Strided,
        torch.sparse_coo: s.Layout.SparseCoo,
        torch.sparse_csr: s.Layout.SparseCsr,
        torch.sparse_csc: s.Layout.SparseCsc,
        torch.sparse_bsr: s.Layout.SparseBsr,
        torch.sparse_bsc: s.Layout.SparseBsc,
        torch._mkldnn: s.Layout._mkldnn,  # type: ignore[attr-defined]
    },
)
MEMORY_FORMATS = Correspondence(
    s.MemoryFormat,
    {
        torch.contiguous_format: s.MemoryFormat.ContiguousFormat,
        torch.channels_last: s.MemoryFormat.ChannelsLast,
        torch.channels_last_3d: s.MemoryFormat.ChannelsLast3d,
        torch.preserve_format: s.MemoryFormat.PreserveFormat,
    },
)


def stored_device(device: torch.device) -> s.Device:
    return s.Device(type=device.type, index=device.index)


def spec_variant(kind: Enum) -> str:
    """The schema's name for an `InputKind` or an `OutputKind`."""
    return "tensor_constant" if kind.name == "CONSTANT_TENSOR" else kind.name.lower()
