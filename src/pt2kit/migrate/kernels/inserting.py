"""Put calls around a node, while its result keeps its name."""

import dataclasses
from typing import Any

import pt2schema as s
from pt2kit.ir.arguments import Ref
from pt2kit.ir.building import NodeBuilder, argument
from pt2kit.ir.sizes import contiguous_strides


def tensor(name: str) -> Ref:
    return Ref(name, "tensor")


def set_argument(node: s.Node, name: str, value: Any) -> None:
    for named in node.inputs:
        if named.name == name:
            named.arg = argument(value)
            return
    node.inputs.append(s.NamedArgument(name=name, arg=argument(value)))


class Inserter:
    """Gathers the nodes that take the place of one, in order."""

    def __init__(self, node: s.Node, graph: s.Graph, builder: NodeBuilder) -> None:
        self.node, self.metas = node, graph.tensor_values
        self.result = node.outputs[0].as_tensor.name
        self.nodes: list[s.Node] = []
        self._graph, self._builder = graph, builder

    def like(self, name: str, **changes: Any) -> s.TensorMeta:
        """The description of a new, contiguous tensor."""
        meta = dataclasses.replace(self.metas[name], **changes)
        meta.strides = contiguous_strides(meta.sizes)
        meta.storage_offset = s.SymInt(as_int=0)
        meta.requires_grad &= meta.dtype != s.ScalarType.BOOL
        return meta

    def call(
        self, operator: str, meta: s.TensorMeta, operand: str, **arguments: Any
    ) -> str:
        """Add a call of an ATen operator on `operand`. Returns the new value's name."""
        return self._add(operator, meta, None, {"self": tensor(operand), **arguments})

    def end_with(self, operator: str, raw: s.TensorMeta, **arguments: Any) -> None:
        """Add the node, now giving `raw`, and the call that makes its result of that."""
        name = self._builder.fresh_name(f"{self.result}_raw")
        self.metas[name] = raw
        self.node.outputs[0] = argument(tensor(name))
        if self.node.name == self.result:
            self.node.name = name
        self.nodes.append(self.node)
        arguments = {"self": tensor(name), **arguments}
        self._add(operator, self.metas[self.result], self.result, arguments)

    def _add(
        self, operator: str, meta: s.TensorMeta, name: str | None, given: dict[str, Any]
    ) -> str:
        target = f"torch.ops.aten.{operator}"
        node = self._builder.call(
            self._graph, target, given, meta, like=self.node, name=name
        )
        self.nodes.append(node)
        return node.outputs[0].as_tensor.name
