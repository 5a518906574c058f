"""What goes in `meta["val"]`: fake tensors and symbolic scalars."""

from typing import Any

import torch
from torch.export.graph_signature import CustomObjArgument

import pt2schema as s
from pt2kit.archive.messages import quoted
from pt2kit.errors import FormatError
from pt2kit.archive.tensor_meta import device_text
from pt2kit.graph.walking import value_metadata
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
        shell = torch.empty_strided(
            list(map(self._symbols.value, meta.sizes)),
            list(map(self._symbols.value, meta.strides)),
            dtype=DTYPES.live(meta.dtype),
            device=_META,
            requires_grad=meta.requires_grad,
        )
        device = self._devices.place(device_text(meta.device))
        return compat.FakeTensor(self._mode, shell, device)
