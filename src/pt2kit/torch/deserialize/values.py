"""What goes in `meta["val"]`: fake tensors and symbolic scalars."""

from typing import Any

import torch
from torch.export.graph_signature import CustomObjArgument

import pt2schema as s
from pt2kit.errors import FormatError
from pt2kit.ir.devices import device_text
from pt2kit.ir.walking import value_metadata
from pt2kit.messages import quoted
from pt2kit.torch import compat
from pt2kit.torch.deserialize.devices import Devices
from pt2kit.torch.deserialize.symbols import Symbols
from pt2kit.torch.enums import DTYPES

_META = torch.device("meta")


class ValueBuilder:
    """Builds the values of one program, which share a fake mode."""

    def __init__(self, symbols: Symbols, devices: Devices) -> None:
        self._symbols = symbols
        self._devices = devices
        # Working out a symbolic storage size costs six times the rest of a tensor.
        self._symbolic_nbytes: dict[object, torch.SymInt] = {}
        self._mode = compat.FakeTensorMode(
            allow_fallback_kernels=False,
            allow_non_fake_inputs=True,
            shape_env=symbols.shapes,
        )

    def build(self, graph: s.Graph, name: str) -> Any:
        stored = value_metadata(graph, name)
        if isinstance(stored, s.TensorMeta):
            return self._tensor(stored)
        if isinstance(stored, s.CustomObjArgument):
            return CustomObjArgument(name=stored.name, class_fqn=stored.class_fqn)
        if stored is None:
            raise FormatError(f"the graph does not describe the value {quoted(name)}")
        return self._symbols.value(stored)

    def _tensor(self, meta: s.TensorMeta) -> torch.Tensor:
        """Wraps a meta tensor directly, which skips the fake mode's dispatch."""
        sizes = list(map(self._symbols.value, meta.sizes))
        strides = list(map(self._symbols.value, meta.strides))
        dtype, grad = DTYPES.live(meta.dtype), meta.requires_grad
        device = self._devices.place(device_text(meta.device))
        key = (dtype, *map(_spelling, meta.sizes), *map(_spelling, meta.strides))
        if (nbytes := self._symbolic_nbytes.get(key)) is not None:
            layout = sizes, strides, dtype, nbytes
            return compat.fake_of_known_size(self._mode, *layout, device, grad)
        shell = torch.empty_strided(
            sizes, strides, dtype=dtype, device=_META, requires_grad=grad
        )
        needed: object = shell.untyped_storage().nbytes()
        if isinstance(needed, torch.SymInt):
            self._symbolic_nbytes[key] = needed
        return compat.FakeTensor(self._mode, shell, device)


def _spelling(size: s.SymInt) -> object:
    return size.value if size.type == "as_int" else size.value.expr_str
