"""What the caller of `to_torch` chose."""

from collections.abc import Mapping
from dataclasses import dataclass

from pt2kit.torch.deserialize.devices import MapLocation


@dataclass(frozen=True)
class Options:
    expected_opset_version: Mapping[str, int]
    map_location: MapLocation
    mmap: bool
    sample_inputs: bool
    allow_pickle: bool
    allow_operators: frozenset[str]
