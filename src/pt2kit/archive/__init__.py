"""Reads and writes .pt2 archives: containers, weights, sample inputs and delegates."""

from typing import TYPE_CHECKING

from pt2kit.archive.archive import Archive, open
from pt2kit.archive.atomic import atomic_write
from pt2kit.archive.delegates.calls import is_delegate
from pt2kit.archive.delegates.named_data import DataEntry, NamedData, TensorLayout
from pt2kit.archive.opaque import Opaque
from pt2kit.archive.reading.audit import Damage, PickleInfo
from pt2kit.archive.reading.contents import Member
from pt2kit.archive.sharing import Sharing, shared_tensors
from pt2kit.archive.sniff import describe
from pt2kit.archive.tensor import Storage, Tensor
from pt2kit.ir.dtypes import DTYPES, DType, dtype_of

if TYPE_CHECKING:
    from pt2kit.archive.delegates.delegate import Delegate

__all__ = [
    "DTYPES",
    "Archive",
    "DType",
    "Damage",
    "DataEntry",
    "Delegate",
    "Member",
    "NamedData",
    "Opaque",
    "PickleInfo",
    "Sharing",
    "Storage",
    "Tensor",
    "TensorLayout",
    "atomic_write",
    "describe",
    "dtype_of",
    "is_delegate",
    "open",
    "shared_tensors",
]

if not TYPE_CHECKING:

    def __getattr__(name):
        if name != "Delegate":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        # Its generated types would slow the start of every command.
        from pt2kit.archive.delegates.delegate import Delegate

        return Delegate
