"""From a program to boxes."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import pt2schema as s
from pt2kit.archive import Delegate, is_delegate
from pt2kit.errors import FormatError
from pt2kit.ir import formatting
from pt2kit.ir.additions import used_additions
from pt2kit.ir.arguments import held, value_names
from pt2kit.ir.signature import STORED_KINDS, Port, program_inputs, program_outputs
from pt2kit.ir.walking import (
    defined_names,
    list_name,
    node_name,
    subgraphs,
    value_metadata,
)
from pt2kit.syntax.module_stack import ModuleFrame, dotted_path, parse_module_stack
from pt2kit.tools.view import calls, labels
from pt2kit.tools.view.boxes import Argument, Box, Value, link
from pt2kit.tools.view.folding import fold

Modules = tuple[ModuleFrame, ...]

_LONGEST_TEXT = 2_000  # of an argument or a note; the rest is cut
_SHOWN_ELSEWHERE = frozenset(("stack_trace", "nn_module_stack", "from_node"))
_SHOWN_APART = (s.Graph, s.Node, s.TensorMeta)
_NO_MODULE = "_empty_nn_module_stack"  # torch's mark on the nodes that it inserts


def program_box(program: s.ExportedProgram, title: str) -> Box:
    box = Box("program", title, name=title)
    box.hold(_program_content(program, ()))
    for symbol, bounds in program.range_constraints.items():
        low = "-∞" if bounds.min_val is None else bounds.min_val
        high = "∞" if bounds.max_val is None else bounds.max_val
        box.facts[f"range of {symbol}"] = f"{low} to {high}"
    box.facts |= _added_facts(program) | _added_facts(program.graph_module.graph)
    return box


def _added_facts(owner: object) -> dict[str, str]:
    """What the schema has gained, short of that which other boxes show."""
    return {
        path[2:]: formatting.format_argument(value)[:_LONGEST_TEXT]
        for path, addition, value in used_additions(owner, _SHOWN_APART)
        if addition.owner not in (s.ScalarType, s.Layout)  # part of a value's type
    }


def _added_graphs(owner: object, outer: Modules) -> list[Box]:
    """The graphs that an addition holds outside any node, each in a box of its own."""
    boxes: dict[int, Box] = {}
    for path, _, value in used_additions(owner, (s.Graph, s.Node)):
        for graph in held(value, s.Graph):
            if id(graph) not in boxes:
                boxes[id(graph)] = _graph_box(graph, path[2:], outer)
    return list(boxes.values())


def _graph_box(graph: s.Graph, name: str, outer: Modules) -> Box:
    box = Box("subgraph", name, name=name, facts=_added_facts(graph))
    box.hold(_subgraph_content(graph, outer))
    return box


def _program_content(program: s.ExportedProgram, outer: Modules) -> list[Box]:
    reader = _GraphReader(program.graph_module.graph, outer)
    boxes = reader.boxes(program_inputs(program), program_outputs(program))
    return boxes + _added_graphs(program, outer)


def _subgraph_content(graph: s.Graph, outer: Modules) -> list[Box]:
    inputs = [Port("input", None, None, argument) for argument in graph.inputs]
    outputs = [Port("output", None, None, argument) for argument in graph.outputs]
    return _GraphReader(graph, outer).boxes(inputs, outputs)


class _GraphReader:
    """Reads one graph. `outer` are the modules around the node that holds it."""

    def __init__(self, graph: s.Graph, outer: Modules) -> None:
        self.graph = graph
        self.outer = outer
        self.values: dict[str, Value] = {}
        self.stacks: dict[str, Modules | None] = {}
        self.unplaced: list[Box] = []

    def boxes(self, inputs: Sequence[Port], outputs: Sequence[Port]) -> list[Box]:
        boxes = [box for port in inputs for box in self._input(port)]
        boxes += map(self._node, self.graph.nodes)
        boxes += map(self._output, outputs)
        link(boxes)
        _place_among_neighbours(self.unplaced)
        parent = self.outer[-1].path if self.outer else ""
        return fold(boxes, parent) + _added_graphs(self.graph, self.outer)

    def _new_value(self, name: str, producer: Box | None) -> Value:
        metadata = value_metadata(self.graph, name)
        tensor = isinstance(metadata, s.TensorMeta | s.CustomObjArgument | None)
        value = Value(name, formatting.format_type(metadata), tensor, producer=producer)
        if isinstance(metadata, s.TensorMeta):
            value.layout = _layout(metadata)
        for path, shown in _added_facts(metadata or []).items():
            value.layout = f"{value.layout}, {path} {shown}".removeprefix(", ")
        if producer:
            producer.defines[value] = 0
        self.values[name] = value
        return value

    def _read(self, box: Box, argument: object) -> list[Value]:
        # A damaged graph is drawn too: a value that nothing defines has no arrow.
        found = [
            self.values.get(name) or self._new_value(name, None)
            for name in value_names(argument)
        ]
        for value in found:
            if value not in box.reads:
                box.reads[value] = 1
                value.users.append(box)
        return found

    def _input(self, port: Port) -> Iterable[Box]:
        if port.kind in STORED_KINDS and port.name:
            value = self._new_value(port.name, None)
            value.weight = port.target or port.name
            if metadata := self.graph.tensor_values.get(port.name):
                sizes = [
                    size.as_int for size in metadata.sizes if size.type == "as_int"
                ]
                value.elements = math.prod(sizes[:64])
            return
        names = value_names(port.argument)
        box = _port_box(Box("input", ""), port, names)
        for name in names:
            self._new_value(name, box)
        yield box

    def _output(self, port: Port) -> Box:
        box = _port_box(Box("output", ""), port, value_names(port.argument))
        self._read(box, port.argument)
        return box

    def _node(self, node: s.Node) -> Box:
        box = Box("operator", labels.operator_title(node.target), operators=1)
        box.name = node_name(node) or ""
        box.category = labels.operator_category(node.target)
        box.trace = node.metadata.get("stack_trace", "")
        box.facts["operator"] = node.target
        delegate = Delegate.from_node(node) if is_delegate(node) else None
        original = delegate.original.program() if delegate else None
        modules = self._modules(node)
        if original and not modules:
            modules = self._shared_modules(original)
        if modules is None:
            self.unplaced.append(box)
        box.modules = modules or ()
        if around := self.outer + box.modules:
            box.facts["module"] = around[-1].path
        for index, item in enumerate(node.inputs[bool(delegate) :]):
            shown = formatting.format_argument(item.arg)[:_LONGEST_TEXT]
            values = self._read(box, item.arg)
            name = item.name or calls.parameter_name(node, index)
            box.arguments.append(Argument(name, shown, values))
        for path, addition, value in used_additions(node, (s.Graph,)):
            shown = formatting.format_argument(value)[:_LONGEST_TEXT]
            if addition.kind == "field":
                box.arguments.append(Argument(path[2:], shown, self._read(box, value)))
            elif "].arg." not in path:  # else it is in the argument's own text
                box.facts[path[2:]] = shown
        for name in defined_names(node):
            self._new_value(name, box)
        if whole := list_name(node):
            self._new_value(whole, box).type = "list"
        for key, note in node.metadata.items():
            if key not in _SHOWN_ELSEWHERE:
                box.facts.setdefault(key, note[:_LONGEST_TEXT])
        if delegate and original:
            _add_delegate(box, delegate, original, around)
        elif graphs := subgraphs(node):
            _add_subgraphs(box, graphs, around)
        if box.children:
            calls.tie(box, node, self.values)
        return box

    def _shared_modules(self, original: s.ExportedProgram) -> Modules | None:
        """A delegate's call names no module. It belongs where all of its nodes do."""
        stacks = map(self._modules, original.graph_module.graph.nodes)
        known = [stack for stack in stacks if stack is not None]
        return _common_start(known) if known else None

    def _modules(self, node: s.Node) -> Modules | None:
        """The modules around a node inside this graph, or None if it does not say."""
        stack = node.metadata.get("nn_module_stack", "")
        if stack not in self.stacks:
            self.stacks[stack] = _module_frames(stack, self.outer)
        return self.stacks[stack]


