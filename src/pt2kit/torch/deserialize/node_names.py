"""Distinct names for the nodes of one fx graph."""

from collections import Counter

import pt2schema as s
from pt2kit.errors import FormatError
from pt2kit.ir.walking import VALUE_TABLES
from pt2kit.messages import quoted
from pt2kit.torch.deserialize.names import check_name


class NodeNames:
    """A name that we make up never is one that the file uses further on."""

    def __init__(self, graph: s.Graph) -> None:
        self._taken: set[str] = set()
        self._counts: Counter[str] = Counter()
        self._values = {name for t in VALUE_TABLES for name in getattr(graph, t)}
        self._reserved = self._values | {node.name or "" for node in graph.nodes}

    def take(self, name: str) -> None:
        if check_name("a value", name) in self._taken:
            raise FormatError(f"the value {quoted(name)} is defined twice")
        self._taken.add(name)

    def free(self, base: str) -> str:
        """`base`, with a number if it is in use."""
        return base if self._is_free(base) else self.numbered(base)

    def numbered(self, base: str) -> str:
        while True:
            self._counts[base] += 1
            if self._is_free(name := f"{base}_{self._counts[base]}"):
                return name

    def of_call(self, own: str | None, target: object) -> str:
        """For a call that is not itself a value. Before torch 2.11 it has no `own`."""
        if own and own not in self._taken and own not in self._values:
            return own
        spelled = getattr(target, "__name__", "call").lower()
        return self.free(own or "".join(c if c.isalnum() else "_" for c in spelled))

    def _is_free(self, name: str) -> bool:
        return name not in self._taken and name not in self._reserved
