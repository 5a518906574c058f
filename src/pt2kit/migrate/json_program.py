"""A program as plain JSON, on its way from one schema to the next."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, wraps
from typing import Any

from pt2kit.migrate.report import Report, node_place

Json = dict[str, Any]
# Only for speed: any other variant or field is searched for subgraphs.
_FLAT_VARIANTS = frozenset(
    ["as_tensor", "as_int", "as_ints", "as_none", "as_float", "as_bool", "as_string"]
)
_DICT = "as_string_to_argument"
_NODE_FIELDS = frozenset(["target", "inputs", "outputs", "metadata", "name"])


class JsonProgram:
    """The tree, and lists of its parts. Steps change the parts in place.

    Each list is gathered once for all steps. A step that adds or replaces parts names
    their lists to `changed`.
    """

    def __init__(self, tree: Json) -> None:
        self.tree = tree
        self._has_dicts = False  # among the arguments; found out along with `graphs`

    def changed(self, *lists: str) -> None:
        for name in lists:
            vars(self).pop(name, None)

    @property
    def module(self) -> Json:
        module: Json = self.tree["graph_module"]
        return module

    @property
    def graph(self) -> Json:
        graph: Json = self.module["graph"]
        return graph

    @property
    def input_specs(self) -> list[Json]:
        specs: list[Json] = self.module["signature"]["input_specs"]
        return specs

    @cached_property
    def graphs(self) -> list[Json]:
        """The top graph and every subgraph, each before those inside it."""
        graphs = [self.graph]
        for graph in graphs:
            nodes = graph["nodes"]
            holders = [
                named["arg"]
                for node in nodes
                for named in node["inputs"]
                if not named["arg"].get("as_tensor")
                and not _FLAT_VARIANTS.issuperset(named["arg"])
            ]
            self._has_dicts |= any(_DICT in argument for argument in holders)
            holders += [
                node[key]
                for node in nodes
                if len(node) > 4 and not _NODE_FIELDS.issuperset(node)
                for key in node
                if key not in _NODE_FIELDS
            ]
            graphs += _graphs_inside(holders)
        return graphs

    @cached_property
    def nodes(self) -> list[Json]:
        return [node for graph in self.graphs for node in graph["nodes"]]

    @cached_property
    def arguments(self) -> list[Json]:
        """Every `Argument`, in graphs and in signatures."""
        found = [named["arg"] for node in self.nodes for named in node["inputs"]]
        found += [output for node in self.nodes for output in node["outputs"]]
        calls = [entry.get("signature") for entry in self.module["module_call_graph"]]
        for holder in filter(None, self.graphs + calls):
            found += holder["inputs"] + holder["outputs"]
        signature = self.module["signature"]
        for side in "input", "output":
            users = (s.get(f"user_{side}") for s in signature.get(f"{side}_specs", ()))
            found += [user["arg"] for user in users if user]
        for argument in found if self._has_dicts else ():
            found += argument.get(_DICT, {}).values()
        return found

    @cached_property
    def tensors(self) -> list[Json]:
        """Every `TensorMeta`."""
        return [meta for g in self.graphs for meta in g["tensor_values"].values()]

    @cached_property
    def symbolic_values(self) -> list[Json]:
        """Every `SymInt`, `SymBool` and `SymFloat`."""
        found = []
        for meta in self.tensors:
            found += meta["sizes"]
            found += meta["strides"]
            if type(meta["storage_offset"]) is dict:
                found.append(meta["storage_offset"])
        for graph in self.graphs:
            for table in "sym_int_values", "sym_bool_values", "sym_float_values":
                found += graph.get(table, {}).values()
        return found

    @cached_property
    def expressions(self) -> list[Json]:
        """Every `SymExpr`."""
        return [e for value in self.symbolic_values if (e := value.get("as_expr"))]

    def variants(self, name: str) -> list[Any]:
        """What each `Argument` of that variant holds."""
        return [argument[name] for argument in self.arguments if name in argument]

    def optional_tensors(self) -> Iterator[Json]:
        for items in self.variants("as_optional_tensors"):
            yield from items

    def respell_expressions(self, respell: Callable[[str], str]) -> None:
        once_each = cache(respell)
        for expression in self.expressions:
            expression["expr_str"] = once_each(expression["expr_str"])

    def retarget(self, old: str, new: str) -> None:
        for node in self.nodes:
            if node["target"] == old:
                node["target"] = new


def on_json(step: Callable[..., None], *report: Report) -> Callable[[Json], Json]:
    """A step on a whole program, as `pt2schema` calls it for `version=`."""

    @wraps(step)
    def function(tree: Json) -> Json:
        step(JsonProgram(tree), *report)
        return tree

    return function


def _graphs_inside(values: Iterable[Any]) -> Iterator[Json]:
    """The outermost graphs, told by their fields, whatever holds them."""
    for value in values:
        if type(value) is list:
            yield from _graphs_inside(value)
        elif type(value) is dict:
            if "tensor_values" in value and type(value.get("nodes")) is list:
                yield value
            else:
                yield from _graphs_inside(value.values())


def value_name(argument: Json) -> str | None:
    """The name of the value that an argument stands for, or of the first of them."""
    held = next(iter(argument.values()), None)
    if isinstance(held, list) and held:
        held = held[0]
    return held.get("name") or held.get("as_name") if isinstance(held, dict) else None


def place_of(node: Json) -> str:
    name = node.get("name") or next(map(value_name, node["outputs"]), None)
    return node_place(name, node["target"])


def value_names(program: JsonProgram) -> set[str]:
    tables = "tensor_values", "sym_int_values", "sym_bool_values", "custom_obj_values"
    return {name for g in program.graphs for t in tables for name in g.get(t, ())}
