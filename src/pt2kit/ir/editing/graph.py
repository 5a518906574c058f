"""Insert, rewire and erase the nodes of one graph."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pt2schema as s
from pt2kit.errors import Error
from pt2kit.ir.additions import ADDITIONS, added_fields, used_additions
from pt2kit.ir.arguments import (
    Ref,
    argument_refs,
    inline_object,
    rename_in_place,
    value_names,
)
from pt2kit.ir.building import (
    RESULT_KINDS,
    Result,
    argument,
    declare,
    name_stem,
    place_metadata,
)
from pt2kit.ir.editing import calls
from pt2kit.ir.editing.context import Context, check_types
from pt2kit.ir.editing.index import GraphIndex, result_names
from pt2kit.ir.formatting import format_argument, format_type
from pt2kit.ir.operator_schemas import OperatorSchema
from pt2kit.ir.operators import is_higher_order, short_target
from pt2kit.ir.subgraph_calls import (
    operand_names,
    region_kind,
    shared_operands,
    takes_lists,
)
from pt2kit.ir.symbols import same_size
from pt2kit.ir.unknown import struct_type
from pt2kit.ir.walking import (
    Metadata,
    defined_names,
    node_name,
    read_names,
    subgraphs,
    value_metadata,
)
from pt2kit.messages import listed, quoted

Value = str | Ref | s.Node
"""A value by its name, by a `Ref`, or by the node whose only result it is."""

_NUMBER_TYPES = {"sym_int": int, "sym_bool": bool, "sym_float": float}


class GraphEditor:
    """Edits one graph in place. An edit that is refused changes nothing."""

    def __init__(
        self,
        graph: s.Graph,
        context: Context,
        caller: "tuple[GraphEditor, s.Node] | None" = None,
    ) -> None:
        self.graph = graph
        self._context = context
        self._caller = caller
        self._index = GraphIndex(graph)
        self._inner: dict[int, list[GraphEditor]] = {}

    # Reading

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

    def subgraphs(self, node: s.Node) -> "list[GraphEditor]":
        """An editor for each graph that a node takes, such as the branches of `cond`."""
        if id(self._own(node)) not in self._inner and (found := subgraphs(node)):
            self._inner[id(node)] = [
                GraphEditor(each.graph, self._context, (self, node)) for each in found
            ]
        return list(self._inner.get(id(node), ()))

    def graphs(self) -> "Iterator[GraphEditor]":
        """This editor, then those of all subgraphs, depth first."""
        yield self
        for node in self.nodes:
            for inner in self.subgraphs(node) if node in self._index.nodes else ():
                yield from inner.graphs()

    # Editing

    def insert(
        self,
        target: str,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        *,
        result: (
            Result | Value | Sequence[Result | Value | Sequence[Result | Value]] | None
        ) = None,
        before: s.Node | None = None,
        after: s.Node | None = None,
        name: str | None = None,
    ) -> s.Node:
        """Add a call beside a node, or else at the end, and give the new node.

        An argument is a Python value, a `Ref`, or a node with one result. `result` is the
        result's metadata or a value of the same type, or a list of them for several.
        """
        if before is not None and after is not None:
            raise Error("give before or after, not both")
        if not isinstance(args, list | tuple):
            raise Error("args is a list of the arguments, even if there is only one")
        context, nodes, beside = self._context, self.graph.nodes, before or after
        place = len(nodes)
        if beside is not None:
            place = self._index.nodes.index(self._own(beside)) + (before is None)
        target = calls.full_target(target, context.is_edge)
        schema = calls.declared_schema(target, context.release)
        inputs = calls.call_inputs(
            target, schema, self._plain(args), self._plain(dict(kwargs or {}))
        )
        several = isinstance(result, list | tuple)
        groups = self._result_groups(result, schema)
        described = [x for group in groups for x in calls.spread(group)]
        like = beside or (nodes[-1] if nodes else None)
        node = s.Node(
            target=target, inputs=inputs, outputs=[], metadata=place_metadata(like)
        )
        if is_higher_order(node):
            node.is_hop_single_tensor_return = False if subgraphs(node) else None
        node.outputs = calls.call_outputs(groups, ["result"] * len(described))
        self._check_call(node, nodes[place] if place < len(nodes) else None)
        name = context.fresh_name(name or name_stem(target))
        names = [name]
        if several or is_higher_order(node) or result is None:
            names = [context.fresh_name(f"{name}_{n}") for n in range(len(described))]
        node.name = name if context.names_nodes else None
        node.outputs = calls.call_outputs(groups, names)
        for each in zip(names, described, strict=True):
            declare(self.graph, *each)
        for inner in subgraphs(node):
            inner.name = context.fresh_name(inner.name)
        self._index.add_node(place, node)
        return node

    def set_argument(self, node: s.Node, key: str | int, value: Any) -> None:
        """Give a node another argument, by its name or its place in `node.inputs`."""
        inputs = [replace(item) for item in self._own(node).inputs]
        schema = calls.declared_schema(node.target, self._context.release)
        if isinstance(key, str):
            place = next((n for n, x in enumerate(inputs) if x.name == key), None)
        elif not 0 <= (place := key) < len(inputs):
            raise Error(f"{_title(node)} has no argument number {key}")
        name = str(key) if place is None else inputs[place].name
        new = calls.named_argument(name, self._plain(value), schema)
        if place is None:
            inputs = [*inputs, new]
            inputs = calls.arranged(inputs, schema) if schema else inputs
        elif schema is None and not _may_stand_for(node, inputs[place].arg, new.arg):
            raise Error(
                f"no schema says that {_title(node)} takes {format_argument(new.arg)} "
                f"for {quoted(format_argument(inputs[place].arg))}"
            )
        else:
            inputs[place].arg = new.arg
        changed = replace(node, inputs=inputs)
        self._check_call(changed, node)
        for inner in subgraphs(changed):
            for inside, outside in operand_names(changed, inner.graph).items():
                taken = value_metadata(inner.graph, inside)
                _check_same_type(inside, taken, outside, self.metadata(outside))
        self._set_inputs(node, inputs)

    def set_metadata(self, value: Value, metadata: Result | Value) -> None:
        """Describe a node's result anew, after an edit has changed its dtype or shape."""
        ref, new = self.value(value), self._described(metadata)
        if self.producer(ref) is None:
            raise Error(
                f"{quoted(ref.name)} is an input, whose type its caller decides"
            )
        if (kind := RESULT_KINDS[struct_type(new)]) != ref.kind:
            raise Error(f"{quoted(ref.name)} is a {ref.kind}, and cannot be a {kind}")
        declare(self.graph, ref.name, new)

    def replace_uses(
        self,
        old: Value,
        new: Value | int | float,
        *,
        only: Collection[s.Node] | None = None,
    ) -> None:
        """Make all users and outputs read `new`, or else `only` these nodes.

        Both values have one type. The nodes that compute `new` from `old` go on reading
        `old`. A symbolic number may also be replaced by a Python number.
        """
        ref = self.value(old)
        users = self.users(ref) if only is None else self._readers(only, ref.name)
        returns = only is None and self.is_output(ref)
        if isinstance(new, int | float):
            self._replace_by_number(ref, new, users, returns)
            return
        if (name := self._name(new)) == ref.name:
            return
        _check_same_type(ref.name, self.metadata(ref), name, self.metadata(name))
        users = self._later_users(users, name)
        if returns:
            self._check_output(ref.name, name)
        names = {ref.name: name}
        for node in users:
            self._index.forget_reads(node)
            rename_in_place([node.inputs, added_fields(node)], names)
            self._index.note_reads(node)
        if returns:
            rename_in_place(self.graph.outputs, names)
            self._index.returned[name] += self._index.returned.pop(ref.name)
        if only is None:
            rename_in_place(self._added_parts(), names)
            self._replaced(ref.name, name, returns)

    def erase(self, node: s.Node) -> None:
        """Remove a node whose results nothing uses, whatever effect it has."""
        for name in result_names(self._own(node)):
            self._require_unused(name, f"erase {_title(node)}")
        self._index.remove_node(node)
        self._inner.pop(id(node), None)

    def capture(self, value: Value) -> Ref:
        """In a subgraph, a value of an enclosing graph. It becomes an operand if need be."""
        if self._caller is None:
            raise Error("only a subgraph can capture a value")
        outer, node = self._caller
        if region_kind(outer._own(node)) is None:
            raise Error(f"pt2kit does not know how {_title(node)} passes its operands")
        is_near = outer._caller is None or outer._holds(value)
        ref = outer.value(value) if is_near else outer.capture(value)
        for inside, outside in operand_names(node, self.graph).items():
            if outside == ref.name:
                return self.value(inside)
        metadata = outer.metadata(ref)
        if not isinstance(metadata, s.TensorMeta | s.SymInt):
            raise Error(f"torch cannot pass a {ref.kind} to a subgraph")
        outer._check_reads(argument(ref), node)
        name = self._context.fresh_name(ref.name)
        for inner in outer.subgraphs(node):
            new = declare(inner.graph, name, metadata)
            inner._index.add_input(len(inner.graph.inputs), new)
        outer._set_operands(node, [*shared_operands(node), ref])
        return Ref(name, ref.kind)

    def drop_unused_operands(self, node: s.Node) -> None:
        """Stop passing a node's subgraphs the values that none of them uses."""
        editors, operands = self.subgraphs(node), shared_operands(node)
        kept = []
        for distance, operand in zip(range(-len(operands), 0), operands, strict=True):
            inputs = [(each, each.graph.inputs[distance]) for each in editors]
            if any(each.is_used(x) for each, arg in inputs for x in value_names(arg)):
                kept.append(operand)
            else:
                for each, arg in inputs:
                    each._index.remove_input(arg)
        if len(kept) < len(operands):
            self._set_operands(node, kept)

    # What the top graph adds, since it has a signature

    def _check_output(self, old: str, new: str | None) -> None:
        """`new` is None for a number."""
        if new is None:
            raise Error(f"a subgraph returns {quoted(old)}, which must stay a value")

    def _replaced(self, old: str, new: str | None, returns: bool) -> None:
        pass

    def _added_parts(self) -> list[Any]:
        """What the schema has gained outside nodes and arguments may name values too."""
        owner = self.graph if self._caller else self._context.program
        owners = {id(each): each for each in (owner, self.graph)} if ADDITIONS else {}
        return [
            held
            for each in owners.values()
            for _, _, held in used_additions(each, (s.Graph, s.Node, s.Argument))
        ]

    def _use_of(self, name: str) -> str | None:
        if user := self._index.first_user(name):
            return f"{_title(user)} reads {quoted(name)}"
        if self._index.returned[name]:
            return f"{quoted(name)} is an output"
        if ADDITIONS and name in value_names(self._added_parts()):
            return f"a field of the program names {quoted(name)}"
        return None

    # Checks

    def _require_unused(self, name: str, action: str) -> None:
        if use := self._use_of(name):
            raise Error(f"cannot {action}: {use}")

    def _own(self, node: s.Node) -> s.Node:
        if not isinstance(node, s.Node):
            raise Error(f"expected a node, not {node!r}; producer(value) gives one")
        if node not in self._index.nodes:
            raise Error(f"{_title(node)} was erased, or is a node of another graph")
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
                    f"{_title(value)} has {len(names)} results; pick one of results(node)"
                )
            return names[0]
        name = value.name if isinstance(value, Ref) else value
        if not isinstance(name, str):
            raise Error(f"expected a value's name, a Ref or a node, not {value!r}")
        if name not in self._index.producers:
            hint = "; capture(value) brings one in from outside" if self._caller else ""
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
        is_numpy_number = getattr(value, "shape", None) == () and hasattr(value, "item")
        return value.item() if is_numpy_number else value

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
        if fault := self._context.call_fault(node):
            raise Error(fault)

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

    # Changes

    def _replace_by_number(
        self, ref: Ref, number: int | float, users: list[s.Node], returns: bool
    ) -> None:
        if _NUMBER_TYPES.get(ref.kind) is not type(number):
            raise Error(f"{quoted(ref.name)} is a {ref.kind}, and cannot be {number!r}")
        check_types(argument(number))
        for node in users:
            if not takes_number(node, ref.name):
                raise Error(f"{_title(node)} takes {quoted(ref.name)} only as a value")
        if returns:
            self._check_output(ref.name, None)

        def changed(arg: s.Argument) -> s.Argument:
            is_read = ref.name in value_names(arg)
            return calls.with_literal(arg, ref.name, number) if is_read else arg

        for node in users:
            self._set_inputs(
                node, [replace(x, arg=changed(x.arg)) for x in node.inputs]
            )
        if returns:
            self.graph.outputs[:] = map(changed, self.graph.outputs)
            del self._index.returned[ref.name]
            self._replaced(ref.name, None, returns)

    def _set_inputs(self, node: s.Node, inputs: list[s.NamedArgument]) -> None:
        self._index.forget_reads(node)
        node.inputs = inputs
        self._index.note_reads(node)

    def _set_operands(self, node: s.Node, operands: list[Any]) -> None:
        if takes_lists(region_kind(node) or ""):
            # torch writes a list of operands as tensors, whatever each one is.
            items = [
                Ref(x.name, "tensor") if isinstance(x, Ref) else x for x in operands
            ]
            listed_ = argument(items) if items else s.Argument(as_tensors=[])
            inputs = [*node.inputs[:-1], replace(node.inputs[-1], arg=listed_)]
        else:
            fixed = node.inputs[: len(node.inputs) - len(shared_operands(node))]
            rest = (replace(fixed[-1], arg=argument(self._plain(x))) for x in operands)
            inputs = [*fixed, *rest]
        self._set_inputs(node, inputs)


