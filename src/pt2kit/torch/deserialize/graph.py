"""The schema's `Graph` as an fx graph."""

import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import fx

import pt2schema as s
from pt2kit.errors import FormatError
from pt2kit.ir.arguments import value_names
from pt2kit.ir.operators import DELEGATE_CALL
from pt2kit.ir.walking import node_name
from pt2kit.messages import quoted
from pt2kit.torch import compat
from pt2kit.torch.deserialize import operators
from pt2kit.torch.deserialize.arguments import ArgumentBuilder, Call
from pt2kit.torch.deserialize.context import Context
from pt2kit.torch.deserialize.names import check_parameter, check_path
from pt2kit.torch.deserialize.node_names import NodeNames
from pt2kit.torch.errors import refusal, refusing
from pt2kit.torch.targets import ALLOC

_LITERAL_INPUTS = ("as_none", "as_bool", "as_int", "as_float", "as_string")
_SINGLE = ("as_tensor", "as_sym_int", "as_sym_float", "as_sym_bool", "as_custom_obj")


class GraphBuilder:
    """Builds one graph into `graph`, and the modules that it reads into `root`."""

    def __init__(self, stored: s.Graph, context: Context) -> None:
        self.graph = fx.Graph()
        self.root = torch.nn.Module()
        self._stored = stored
        self._context = context
        self._arguments = ArgumentBuilder(
            context.operators, context.constants, context.devices, self._subgraph
        )
        self._subgraphs: dict[str, s.Graph] = {}
        self._names = NodeNames(stored)

    def build(self, input_names: Sequence[str] = ()) -> "GraphBuilder":
        """`input_names` are for literal inputs, which the graph leaves nameless."""
        for index, item in enumerate(self._stored.inputs):
            with refusing(FormatError, f"input {index}"):
                known = input_names[index] if index < len(input_names) else ""
                self._input(item, known or f"arg{index}")
        for index, stored in enumerate(self._stored.nodes):
            try:
                self._call(stored)
            except Exception as cause:
                name = quoted(node_name(stored) or stored.target)
                error = refusal(FormatError, f"node {index}, {name}", cause)
                raise error from error.__cause__
        with refusing(FormatError, "the outputs"):
            self._output()
        return self

    def attach(self, name: str, module: torch.nn.Module) -> fx.Node:
        """Hold a module under `name`, or a like one if that is taken, and read it."""
        check_path("the attribute", check_parameter("an attribute", name))
        while hasattr(self.root, name) or hasattr(fx.GraphModule, name):
            name = self._names.numbered(name)
        self.root.add_module(name, module)
        return self._read(name)

    def _read(self, attribute: str) -> fx.Node:
        return self._create("get_attr", attribute, self._names.free(attribute))

    def _subgraph(self, argument: s.GraphArgument) -> fx.Node:
        if self._subgraphs.get(argument.name) == argument.graph:
            return self._read(argument.name)
        symbols = self._context.symbols
        outer, symbols.unbound = symbols.unbound, set()
        with refusing(FormatError, f"subgraph {quoted(argument.name)}"):
            built = GraphBuilder(argument.graph, self._context).build()
            module = compat.subgraph_module(built.root, built.graph)
        symbols.unbound |= outer
        node = self.attach(argument.name, module)
        self._subgraphs[str(node.target)] = argument.graph
        return node

    def _input(self, item: s.Argument, literal_name: str) -> None:
        if item.type in _LITERAL_INPUTS:
            name = self._names.free(check_parameter("it", literal_name))
            node = self._create("placeholder", name, name)
            node.meta["val"] = self._arguments.build(item)
            return
        name = check_parameter("it", _only_name(item))
        self._define(self._create("placeholder", name, name), name)
        self._bind_symbols(self._arguments.nodes[name])

    def _call(self, stored: s.Node) -> None:
        context = self._context
        target = context.operators[stored.target]
        is_higher_order = isinstance(target, compat.HigherOrderOperator)
        call = self._call_arguments(stored, is_higher_order)
        outputs = stored.outputs
        is_tuple = is_higher_order and stored.is_hop_single_tensor_return is False
        if len(outputs) == 1 and outputs[0].type in _SINGLE and not is_tuple:
            name = _only_name(outputs[0])
            node = self._create("call_function", target, name, call)
            self._define(node, name)
        else:
            node = self._call_without_value(stored, target, call)
        node.meta.update(context.metadata.build(stored.metadata))
        node.meta.setdefault("nn_module_stack", {})
        self._bind_symbols(node)
        if is_higher_order:  # a subgraph's node has no metadata but its caller's
            for read in node.all_input_nodes:
                if read.op == "get_attr":
                    read.meta.update(context.metadata.build(stored.metadata))
        elif not outputs:
            compat.learn_from_check(context.symbols.shapes, node)

    def _call_arguments(self, stored: s.Node, is_higher_order: bool) -> Call:
        if parameters := self._context.parameters.get(stored.target):
            return parameters.bind(stored.inputs, self._arguments)
        if stored.target == ALLOC:
            return (operators.executorch_support().allocation(stored),), {}
        build = self._arguments.build
        if stored.target == DELEGATE_CALL:
            support = operators.executorch_support()
            lowered = support.lowered_module(stored, self._context.original)
            holder = self.attach(stored.inputs[0].name, lowered)
            return (holder, *(build(item.arg) for item in stored.inputs[1:])), {}
        if is_higher_order:
            operators.check_callees(stored.target, stored.inputs)
        args, kwargs = [], {}
        for item in stored.inputs:
            # Scalar functions name their arguments, and older files give them no kind.
            if operators.is_keyword(item) and (is_higher_order or item.kind):
                kwargs[check_parameter("an argument", item.name)] = build(item.arg)
            else:
                args.append(build(item.arg))
        return tuple(args), kwargs

    def _call_without_value(self, stored: s.Node, target: Any, call: Call) -> fx.Node:
        """A call that gives nothing, or results that `getitem` nodes pick apart."""
        name = self._names.of_call(stored.name, target)
        node = self._create("call_function", target, name, call)
        self._arguments.nodes[name] = node  # an out variant takes a whole allocation
        outputs = stored.outputs
        if len(outputs) == 1 and outputs[0].type == "as_none":
            node.meta["val"] = None
        elif len(outputs) == 1 and outputs[0].type == "as_tensors":
            node.meta["val"] = tuple(self._pick(node, _elements(outputs[0]), stored))
        elif outputs or stored.target not in self._context.parameters:
            node.meta["val"] = tuple(self._pick(node, outputs, stored))
        return node

    def _pick(
        self, whole: fx.Node, outputs: list[s.Argument], stored: s.Node
    ) -> list[Any]:
        values = []
        for index, output in enumerate(outputs):
            is_named, is_none = output.type in _SINGLE, output.type == "as_none"
            base = "as_none" if is_none else "getitem"
            name = _only_name(output) if is_named else self._names.free(base)
            call: Call = (whole, index), {}
            node = self._create("call_function", operator.getitem, name, call)
            if is_named:
                self._define(node, name)
            elif is_none:
                node.meta["val"] = None
            else:
                node.meta["val"] = self._pick(node, _elements(output), stored)
            node.meta.update(self._context.metadata.build(stored.metadata))
            values.append(node.meta["val"])
        return values

    def _output(self) -> None:
        results = tuple(map(self._arguments.build, self._stored.outputs))
        values = tuple(r.meta["val"] if isinstance(r, fx.Node) else r for r in results)
        is_single = self._stored.is_single_tensor_return
        if is_single and len(results) != 1:
            raise FormatError(f"a single return has {len(results)} values")
        call: Call = (results[0] if is_single else results,), {}
        node = self._create("output", "output", self._names.free("output"), call)
        node.meta["val"] = values[0] if is_single else values

    def _create(
        self, op: str, target: Any, name: str, call: Call = ((), {})
    ) -> fx.Node:
        self._names.take(name)
        node = self.graph.create_node(op, target, *call, name=name)
        if node.name != name:  # fx avoids builtins such as `input`; signatures do not
            node.name = name
        return node

    def _define(self, node: fx.Node, name: str) -> None:
        node.meta["val"] = self._context.values.build(self._stored, name)
        self._arguments.nodes[name] = node

    def _bind_symbols(self, node: fx.Node) -> None:
        """Record which data-dependent sizes come into being at this node."""
        symbols = self._context.symbols
        if symbols.unbound:
            value = node.meta.get("val")
            if bindings := compat.bind_unbacked(symbols.shapes, value, symbols.unbound):
                node.meta["unbacked_bindings"] = bindings


def _only_name(argument: s.Argument) -> str:
    if argument.type not in _SINGLE or not (names := value_names(argument)):
        raise FormatError(f"expected a named value, found {argument.type}")
    return names[0]


def _elements(output: s.Argument) -> list[s.Argument]:
    variant = output.type.removesuffix("s")
    if variant not in _SINGLE:
        raise FormatError(f"a result cannot be {output.type}")
    return [s.Argument(**{variant: item}) for item in output.value]