def _module_frames(stack: str, outer: Modules) -> Modules | None:
    if not stack or stack.startswith(_NO_MODULE):
        return None
    try:
        parsed = parse_module_stack(stack)
    except FormatError:
        return None
    entered = {frame.path for frame in outer} | {""}
    named = (frame._replace(path=dotted_path(frame.path)) for frame in parsed)
    return tuple(frame for frame in named if frame.path not in entered)


def _place_among_neighbours(unplaced: list[Box]) -> None:
    """An inserted check or allocation names no module, and would cut its own in two."""
    unknown = set(unplaced)
    for box in reversed(unplaced):
        before = (value.producer for value in box.reads if value.producer)
        after = (user for value in box.defines for user in value.users)
        known = [near.modules for near in (*before, *after) if near not in unknown]
        if known:
            box.modules = _common_start(known)
            unknown.remove(box)


def _common_start(stacks: list[Modules]) -> Modules:
    for depth, frames in enumerate(zip(*stacks, strict=False)):
        if frames.count(frames[0]) < len(frames):
            return stacks[0][:depth]
    return min(stacks, key=len)


def _port_box(box: Box, port: Port, names: list[str]) -> Box:
    shown = formatting.format_argument(port.argument)[:_LONGEST_TEXT]
    box.name = port.name or shown
    box.title = shown if names or not port.name else f"{port.name} = {shown}"
    box.facts["role"] = port.kind.replace("_", " ")
    if port.target:
        of = "gradient of " if port.kind.startswith("gradient") else ""
        box.title = f"{of}{port.target} ← {shown}"
        box.facts["target"] = port.target
    return box


def _layout(metadata: s.TensorMeta) -> str:
    strides = ", ".join([str(formatting.size_value(step)) for step in metadata.strides])
    offset = formatting.size_value(metadata.storage_offset)
    text = f"strides [{strides}]" + (f", offset {offset}" if offset else "")
    if metadata.layout != s.Layout.Strided:
        text += f", {formatting.format_argument(metadata.layout)}"
    return text


def _add_subgraphs(box: Box, graphs: list[s.GraphArgument], outer: Modules) -> None:
    box.kind = "subgraph"
    if len(graphs) == 1:
        box.note = graphs[0].name
        box.hold(_subgraph_content(graphs[0].graph, outer))
        box.facts |= _added_facts(graphs[0].graph)
        return
    box.hold([_graph_box(found.graph, found.name, outer) for found in graphs])


def _add_delegate(
    box: Box, delegate: Delegate, original: s.ExportedProgram, outer: Modules
) -> None:
    box.kind, box.note = "delegate", "delegate"
    box.title = box.backend = delegate.backend_id
    box.facts["backend"] = delegate.backend_id
    box.facts["processed bytes"] = f"{len(delegate.processed_bytes):,}"
    seen: Counter[str] = Counter()
    for key, value in delegate.compile_specs:
        seen[key] += 1
        label = f"compile spec {key}" + (f" ({seen[key]})" if seen[key] > 1 else "")
        box.facts[label] = repr(value[:200])[1:]
    box.operators = 0  # it stands for the operators inside
    box.hold(_program_content(original, outer))
    box.delegated = box.operators
