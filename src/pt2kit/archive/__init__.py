"""Reads and writes .pt2 archives: containers, weights, sample inputs and delegates."""

from pt2kit.archive.archive import Archive, Delegate, open
from pt2kit.archive.atomic import atomic_write
from pt2kit.archive.delegates.named_data import DataEntry, NamedData, TensorLayout
from pt2kit.archive.opaque import Opaque
from pt2kit.archive.reading.audit import Damage, PickleInfo
from pt2kit.archive.reading.compiled import CompiledModel
from pt2kit.archive.reading.contents import Member
from pt2kit.archive.sharing import Sharing, shared_tensors
from pt2kit.archive.sniff import describe
from pt2kit.archive.tensor import Storage, Tensor
from pt2kit.ir.dtypes import DTYPES, DType, dtype_of
from pt2kit.ir.operators import is_delegate

__all__ = [
    "DTYPES",
    "Archive",
    "CompiledModel",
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
