"""A graph as numbered steps that point at each other, in place of names."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import pt2schema as s
from pt2kit.errors import FormatError
from pt2kit.ir.arguments import value_names
from pt2kit.ir.signature import Port, program_inputs, program_outputs
from pt2kit.ir.walking import defined_names, list_name, subgraphs
from pt2kit.messages import quoted
from pt2kit.tools.compare.normal.arguments import (
    HOLE,
    Key,
    argument_text,
    call_texts,
    ordered_inputs,
)
from pt2kit.tools.compare.normal.equivalences import operator_names
from pt2kit.tools.compare.normal.operators import Effect, effect_of

Value = tuple[int, int]  # a step, and which of its results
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
_FRESH_OPERATORS = tuple(
    f"aten.{name}."
    for name in [
        "add",
        "sub",
        "mul",
        "div",
        "lerp",
        "maximum",
        "minimum",
        "where",
        "cat",
        "clone",
        "copy",
        "fill",
        "full_like",
        "zeros_like",
        "index_add",
        "index_copy",
        "index_put",
        "scatter",
        "select_scatter",
        "slice_scatter",
        "_native_batch_norm_legit_functional",
    ]
)


@dataclass(slots=True, eq=False)
class Vertex:
    """An input, a call or an output."""

    kind: Literal["input", "call", "output"]
    operator: str  # for an input or an output, its role
    operands: list[Value]  # one for each hole of `arguments()`
    names: list[str]  # of its results
    source: s.Node | s.Argument
    port: Port | None = None
    effect: Effect = Effect.NONE
    writes_before: int = 0
    flows: Sequence["Flow"] = ()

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


class Flow:
    """`steps` holds the inputs, the calls and the outputs, each in the file's order."""

    def __init__(
        self,
        graph: s.Graph,
        inputs: Sequence[Port] | None = None,
        outputs: Sequence[Port] | None = None,
    ) -> None:
        self.graph = graph
        self.steps: list[Vertex] = []
        self.values: dict[str, Value] = {}
        self.effect = Effect.NONE
        self._stored: dict[str, Value] = {}
        for argument, port in _with_ports(graph.inputs, inputs, "input"):
            self._add_input(argument, port)
        self._add_calls()
        for argument, port in _with_ports(graph.outputs, outputs, "output"):
            self._add_output(argument, port)
        self.inputs = range(len(graph.inputs))
        self.calls = range(self.inputs.stop, self.inputs.stop + len(graph.nodes))
        self.outputs = range(self.calls.stop, len(self.steps))

    @classmethod
    def of(cls, program: s.ExportedProgram) -> "Flow":
        graph = program.graph_module.graph
        return cls(graph, program_inputs(program), program_outputs(program))

    def operand_steps(self) -> list[list[int]]:
        return [[index for index, _ in step.operands] for step in self.steps]

    def with_role(self, role: str) -> list[int]:
        ends = (*self.inputs, *self.outputs)
        return [index for index in ends if self.steps[index].operator == role]

    def free_mutations(self) -> list[int]:
        """The mutation outputs, if their order is sure not to matter.

        torch copies them back one by one. Should one new value be a view of a tensor
        that another overwrites, they must stay as they are.
        """
        mutations = self.with_role("mutation")
        pairs = [self.steps[index].operands for index in mutations]
        distinct = len({pair[-1] for pair in pairs}) == len(pairs)
        fresh = (self.steps[pair[0][0]].operator for pair in pairs)
        safe = distinct and all(name.startswith(_FRESH_OPERATORS) for name in fresh)
        return mutations if safe else []

    def _add_input(self, argument: s.Argument, port: Port | None) -> None:
        role = _ROLES[port.kind] if port else "input"
        step = Vertex("input", role, [], value_names(argument), argument, port)
        if role == "stored":
            self._stored.setdefault(step.target, (len(self.steps), 0))
        self._add(step)

    def _add_calls(self) -> None:
        writes = 0
        for node, operator in zip(
            self.graph.nodes, operator_names(self.graph), strict=True
        ):
            read: list[str] = []
            is_nesting = False
            for item in ordered_inputs(node):
                if (variant := item.arg.type) not in _LITERALS:
                    read += value_names(item.arg)
                    is_nesting |= variant in _NESTING
            operands = self._read(read, node)
            step = Vertex("call", operator, operands, defined_names(node), node)
            step.effect, step.writes_before = effect_of(operator, node), writes
            if is_nesting and (found := subgraphs(node)):
                step.flows = [Flow(argument.graph) for argument in found]
                step.effect = max(step.effect, *(flow.effect for flow in step.flows))
            if step.effect:
                self.effect = max(self.effect, step.effect)
                writes += step.effect is Effect.WRITES
            if whole := list_name(node):
                self.values.setdefault(whole, (len(self.steps), ALL_RESULTS))
            self._add(step)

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
        role = _ROLES[port.kind] if port else "output"
        self._add(Vertex("output", role, operands, [], argument, port))

    def _read(self, names: list[str], reader: s.Node | None) -> list[Value]:
        try:
            return [self.values[name] for name in names]
        except KeyError as missing:
            who = f"a call of {quoted(reader.target)}" if reader else "an output"
            raise FormatError(
                f"{who} reads {quoted(missing.args[0])}, which nothing before it defines"
            ) from None

    def _add(self, step: Vertex) -> None:
        for result, name in enumerate(step.names):
            if name in self.values:
                raise FormatError(f"the value {quoted(name)} is defined twice")
            self.values[name] = len(self.steps), result
        self.steps.append(step)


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
