"""A program's stored values while it is edited, with their names and ties."""

import re
from collections import Counter
from dataclasses import replace
from functools import cached_property

from pt2kit.archive import Opaque, Tensor
from pt2kit.errors import Error
from pt2kit.messages import quoted
from pt2kit.tools.validate.loader import weight_name_fault

_QUALIFIED_NAME = re.compile(r"\w+(\.\w+)*")
# torch sets each part of a name as an attribute of a module, which has these already.
_MODULE_ATTRIBUTES = frozenset(
    [
        "apply",
        "bfloat16",
        "buffers",
        "children",
        "code",
        "compile",
        "cpu",
        "cuda",
        "double",
        "eval",
        "float",
        "forward",
        "graph",
        "half",
        "meta",
        "modules",
        "parameters",
        "state_dict",
        "to",
        "train",
        "training",
        "type",
    ]
)


class WeightTable:
    def __init__(self, values: dict[str, Tensor | Opaque]) -> None:
        self.values = values

    @cached_property
    def _modules(self) -> Counter[str]:
        return Counter(path for name in self.values for path in _modules_of(name))

    @cached_property
    def _ties(self) -> dict[object, set[str]]:
        ties: dict[object, set[str]] = {}
        for name, value in self.values.items():
            ties.setdefault(_tie_key(value), set()).add(name)
        return ties

    def tied_names(self, name: str) -> list[str]:
        """Every name of this weight, its own too."""
        return sorted(self._ties[_tie_key(self.values[name])])

    def check_new_name(self, name: str) -> None:
        if not _QUALIFIED_NAME.fullmatch(name):
            raise Error(f"{quoted(name)} is no qualified name, such as 'layers.0.bias'")
        if fault := weight_name_fault(name):
            raise Error(fault)
        if name in self.values:
            raise Error(f"the weight {quoted(name)} exists; replace_weight changes it")
        is_reserved = not _MODULE_ATTRIBUTES.isdisjoint(name.split("."))
        is_below = any(path in self.values for path in _modules_of(name))
        if is_reserved or is_below or self._modules[name]:
            raise Error(
                f"{quoted(name)} clashes with a module, a weight or a module's attribute"
            )

    def set(self, name: str, tensor: Tensor) -> None:
        modules, ties = self._modules, self._ties  # built before the table changes
        if name in self.values:
            ties[_tie_key(self.values[name])].discard(name)
        else:
            modules.update(_modules_of(name))
        ties.setdefault(_tie_key(tensor), set()).add(name)
        self.values[name] = tensor

    def remove(self, name: str) -> None:
        if name in self.values:
            self._modules.subtract(_modules_of(name))
            self._ties[_tie_key(self.values[name])].discard(name)
            del self.values[name]


def laid_out_as(tensor: Tensor, old: Tensor) -> Tensor:
    """With the old order of axes in memory, which a `view` further on may rely on."""
    order = sorted(range(len(old.shape)), key=lambda axis: -old.strides[axis])
    if (
        tensor.shape != old.shape
        or not tensor.has_data
        or tensor.strides == old.strides
    ):
        return tensor
    if old.is_contiguous or 0 in old.strides:
        return tensor if tensor.is_contiguous else Tensor.from_numpy(tensor.numpy())
    dense = Tensor.from_numpy(tensor.numpy().transpose(order))
    strides = tuple(dense.strides[order.index(axis)] for axis in range(len(order)))
    return replace(dense, shape=old.shape, strides=strides)


def _tie_key(value: Tensor | Opaque) -> object:
    return value.view_key if isinstance(value, Tensor) else id(value)


def _modules_of(name: str) -> list[str]:
    return [name[:place] for place, letter in enumerate(name) if letter == "."]