def takes_number(node: s.Node, name: str) -> bool:
    """A subgraph or a delegate takes values. Only the test of `cond` may be a number."""
    if not is_higher_order(node):
        return name not in value_names(added_fields(node))
    return region_kind(node) == "cond" and name not in value_names(node.inputs[1:])


def _may_stand_for(node: s.Node, old: s.Argument, new: s.Argument) -> bool:
    """A higher-order operator keeps the form of its call. A custom one is the caller's."""
    if calls.is_compiled(node.target) and not value_names(old):
        return False
    is_alike = old.type == new.type and old.type != "as_graph"
    return is_alike or not (is_higher_order(node) or calls.is_compiled(node.target))


def _title(node: s.Node) -> str:
    name = node_name(node)
    return (
        f"node {quoted(name)}"
        if name
        else f"a call of {quoted(short_target(node.target))}"
    )


def _check_same_type(old: str, ours: Any, new: str, theirs: Any) -> None:
    if not _same_type(ours, theirs):
        raise Error(
            f"{quoted(new)} is {format_type(theirs)}, and cannot stand for "
            f"{quoted(old)}, which is {format_type(ours)}"
        )


def _same_type(ours: Any, theirs: Any) -> bool:
    if struct_type(ours) is not struct_type(theirs):
        return False
    if isinstance(ours, s.CustomObjArgument):
        return bool(ours.class_fqn == theirs.class_fqn)
    if not isinstance(ours, s.TensorMeta):
        return same_size(ours, theirs)
    return (
        (ours.dtype, ours.device.type) == (theirs.dtype, theirs.device.type)
        and len(ours.sizes) == len(theirs.sizes)
        and all(map(same_size, ours.sizes, theirs.sizes))
    )
