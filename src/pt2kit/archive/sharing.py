"""Which tensors share memory, and how."""

from collections.abc import Mapping
from typing import Literal

from pt2kit.archive.tensor import Storage, Tensor
from pt2kit.records import dataclass

_MOST_EXACT_CHECKS = 10_000


@dataclass(frozen=True)
class Sharing:
    """Tensors on one storage.

    They are `tied` if all are the same view, `overlapping` if some have bytes in
    common, and `disjoint` if they only lie side by side.
    """

    names: tuple[str, ...]
    kind: Literal["tied", "overlapping", "disjoint"]


def shared_tensors(tensors: Mapping[str, Tensor]) -> list[Sharing]:
    """One entry for each storage that has several tensors."""
    groups: dict[Storage, dict[str, Tensor]] = {}
    for name, tensor in tensors.items():
        groups.setdefault(tensor.storage, {})[name] = tensor
    return [_sharing(group) for group in groups.values() if len(group) > 1]


def _sharing(group: dict[str, Tensor]) -> Sharing:
    if len({tensor.view_key for tensor in group.values()}) == 1:
        return Sharing(tuple(group), "tied")
    overlap = _any_overlap(list(group.values()))
    return Sharing(tuple(group), "overlapping" if overlap else "disjoint")


def _any_overlap(tensors: list[Tensor]) -> bool:
    reaching: list[Tensor] = []
    checks = 0
    for tensor in sorted(tensors, key=lambda tensor: tensor.extent.start):
        start = tensor.extent.start
        reaching = [other for other in reaching if other.extent.stop > start]
        checks += len(reaching)
        if checks > _MOST_EXACT_CHECKS or any(map(tensor.overlaps, reaching)):
            return True
        reaching.append(tensor)
    return False
