"""Insert, rewire and erase the nodes of one graph."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pt2schema as s
from pt2kit.errors import Error
from pt2kit.ir.additions import added_fields
from pt2kit.ir.arguments import (
    Ref,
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
from pt2kit.ir.calls import Operator
from pt2kit.ir.editing import calls
from pt2kit.ir.editing.context import Context, check_types
from pt2kit.ir.editing.index import result_names
from pt2kit.ir.editing.reading import GraphReader, Value, title
from pt2kit.ir.editing.replacing import check_same_type, may_stand_for, takes_number
from pt2kit.ir.formatting import format_argument
from pt2kit.ir.operators import is_higher_order
from pt2kit.ir.subgraph_calls import (
    operand_names,
    region_kind,
    shared_operands,
    takes_lists,
)
from pt2kit.ir.unknown import struct_type
from pt2kit.ir.walking import (
    subgraphs,
    value_metadata,
)
from pt2kit.messages import quoted

_NUMBER_TYPES = {"sym_int": int, "sym_bool": bool, "sym_float": float}


class GraphEditor(GraphReader):
    """Edits one graph in place. An edit that is refused changes nothing."""

    def __init__(
        self,
        graph: s.Graph,
        context: Context,
        caller: "tuple[GraphEditor, s.Node] | None" = None,
    ) -> None:
        super().__init__(graph, context)
        self._caller = caller
        self._inner: dict[int, list[GraphEditor]] = {}

    def insert(
        self,
        target: str | Operator,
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
        target = calls.full_target(str(target), context.is_edge)
        schema = calls.declared_schema(target, context.release)
        plain = self._plain(args), self._plain(dict(kwargs or {}))
        with calls.suggesting_overloads(target):
            inputs = calls.call_inputs(target, schema, *plain)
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
            raise Error(f"{title(node)} has no argument number {key}")
        name = str(key) if place is None else inputs[place].name
        new = calls.named_argument(name, self._plain(value), schema)
        if place is None:
            inputs = [*inputs, new]
            inputs = calls.arranged(inputs, schema) if schema else inputs
        elif schema is None and not may_stand_for(node, inputs[place].arg, new.arg):
            raise Error(
                f"no schema says that {title(node)} takes {format_argument(new.arg)} "
                f"for {quoted(format_argument(inputs[place].arg))}"
            )
        else:
            inputs[place].arg = new.arg
        changed = replace(node, inputs=inputs)
        self._check_call(changed, node)
        for inner in subgraphs(changed):
            for inside, outside in operand_names(changed, inner.graph).items():
                taken = value_metadata(inner.graph, inside)
                check_same_type(inside, taken, outside, self.metadata(outside))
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
        only: Collection[s.Node] | s.Node | None = None,
    ) -> None:
        """Make all users and outputs read `new`, or else `only` these nodes.

        Both values have one type. The nodes that compute `new` from `old` go on reading
        `old`. A symbolic number may also be replaced by a Python number.
        """
        ref = self.value(old)
        only = [only] if isinstance(only, s.Node) else only
        users = self.users(ref) if only is None else self._readers(only, ref.name)
        returns = only is None and self.is_output(ref)
        if isinstance(new, int | float):
            self._replace_by_number(ref, new, users, returns)
            return
        if (name := self._name(new)) == ref.name:
            return
        check_same_type(ref.name, self.metadata(ref), name, self.metadata(name))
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
            self._require_unused(name, f"erase {title(node)}")
        self._index.remove_node(node)
        self._inner.pop(id(node), None)

    # Subgraphs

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

    def capture(self, value: Value) -> Ref:
        """In a subgraph, a value of an enclosing graph. It becomes an operand if need be.

        The top graph has its values already, so one pass can serve all graphs.
        """
        if self._caller is None:
            return self.value(value)
        outer, node = self._caller
        if region_kind(outer._own(node)) is None:
            raise Error(f"pt2kit does not know how {title(node)} passes its operands")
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

    def origin(self, value: Value) -> Ref | None:
        """The value of the top graph that this one is, such as a weight.

        It is None for one that a subgraph computes, or that changes from call to call.
        """
        ref = self.value(value)
        if self._caller is None:
            return ref
        outer, node = self._caller
        outside = operand_names(outer._own(node), self.graph).get(ref.name)
        return outer.origin(outside) if outside else None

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

    # What the top graph overrides, since it has a signature

    def _check_output(self, old: str, new: str | None) -> None:
        """`new` is None for a number."""
        if new is None:
            raise Error(f"a subgraph returns {quoted(old)}, which must stay a value")

    def _replaced(self, old: str, new: str | None, returns: bool) -> None:
        pass

    # Changes

    def _replace_by_number(
        self, ref: Ref, number: int | float, users: list[s.Node], returns: bool
    ) -> None:
        if _NUMBER_TYPES.get(ref.kind) is not type(number):
            raise Error(f"{quoted(ref.name)} is a {ref.kind}, and cannot be {number!r}")
        check_types(argument(number))
        for node in users:
            if not takes_number(node, ref.name):
                raise Error(f"{title(node)} takes {quoted(ref.name)} only as a value")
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
