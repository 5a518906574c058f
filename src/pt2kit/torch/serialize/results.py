"""The values that a node defines.

fx gives a node one value, and picks a tuple apart with `getitem` nodes. A file has no
such nodes: the producer lists its results under their names.
"""

import enum
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.export.graph_signature import CustomObjArgument

import pt2schema as s
from pt2kit.torch.errors import SerializeError
from pt2kit.torch.serialize.arguments import ArgumentWriter
from pt2kit.torch.serialize.values import ValueWriter
from pt2kit.torch.targets import ALLOC, schema_of, target_name

Nodes = Sequence[torch.fx.Node]


@dataclass
class ResultWriter:
    """Records each value in the graph's tables, and tells `arguments` its name."""

    graph: s.Graph
    values: ValueWriter
    arguments: ArgumentWriter

    def input(self, node: torch.fx.Node) -> s.Argument:
        value = _value_of(node)
        if isinstance(value, enum.Enum):
            raise SerializeError(
                f"the format cannot hold the enum member {value!r} as an input; pass "
                "its value instead"
            )
        if value is None or isinstance(value, bool | int | float | str):
            return self._known([node], self.arguments.write(value))
        return self._single([node], node.name, value)

    def outputs(
        self, node: torch.fx.Node, is_higher_order: bool
    ) -> tuple[list[s.Argument], bool]:
        """The outputs, and whether they are one value that is not inside a tuple."""
        value = _value_of(node)
        if not isinstance(value, tuple | list):
            return [self._single([node], node.name, value)], value is not None
        outputs = self._elements([node], node.name, value)
        if is_higher_order:
            if [output.type for output in outputs] == ["as_tensors"]:
                raise SerializeError("the format cannot nest a lone list of results")
        elif _returns_one_list(node.target, value):
            outputs = [_tensor_list(outputs)]
        if target_name(node.target) == ALLOC:  # out variants take the list by its name
            whole = s.Argument(as_tensor=s.TensorArgument(name=node.name))
            self._known([node], whole)
        return outputs, False

    def _elements(
        self, nodes: Nodes, name: str, values: Sequence[Any]
    ) -> list[s.Argument]:
        """The results inside `values`, which is the value of each of `nodes`.

        `name` is the prefix for results that no node picks, if there are no `nodes`.
        """
        pickers: list[list[torch.fx.Node]] = [[] for _ in values]
        for user in (user for node in nodes for user in node.users):
            if user.target is operator.getitem and isinstance(user.args[1], int):
                pickers[user.args[1]].append(user)
        prefix = f"{nodes[0].name}_unused" if nodes else name
        results = []
        for index, (users, value) in enumerate(zip(pickers, values, strict=True)):
            if isinstance(value, tuple | list):
                inner = self._elements(users, f"{prefix}_{index}", value)
                results.append(_tensor_list(inner))
            else:
                own = users[0].name if users else f"{prefix}_{index}"
                results.append(self._single(users, own, value))
        if all(result.type == "as_tensor" for result in results):
            self._known(nodes, _tensor_list(results))  # for a user of the whole list
        return results

    def _single(self, nodes: Nodes, name: str, value: Any) -> s.Argument:
        graph, values = self.graph, self.values
        if isinstance(value, torch.Tensor):
            graph.tensor_values[name] = values.tensor(value)
            result = s.Argument(as_tensor=s.TensorArgument(name=name))
        elif value is None:
            result = s.Argument(as_none=True)
        elif isinstance(value, bool | torch.SymBool):
            graph.sym_bool_values[name] = values.sym_bool(value)
            result = s.Argument(as_sym_bool=s.SymBoolArgument(as_name=name))
        elif isinstance(value, int | torch.SymInt):
            graph.sym_int_values[name] = values.sym_int(value)
            result = s.Argument(as_sym_int=s.SymIntArgument(as_name=name))
        elif isinstance(value, float | torch.SymFloat):
            graph.sym_float_values[name] = values.sym_float(value)
            result = s.Argument(as_sym_float=s.SymFloatArgument(as_name=name))
        elif isinstance(value, CustomObjArgument):
            described = s.CustomObjArgument(name=value.name, class_fqn=value.class_fqn)
            graph.custom_obj_values[name] = described
            used = s.CustomObjArgument(name=name, class_fqn=value.class_fqn)
            result = s.Argument(as_custom_obj=used)
        else:
            raise SerializeError(f"a value cannot be a {type(value).__qualname__}")
        return self._known(nodes, result)

    def _known(self, nodes: Nodes, result: s.Argument) -> s.Argument:
        for node in nodes:
            self.arguments.references[node] = result
        return result


def _value_of(node: torch.fx.Node) -> Any:
    if "val" not in node.meta:
        raise SerializeError('it has no meta["val"], so its type is unknown')
    return node.meta["val"]


def _returns_one_list(target: Any, value: Sequence[Any]) -> bool:
    schema = schema_of(target)
    return len(value) <= 1 if schema is None else len(schema.returns) == 1


def _tensor_list(results: list[s.Argument]) -> s.Argument:
    if any(result.type != "as_tensor" for result in results):
        raise SerializeError("a list of results can hold only tensors")
    return s.Argument(as_tensors=[result.as_tensor for result in results])
