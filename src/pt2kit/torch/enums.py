"""torch's dtypes, layouts, memory formats and devices, against the schema's."""

from collections.abc import Mapping
from typing import Generic, TypeVar

import torch

import pt2schema as s
from pt2kit.archive import DTYPES as _NAMED_DTYPES
from pt2kit.errors import FormatError
from pt2kit.torch.errors import SerializeError

Live = TypeVar("Live")
Stored = TypeVar("Stored", bound=int)


class Correspondence(Generic[Live, Stored]):
    def __init__(self, what: str, stored: Mapping[Live, Stored]) -> None:
        self._what = what
        self._stored = stored
        self._live = {int(member): live for live, member in stored.items()}

    def stored(self, live: Live) -> Stored:
        if live not in self._stored:
            raise SerializeError(f"the format has no number for {live}")
        return self._stored[live]

    def live(self, number: int) -> Live:
        if number not in self._live:
            raise FormatError(f"{int(number)} is not the number of a {self._what}")
        return self._live[number]


DTYPES: Correspondence[torch.dtype, s.ScalarType] = Correspondence(
    "dtype", {getattr(torch, d.name): d.number for d in _NAMED_DTYPES.values()}
)
LAYOUTS = Correspondence(
    "layout",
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
    "memory format",
    {
        torch.contiguous_format: s.MemoryFormat.ContiguousFormat,
        torch.channels_last: s.MemoryFormat.ChannelsLast,
        torch.channels_last_3d: s.MemoryFormat.ChannelsLast3d,
        torch.preserve_format: s.MemoryFormat.PreserveFormat,
    },
)


def stored_device(device: torch.device) -> s.Device:
    return s.Device(type=device.type, index=device.index)
