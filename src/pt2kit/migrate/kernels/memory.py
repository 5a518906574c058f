"""Which tensors of a graph share memory, and which of them are written."""

import pt2schema as s
from pt2kit.ir.aliasing import AliasGroups, alias_of
from pt2kit.ir.arguments import value_names
from pt2kit.ir.calls import effects_of
from pt2kit.ir.operator_schemas import find_schema
from pt2kit.ir.walking import defined_names


def operand(node: s.Node, name: str) -> str | None:
    """The value that a node passes as an argument, if that is one value."""
    for named in node.inputs:
        if named.name == name and named.arg.type == "as_tensor":
            return named.arg.as_tensor.name
    return None


class Memory:
    """It errs toward sharing and writing: a call without a schema may do both."""

    def __init__(self, graph: s.Graph) -> None:
        self._groups = AliasGroups()
        for node in graph.nodes:
            if alias := alias_of(node, graph):
                self._groups.join(alias.sources + defined_names(node))
        self._last_writes = {
            self.storage(name): position
            for position, node in enumerate(graph.nodes)
            for name in written_names(node)
        }

    def storage(self, name: str) -> str:
        """The same for all values that may share memory."""
        return self._groups.leader(name)

    def is_written_after(self, name: str, position: int) -> bool:
        return self._last_writes.get(self.storage(name), -1) > position


def written_names(node: s.Node) -> list[str]:
    schema = find_schema(node.target)
    if schema and not schema.is_variadic:
        written = {each.name for each in schema.written}
        return value_names([x.arg for x in node.inputs if x.name in written])
    return list(effects_of(node).writes)
