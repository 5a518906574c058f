"""A graph as numbered vertices that point at each other, in place of names."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import pt2schema as s
from pt2kit.errors import FormatError
from pt2kit.ir.additions import Addition, added_fields, used_additions
from pt2kit.ir.arguments import held, value_names
from pt2kit.ir.effects import Effect, effect_of
from pt2kit.ir.in_place import functional_names
from pt2kit.ir.signature import Port
from pt2kit.ir.walking import VALUE_TABLES, defined_names, list_name, read_names
from pt2kit.messages import quoted
from pt2kit.on_demand import regex
from pt2kit.records import dataclass, replace
from pt2kit.tools.compare.normal.additions import (
    FIELDS,
    Parts,
    outermost_additions,
    without_fields,
)
from pt2kit.tools.compare.normal.arguments import (
    HOLE,
    Key,
    argument_text,
    call_texts,
    keyed_inputs,
    ordered_inputs,
)

Value = tuple[int, int]  # a vertex, and which of its results
ALL_RESULTS = -1  # as one list

# Whether a tensor is a parameter, a buffer or a constant changes no result.
_ROLES = {
    "parameter": "stored",
    "buffer": "stored",
    "tensor_constant": "stored",
    "custom_obj": "stored",
    "user_input": "input",
    "constant_input": "input",
    "user_output": "output",
    "loss_output": "loss",
    "parameter_mutation": "mutation",
    "buffer_mutation": "mutation",
    "user_input_mutation": "mutation",
    "gradient_to_parameter": "gradient",
    "gradient_to_user_input": "gradient",
    "token": "token",
}
# Shortcuts past the commonest arguments, which large programs have by the ten thousand.
_LITERALS = frozenset(["as_int", "as_ints", "as_float", "as_bool", "as_none"])
_NESTING = ("as_graph", "as_string_to_argument")
# Their results never share memory with an operand.
_FRESH_OPERATOR = regex(
    r"aten\.(add|sub|mul|div|lerp|maximum|minimum|where|cat|clone|copy|fill"
    r"|(full|zeros)_like|index_(add|copy|put)|(select_|slice_)?scatter"
    r"|_native_batch_norm_legit_functional)\."
)


class Added(NamedTuple):
    """One use of a field, variant or member that the schema gained."""

    label: str
    addition: Addition
    value: Any
    flows: list["Dataflow"]  # of the subgraphs in it


@dataclass(slots=True, eq=False)
class Vertex:
    """An input, a call or an output."""

    kind: Literal["input", "call", "output"]
    operator: str  # for an input or an output, its role
    operands: list[Value]  # one for each hole of `arguments()`
    names: list[str]  # of its results
    source: s.Node | s.Argument  # without the fields that the schema gained
    port: Port | None = None
    effect: Effect = Effect.NONE
    writes_before: int = 0
    flows: Sequence["Dataflow"] = ()
    added: Sequence[Added] = ()
    all_operands: Sequence[Value] = ()  # with those of `added`, if that has any

    @property
    def node(self) -> s.Node:
        assert isinstance(self.source, s.Node)
        return self.source

    @property
    def target(self) -> str:
        """The qualified name of the weight, or the input, that it stands for."""
        return (self.port and self.port.target) or ""

    def arguments(self) -> dict[Key, str]:
        if isinstance(self.source, s.Node):
            return call_texts(self.source)
        if self.names:
            return {}
        texts: dict[Key, str] = {0: argument_text(self.source)}
        if self.port and (declared := argument_text(self.port.argument)) != texts[0]:
            texts["declared"] = declared.replace(HOLE, "value")
        if self.kind == "output" and self.port and self.port.target is not None:
            texts["of"] = HOLE
        return texts


class Dataflow:
    """`vertices` holds the inputs, the calls and the outputs, each in the file's order."""

    def __init__(
        self,
        graph: s.Graph,
        inputs: Sequence[Port] | None = None,
        outputs: Sequence[Port] | None = None,
        *,
        sorts_subgraphs: bool,
    ) -> None:
        self.graph = graph
        self.subflows: dict[int, Dataflow] = {}  # by the `id` of their graphs
        self.added: list[Added] = []
        self._sorts_subgraphs = sorts_subgraphs
        self._has_additions = any(used_additions(graph, skip=(s.Graph,)))
        if self._has_additions:
            graph = without_fields(graph, FIELDS, s.Graph)
        self.vertices: list[Vertex] = []
        self.values: dict[str, Value] = {}
        self.effect = Effect.NONE
        self._stored: dict[str, Value] = {}
        for argument, port in _with_ports(graph.inputs, inputs, "input"):
            self._add_input(argument, port)
        self._add_calls(graph)
        for argument, port in _with_ports(graph.outputs, outputs, "output"):
            self._add_output(argument, port)
        self.inputs = range(len(graph.inputs))
        self.calls = range(self.inputs.stop, self.inputs.stop + len(graph.nodes))
        self.outputs = range(self.calls.stop, len(self.vertices))
        if self._has_additions:
            self._add_end_additions()

    def operand_vertices(self) -> list[list[int]]:
        reads = (vertex.all_operands or vertex.operands for vertex in self.vertices)
        return [[index for index, _ in values] for values in reads]

    def additions_in(self, parts: Parts, vertex: Vertex | None = None) -> list[Added]:
        """Subgraphs that are a call's arguments are in its own `flows`."""
        found = []
        for label, addition, value in outermost_additions(parts):
            flows = map(self._subflow, held(value, s.Graph))
            others = [flow for flow in flows if not vertex or flow not in vertex.flows]
            found.append(Added(label, addition, value, others))
        return found

    def with_role(self, role: str) -> list[int]:
        ends = (*self.inputs, *self.outputs)
        return [index for index in ends if self.vertices[index].operator == role]

    def free_mutations(self) -> list[int]:
        """The mutation outputs, if their order is sure not to matter.

        torch copies them back one by one. Should one new value be a view of a tensor
        that another overwrites, they must stay as they are.
        """
        mutations = self.with_role("mutation")
        pairs = [self.vertices[index].operands for index in mutations]
        distinct = len({pair[-1] for pair in pairs}) == len(pairs)
        fresh = (self.vertices[pair[0][0]].operator for pair in pairs)
        safe = distinct and all(map(_FRESH_OPERATOR.match, fresh))
        return mutations if safe else []

    def _add_input(self, argument: s.Argument, port: Port | None) -> None:
        role = _ROLES.get(port.kind, port.kind) if port else "input"
        vertex = Vertex("input", role, [], value_names(argument), argument, port)
        if role == "stored":
            self._stored.setdefault(vertex.target, (len(self.vertices), 0))
        self._add(vertex)

    def _add_calls(self, graph: s.Graph) -> None:
        writes = 0
        operators = functional_names(self.graph)
        for node, whole_node, operator in zip(
            graph.nodes, self.graph.nodes, operators, strict=True
        ):
            read: list[str] = []
            is_nesting = self._has_additions
            for item in ordered_inputs(node):
                if (variant := item.arg.type) == "as_tensor":
                    read.append(item.arg.value.name)
                elif variant not in _LITERALS:
                    read += value_names(item.arg)
                    is_nesting |= variant in _NESTING
            operands = self._read(read, node)
            vertex = Vertex("call", operator, operands, defined_names(node), node)
            vertex.effect, vertex.writes_before = effect_of(operator, node), writes
            if is_nesting:
                self._add_nested(vertex, whole_node)
            if vertex.effect:
                self.effect = max(self.effect, vertex.effect)
                writes += vertex.effect is Effect.WRITES
            if whole := list_name(node):
                self.values.setdefault(whole, (len(self.vertices), ALL_RESULTS))
            self._add(vertex)

    def _add_nested(self, vertex: Vertex, node: s.Node) -> None:
        """Its subgraphs, whose effects are its own, and what the schema gained."""
        items = (
            ordered_inputs(vertex.node) if self._sorts_subgraphs else vertex.node.inputs
        )
        flows = vertex.flows = [self._subflow(graph) for graph in held(items, s.Graph)]
        if self._has_additions:
            parts: list[tuple[str, Any]] = [("", replace(node, inputs=[]))]
            parts += ((f"argument {k}", x) for k, x in keyed_inputs(node).items())
            vertex.added = self.additions_in([*parts, *self._metadata(vertex)], vertex)
            flows = flows + [flow for added in vertex.added for flow in added.flows]
            if len(read_names(node)) > len(vertex.operands):
                ordered = [*ordered_inputs(node), added_fields(node)]
                vertex.all_operands = self._read(value_names(ordered), node)
        vertex.effect = max([vertex.effect, *(flow.effect for flow in flows)])

    def _add_end_additions(self) -> None:
        arguments = *self.graph.inputs, *self.graph.outputs
        for index, argument in zip(
            (*self.inputs, *self.outputs), arguments, strict=True
        ):
            vertex = self.vertices[index]
            vertex.added = self.additions_in([("", argument), *self._metadata(vertex)])
        self.added = self.additions_in([("", emptied(self.graph))])

    def _metadata(self, vertex: Vertex) -> Parts:
        tables = [getattr(self.graph, table) for table in VALUE_TABLES]
        for place, name in enumerate(vertex.names):
            yield from ((f"result {place}", x[name]) for x in tables if name in x)

    def _subflow(self, graph: s.Graph) -> "Dataflow":
        if id(graph) not in self.subflows:
            flow = Dataflow(graph, sorts_subgraphs=self._sorts_subgraphs)
            self.subflows[id(graph)] = flow
        return self.subflows[id(graph)]

    def _add_output(self, argument: s.Argument, port: Port | None) -> None:
        operands = self._read(value_names(argument), None)
        if port and port.target is not None:
            table = self.values if "user_input" in port.kind else self._stored
            if port.target not in table:
                raise FormatError(
                    f"a {port.kind} output names {quoted(port.target)}, which is not "
                    "an input"
                )
            operands.append(table[port.target])
        role = _ROLES.get(port.kind, port.kind) if port else "output"
        self._add(Vertex("output", role, operands, [], argument, port))

    def _read(self, names: list[str], reader: s.Node | None) -> list[Value]:
        try:
            return [self.values[name] for name in names]
        except KeyError as missing:
            who = f"a call of {quoted(reader.target)}" if reader else "an output"
            raise FormatError(
                f"{who} reads {quoted(missing.args[0])}, which nothing before it defines"
            ) from None

    def _add(self, vertex: Vertex) -> None:
        for result, name in enumerate(vertex.names):
            if name in self.values:
                raise FormatError(f"the value {quoted(name)} is defined twice")
            self.values[name] = len(self.vertices), result
        self.vertices.append(vertex)


def emptied(graph: s.Graph) -> s.Graph:
    """What a graph holds besides its values and nodes."""
    tables: dict[str, Any] = {table: {} for table in VALUE_TABLES}
    return replace(graph, inputs=[], outputs=[], nodes=[], **tables)


def _with_ports(
    arguments: list[s.Argument], ports: Sequence[Port] | None, what: str
) -> list[tuple[s.Argument, Port | None]]:
    if ports is None:
        return [(argument, None) for argument in arguments]
    if len(ports) != len(arguments):
        raise FormatError(
            f"the graph has {len(arguments)} {what}s, and its signature {len(ports)}"
        )
    return list(zip(arguments, ports, strict=True))
