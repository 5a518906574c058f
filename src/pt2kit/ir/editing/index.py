"""One graph's producers and users, kept up to date as it changes."""

from collections import Counter

import pt2schema as s
from pt2kit.ir.arguments import value_names
from pt2kit.ir.editing.order import Order
from pt2kit.ir.walking import VALUE_TABLES, defined_names, list_name, read_names


class GraphIndex:
    """The changes themselves, unchecked. `GraphEditor` decides which are sound."""

    def __init__(self, graph: s.Graph) -> None:
        self.graph = graph
        self.nodes, self.inputs = Order(graph.nodes), Order(graph.inputs)
        self.input_of = {name: x for x in graph.inputs for name in value_names(x)}
        self.producers: dict[str, s.Node | None] = dict.fromkeys(self.input_of)
        self.returned = Counter(value_names(graph.outputs))
        self._users: dict[str, dict[int, s.Node]] = {}
        for node in graph.nodes:
            self._enter(node)

    def users(self, name: str) -> list[s.Node]:
        return sorted(self._users.get(name, {}).values(), key=self.nodes.rank)

    def first_user(self, name: str) -> s.Node | None:
        """Any one, in constant time."""
        return next(iter(self._users.get(name, {}).values()), None)

    def is_defined_before(self, name: str, node: s.Node | None) -> bool:
        """None stands for the end of the graph."""
        producer = self.producers[name]
        if producer is None or node is None:
            return True
        return self.nodes.rank(producer) < self.nodes.rank(node)

    def add_node(self, index: int, node: s.Node) -> None:
        self.nodes.insert(index, node)
        self._enter(node)

    def remove_node(self, node: s.Node) -> None:
        self.nodes.remove(node)
        self.forget_reads(node)
        for name in result_names(node):
            self._forget(name)

    def add_input(self, index: int, argument: s.Argument) -> None:
        self.inputs.insert(index, argument)
        for name in value_names(argument):
            self.input_of[name], self.producers[name] = argument, None

    def remove_input(self, argument: s.Argument) -> None:
        self.inputs.remove(argument)
        for name in value_names(argument):
            del self.input_of[name]
            self._forget(name)

    def note_reads(self, node: s.Node) -> None:
        for name in read_names(node):
            self._users.setdefault(name, {})[id(node)] = node

    def forget_reads(self, node: s.Node) -> None:
        for name in read_names(node):
            self._users.get(name, {}).pop(id(node), None)

    def _enter(self, node: s.Node) -> None:
        self.note_reads(node)
        for name in result_names(node):
            self.producers[name] = node

    def _forget(self, name: str) -> None:
        del self.producers[name]
        self._users.pop(name, None)
        for table in VALUE_TABLES:
            getattr(self.graph, table).pop(name, None)


def result_names(node: s.Node) -> list[str]:
    """Every name by which a later node may read what this one gives."""
    whole = list_name(node)
    return [*defined_names(node), whole] if whole else defined_names(node)
