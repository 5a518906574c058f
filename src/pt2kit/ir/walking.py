"""Go through graphs and nodes, and find where a value comes from and goes."""

import json
from collections.abc import Iterator

import pt2schema as s
from pt2kit.errors import Error
from pt2kit.ir.additions import ADDITIONS, added_fields
from pt2kit.ir.arguments import value_names

Metadata = s.TensorMeta | s.SymInt | s.SymBool | s.SymFloat | s.CustomObjArgument
VALUE_TABLES = tuple(
    f"{kind}_values"
    for kind in ("tensor", "sym_int", "sym_bool", "sym_float", "custom_obj")
)
TOP_GRAPH = "$.graph_module.graph"


def empty_graph() -> s.Graph:
    return s.Graph(
        inputs=[],
        outputs=[],
        nodes=[],
        tensor_values={},
        sym_int_values={},
        sym_bool_values={},
    )


def key_step(key: str) -> str:
    """The step of a JSON path to a dict's entry, as a `DecodeError` spells it."""
    return f"[{json.dumps(key, ensure_ascii=not key.isprintable())}]"


def read_names(node: s.Node) -> list[str]:
    """The values that a node reads, in order, with repeats."""
    if ADDITIONS:  # any field may name one
        return value_names([node.inputs, added_fields(node)])
    return [name for item in node.inputs for name in value_names(item.arg)]


def defined_names(node: s.Node) -> list[str]:
    return [name for output in node.outputs for name in value_names(output)]


def node_name(node: s.Node) -> str | None:
    """The node's own name. Older files have none: its first output's then stands in."""
    return node.name or next(iter(defined_names(node)), None)


def list_name(node: s.Node) -> str | None:
    """The name by which all of a node's results are read as one list, if they can be.

    Only ExecuTorch's `memory.alloc` of a list has one. An `out=` argument names it as if
    it were a tensor, though it is no output and has no metadata.
    """
    if node.target == "memory.alloc" and node.name not in defined_names(node):
        return node.name
    return None


def subgraphs(node: s.Node) -> list[s.GraphArgument]:
    """The graphs that a node takes, such as the branches of `cond`.

    One that the schema holds without a name is given one here.
    """
    found: list[s.GraphArgument] = []
    for each in s.walk(node, (s.GraphArgument, s.Graph), skip=s.Graph):
        if isinstance(each, s.GraphArgument):
            found.append(each)
        elif not found or found[-1].graph is not each:
            found.append(s.GraphArgument(name=f"graph_{len(found)}", graph=each))
    return found


def graphs_in(top: s.ExportedProgram | s.Graph) -> list[s.Graph]:
    """The top graph, then the subgraphs, depth first."""
    return list(s.walk(top, s.Graph))


def walk_graphs(top: s.ExportedProgram | s.Graph) -> Iterator[tuple[str, s.Graph]]:
    """Each graph with its JSON path: the top one, then the subgraphs, depth first.

    A subgraph sees only its own inputs, so one name may stand in several graphs.
    """
    first, *others = graphs_in(top)
    if others:  # paths are slow, and most programs have one graph
        return s.walk_paths(top, s.Graph)
    return iter([("$" if first is top else TOP_GRAPH, first)])


def walk_nodes(top: s.ExportedProgram | s.Graph) -> Iterator[s.Node]:
    """Every node in order, each followed by those of its subgraphs."""
    return s.walk(top, s.Node)


def all_value_names(program: s.ExportedProgram) -> set[str]:
    """Those of every graph."""
    tables = (getattr(g, table) for g in graphs_in(program) for table in VALUE_TABLES)
    return {name for table in tables for name in table}


def value_metadata(graph: s.Graph, name: str) -> Metadata | None:
    """What the graph records of a value, from whichever of its tables has it."""
    return (
        graph.tensor_values.get(name)
        or graph.sym_int_values.get(name)
        or graph.sym_bool_values.get(name)
        or graph.sym_float_values.get(name)
        or graph.custom_obj_values.get(name)
    )


class Values:
    """An index of one graph's values. Build it again after changing the graph."""

    def __init__(self, graph: s.Graph) -> None:
        self.graph = graph
        self.inputs = [name for arg in graph.inputs for name in value_names(arg)]
        self.outputs = [name for arg in graph.outputs for name in value_names(arg)]
        self._producers: dict[str, s.Node | None] = dict.fromkeys(self.inputs)
        self._users: dict[str, list[s.Node]] = {}
        for node in graph.nodes:
            for name in dict.fromkeys(read_names(node)):
                self._users.setdefault(name, []).append(node)
            for name in defined_names(node):
                self._producers.setdefault(name, node)
            if whole := list_name(node):
                self._producers.setdefault(whole, node)

    def __iter__(self) -> Iterator[str]:
        """The names, in the order of their definition."""
        return iter(self._producers)

    def __contains__(self, name: object) -> bool:
        return name in self._producers

    def producer(self, name: str) -> s.Node | None:
        """The node that defines a value, or None for an input of the graph."""
        return self._producers[self._known(name)]

    def users(self, name: str) -> list[s.Node]:
        """The nodes that read a value, each once, in order. See also `outputs`."""
        return list(self._users.get(self._known(name), ()))

    def metadata(self, name: str) -> Metadata | None:
        return value_metadata(self.graph, self._known(name))

    def _known(self, name: str) -> str:
        if name not in self._producers:
            raise Error(f"the graph has no value {name!r}")
        return name
