"""The schema's `Argument` as what fx passes to an operator."""

import keyword
from collections.abc import Callable, Mapping
from typing import Any

import torch

import pt2schema as s
from pt2kit.errors import Error, FormatError
from pt2kit.ir.arguments import python_value, value_names
from pt2kit.ir.devices import device_text
from pt2kit.messages import listed, quoted
from pt2kit.torch.deserialize.devices import Devices
from pt2kit.torch.enums import DTYPES, LAYOUTS, MEMORY_FORMATS

Call = tuple[tuple[Any, ...], dict[str, Any]]

LITERALS: dict[str, Callable[[Any], Any]] = {
    "as_none": lambda _: None,
    **dict.fromkeys(("as_int", "as_float", "as_bool", "as_string"), lambda v: v),
    **dict.fromkeys(("as_ints", "as_floats", "as_bools", "as_strings"), list),
    "as_int_lists": lambda rows: [tuple(row) for row in rows],
    **dict.fromkeys(("as_float_lists", "as_complex"), python_value),
    "as_scalar_type": DTYPES.live,
    "as_layout": LAYOUTS.live,
    "as_memory_format": MEMORY_FORMATS.live,
}


class ArgumentBuilder:
    """Builds the arguments of one graph. `nodes` holds the values defined so far."""

    def __init__(
        self,
        operators: Mapping[str, Any],
        constants: Mapping[str, Any],
        devices: Devices,
        subgraph: Callable[[s.GraphArgument], torch.fx.Node],
    ) -> None:
        self.nodes: dict[str, torch.fx.Node] = {}
        self._constants = constants
        self._builders: dict[str, Callable[[Any], Any]] = {
            **LITERALS,
            "as_tensor": lambda tensor: self._node(tensor.name),
            "as_device": lambda device: devices.place(device_text(device)),
            "as_operator": operators.__getitem__,
            "as_graph": subgraph,
            "as_custom_obj": self._custom_object,
            "as_string_to_argument": self._mapping,
        }

    def build(self, argument: s.Argument) -> Any:
        return self._builders.get(argument.type, self._values)(argument.value)

    def _node(self, name: str) -> torch.fx.Node:
        if name not in self.nodes:
            raise FormatError(f"the value {quoted(name)} is used before it is defined")
        return self.nodes[name]

    def _values(self, item: Any) -> Any:
        """Tensors and scalars, named or literal, alone or in lists."""
        try:
            return python_value(item, self.nodes)
        except Error:
            for name in value_names(item):
                self._node(name)  # which refuses in the bridge's terms
            raise

    def _custom_object(self, custom: s.CustomObjArgument) -> Any:
        if custom.name not in self.nodes and custom.name in self._constants:
            return self._constants[custom.name]
        return self._node(custom.name)

    def _mapping(self, items: Mapping[str, s.Argument]) -> dict[str, Any]:
        return {key: self.build(item) for key, item in items.items()}


class Parameters:
    """An operator's schema, to which a node's named arguments are bound."""

    def __init__(self, schema: torch.FunctionSchema) -> None:
        self._schema = schema
        self._parameters = schema.arguments
        self._index = {p.name: i for i, p in enumerate(self._parameters)}
        self._positional = {p.name for p in self._parameters if not p.kwarg_only}
        self._required = {p.name for p in self._parameters if not p.has_default_value()}
        # No code can pass these by name.
        self._reserved = set(filter(keyword.iskeyword, self._index))

    def bind(self, inputs: list[s.NamedArgument], arguments: ArgumentBuilder) -> Call:
        given = {item.name: arguments.build(item.arg) for item in inputs}
        self._check(given, len(inputs))
        count = max(
            (self._index[item.name] + 1 for item in inputs if self._by_position(item)),
            default=0,
        )
        args = tuple(
            given.pop(p.name) if p.name in given else p.default_value
            for p in self._parameters[:count]
        )
        return args, given

    def _by_position(self, item: s.NamedArgument) -> bool:
        if item.name not in self._positional:
            return False
        if item.kind == s.ArgumentKind.POSITIONAL or item.name in self._reserved:
            return True
        # Before torch 2.7 a file does not say how an argument was passed.
        return item.kind != s.ArgumentKind.KEYWORD and item.name in self._required

    def _check(self, given: dict[str, Any], count: int) -> None:
        """torch drops an argument that it does not know, and computes something else."""
        if len(given) != count:
            raise FormatError("an argument is given twice")
        if not given.keys() <= self._index.keys():
            unknown = sorted(given.keys() - self._index.keys())
            raise FormatError(
                f"torch {torch.__version__} has no argument {listed(unknown)} in "
                f"{self._schema}"
            )
        if not given.keys() >= self._required:
            missing = sorted(self._required - given.keys())
            raise FormatError(
                f"it lacks the argument {listed(missing)} of {self._schema}"
            )
