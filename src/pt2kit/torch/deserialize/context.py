"""What the graphs of one program share while they are built."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from torch.export import ExportedProgram

from pt2kit.archive import Archive
from pt2kit.torch.deserialize.arguments import Parameters
from pt2kit.torch.deserialize.devices import Devices
from pt2kit.torch.deserialize.metadata import MetadataBuilder
from pt2kit.torch.deserialize.symbols import Symbols
from pt2kit.torch.deserialize.values import ValueBuilder
from pt2kit.torch.targets import schema_of


@dataclass
class Context:
    operators: Mapping[str, Any]
    constants: Mapping[str, Any]
    devices: Devices
    symbols: Symbols
    original: Callable[[Archive], ExportedProgram]  # builds a delegate's program
    metadata: MetadataBuilder = field(default_factory=MetadataBuilder)

    def __post_init__(self) -> None:
        self.values = ValueBuilder(self.symbols, self.devices)
        self.parameters = {
            name: Parameters(schema)
            for name, target in self.operators.items()
            if (schema := schema_of(target)) is not None
        }
