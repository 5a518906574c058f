"""What the caller of `to_torch` chose."""

from collections.abc import Mapping
from dataclasses import dataclass

from pt2kit.torch.deserialize.devices import Devices


@dataclass(frozen=True)
class Options:
    expected_opset_version: Mapping[str, int]
    devices: Devices
    mmap: bool
    sample_inputs: bool
    allow_pickle: bool
    allow_operators: frozenset[str]
    strict: bool
