"""Find values and nodes in a graph that is being edited, and check what is to be added."""

from collections.abc import Collection
from typing import Any

import pt2schema as s
from pt2kit.errors import Error
from pt2kit.ir.additions import ADDITIONS, used_additions
from pt2kit.ir.arguments import (
    Ref,
    argument_refs,
    inline_object,
    value_names,
)
from pt2kit.ir.building import (
    RESULT_KINDS,
    Result,
)
from pt2kit.ir.editing import calls
from pt2kit.ir.editing.context import Context, check_types
from pt2kit.ir.editing.index import GraphIndex, result_names
from pt2kit.ir.effects import passing
from pt2kit.ir.operator_schemas import OperatorSchema
from pt2kit.ir.operators import is_delegate, short_target
from pt2kit.ir.unknown import struct_type
from pt2kit.ir.walking import (
    Metadata,
    defined_names,
    node_name,
    read_names,
    value_metadata,
)
from pt2kit.messages import guessed, listed, quoted

Value = str | Ref | s.Node
"""A value by its name, by a `Ref`, or by the node whose only result it is."""


class GraphReader:
    """The half of `GraphEditor` that changes nothing."""

    def __init__(self, graph: s.Graph, context: Context) -> None:
        self.graph = graph
        self._context = context
        self._index = GraphIndex(graph)
        self._is_top = graph is context.program.graph_module.graph

    @property
    def nodes(self) -> list[s.Node]:
        """The nodes in order, as a list that later edits leave alone."""
        return list(self.graph.nodes)

    def value(self, value: Value) -> Ref:
        """The `Ref` of a value, which is how an argument names it."""
        name = self._name(value)
        metadata = value_metadata(self.graph, name)
        if isinstance(metadata, s.CustomObjArgument):
            return Ref(name, "custom_obj")
        return Ref(name, RESULT_KINDS.get(struct_type(metadata), "tensor"))

    def results(self, node: s.Node) -> list[Ref]:
        return argument_refs(self._own(node).outputs)

    def producer(self, value: Value) -> s.Node | None:
        """The node that defines a value, or None for an input of the graph."""
        return self._index.producers[self._name(value)]

    def users(self, value: Value) -> list[s.Node]:
        """The nodes that read a value, each once, in order."""
        return self._index.users(self._name(value))

    def is_output(self, value: Value) -> bool:
        return self._index.returned[self._name(value)] > 0

    def is_used(self, value: Value) -> bool:
        """Whether anything needs the value. For a node, any of its results."""
        if isinstance(value, s.Node):
            return any(map(self._use_of, result_names(self._own(value))))
        return bool(self._use_of(self._name(value)))

    def metadata(self, value: Value) -> Metadata:
        name = self._name(value)
        if (metadata := value_metadata(self.graph, name)) is None:
            raise Error(f"the graph has no metadata for {quoted(name)}")
        return metadata

    # What a caller names

    def _own(self, node: s.Node) -> s.Node:
        if not isinstance(node, s.Node):
            raise Error(f"expected a node, not {node!r}; producer(value) gives one")
        if node not in self._index.nodes:
            raise Error(f"{title(node)} was erased, or is a node of another graph")
        return node

    def _holds(self, value: Value) -> bool:
        if isinstance(value, s.Node):
            return value in self._index.nodes
        return (
            value.name if isinstance(value, Ref) else value
        ) in self._index.producers

    def _name(self, value: Value) -> str:
        if isinstance(value, s.Node):
            if len(names := defined_names(self._own(value))) != 1:
                raise Error(
                    f"{title(value)} has {len(names)} results; pick one of results(node)"
                )
            return names[0]
        name = value.name if isinstance(value, Ref) else value
        if not isinstance(name, str):
            raise Error(f"expected a value's name, a Ref or a node, not {value!r}")
        if name not in self._index.producers:
            hint = (
                "; capture(value) brings one in from outside"
                if not self._is_top
                else guessed(name, self._index.producers)
            )
            raise Error(f"the graph has no value {quoted(name)}{hint}")
        return name

    def _plain(self, value: Any) -> Any:
        """An argument as `building.argument` takes it."""
        if isinstance(value, s.Node | Ref):
            ref = self.value(value)
            return self.metadata(ref) if ref.kind == "custom_obj" else ref
        if isinstance(value, list | tuple):
            return list(map(self._plain, value))
        if isinstance(value, dict):
            return {key: self._plain(item) for key, item in value.items()}
        if isinstance(value, s.SymInt):
            if value.type != "as_int":
                raise Error(
                    "a symbolic size is metadata, and no argument; insert a call of "
                    "aten.sym_size.int and pass that"
                )
            return value.as_int
        shape = getattr(value, "shape", None)
        if isinstance(shape, tuple) and not hasattr(value, "isnative"):  # not a dtype
            if shape or not hasattr(value, "item"):
                raise Error("an array is no argument; add_weight makes a value of it")
            value = value.item()
        if type(value) is int and not -(2**63) <= value < 2**63:
            raise Error(f"{value} does not fit the 64 bits of an argument")
        return value

    def _described(self, result: Result | Value) -> Any:
        if isinstance(result, str | Ref | s.Node):
            result = self.metadata(result)  # type: ignore[assignment]
            if not isinstance(result, s.CustomObjArgument):
                return result
        self._context.check_metadata(result)
        return result

    def _result_groups(self, result: Any, schema: OperatorSchema | None) -> list[Any]:
        """For each output of the node its metadata, or a list of such."""
        types = [each.type for each in schema.results] if schema else []
        if result is None and schema and types:
            raise Error(f"{schema.name} has a result: give its metadata as result=")
        given = [] if result is None else calls.spread(result)
        groups = [
            (
                list(map(self._described, x))
                if isinstance(x, list | tuple)
                else self._described(x)
            )
            for x in given
        ]
        is_list = len(types) == 1 and types[0].endswith("]")
        return [groups] if is_list and list not in map(type, groups) else groups

    # Who uses a value

    def _added_parts(self) -> list[Any]:
        """What the schema has gained outside nodes and arguments may name values too."""
        owner = self._context.program if self._is_top else self.graph
        owners = {id(each): each for each in (owner, self.graph)} if ADDITIONS else {}
        return [
            held
            for each in owners.values()
            for _, _, held in used_additions(each, (s.Graph, s.Node, s.Argument))
        ]

    def _use_of(self, name: str) -> str | None:
        if user := self._index.first_user(name):
            return f"{title(user)} reads {quoted(name)}"
        if self._index.returned[name]:
            return f"{quoted(name)} is an output"
        if ADDITIONS and name in value_names(self._added_parts()):
            return f"a field of the program names {quoted(name)}"
        return None

    def _require_unused(self, name: str, action: str) -> None:
        if use := self._use_of(name):
            raise Error(f"cannot {action}: {use}")

    def _readers(self, nodes: Collection[s.Node], name: str) -> list[s.Node]:
        found = {id(x): x for x in map(self._own, nodes) if name in read_names(x)}
        return sorted(found.values(), key=self._index.nodes.rank)

    def _later_users(self, users: list[s.Node], name: str) -> list[s.Node]:
        """Those that can read the value. The others must be what it is computed from."""
        index = self._index
        early = [node for node in users if not index.is_defined_before(name, node)]
        sources: set[int] = set()
        pending = [name] if early else []
        while pending:
            current = pending.pop()
            node = index.producers.get(current)
            is_between = node and not index.is_defined_before(current, early[0])
            if node and is_between and id(node) not in sources:
                sources.add(id(node))
                pending += read_names(node)
        if stuck := [node_name(x) or x.target for x in early if id(x) not in sources]:
            raise Error(
                f"{quoted(name)} is defined only after its users {listed(stuck)}"
            )
        return [node for node in users if id(node) not in sources]

    # Whether a call is sound

    def _check_reads(self, arg: s.Argument, user: s.Node | None) -> None:
        for name in () if inline_object(arg) else value_names(arg):
            if not self._index.is_defined_before(self._name(name), user):
                raise Error(f"{quoted(name)} is defined only later in the graph")

    def _check_call(self, node: s.Node, position: s.Node | None) -> None:
        """`position` is the first node whose results it cannot read."""
        for item in node.inputs:
            self._check_reads(item.arg, position)
            if item.arg.type != "as_tensor":
                check_types(item.arg)
            if not self._context.marks_arguments:
                item.kind = None
        is_scalar = passing(node.target) == "position" and not is_delegate(node)
        if is_scalar and any(x.kind == "tensor" for x in argument_refs(node.outputs)):
            raise Error(
                f"{node.target} is for numbers; for tensors, call an ATen operator"
            )
        if fault := self._context.call_fault(node):
            raise Error(fault)


def title(node: s.Node) -> str:
    name = node_name(node)
    return (
        f"node {quoted(name)}"
        if name
        else f"a call of {quoted(short_target(node.target))}"
    )
