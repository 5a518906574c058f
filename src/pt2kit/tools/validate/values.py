"""Each value of a graph is defined once, before its use, and has metadata."""

import functools
from collections.abc import Iterator, Sequence

import pt2schema as s
from pt2kit.ir.additions import ADDITIONS, used_additions
from pt2kit.ir.arguments import Ref, argument_refs, inline_object
from pt2kit.ir.operators import is_higher_order
from pt2kit.ir.walking import (
    VALUE_TABLES,
    defined_names,
    key_step,
    list_name,
    subgraphs,
)
from pt2kit.messages import quoted
from pt2kit.on_demand import regex
from pt2kit.tools.validate.findings import Finding

# A dotted name, or "#namespace:name" for an operator type that a user registered.
_TARGET = regex(r"[\w<>]+(\.[\w<>]+)*|#[^:]+:[^:]+")
_UNKNOWN_DTYPE = s.ScalarType.UNKNOWN  # looking a member up is slow
_LITERALS = {
    *("as_none", "as_int", "as_ints", "as_float", "as_floats", "as_bool", "as_string"),
    *("as_scalar_type", "as_layout", "as_memory_format"),
}


def check_values(
    program: s.ExportedProgram, graphs: Sequence[tuple[str, s.Graph]]
) -> Iterator[Finding]:
    for path, graph in graphs:
        scope = _Scope(graph)
        yield from _check_graph(scope, path)
        yield from scope.read_added_fields(graph, path)
        if graph is program.graph_module.graph:
            yield from scope.read_added_fields(program, "$")
        for position, node in enumerate(graph.nodes if len(graphs) > 1 else ()):
            for name in (each.name.replace(".", "_") for each in subgraphs(node)):
                yield from check_name(name, f"{path}.nodes[{position}].inputs")


def _check_graph(scope: "_Scope", path: str) -> Iterator[Finding]:
    graph = scope.graph
    for index, argument in enumerate(graph.inputs):
        yield from scope.define(argument, f"{path}.inputs[{index}]")
    for position, node in enumerate(graph.nodes):
        if scope.takes_plainly(node):
            continue
        place = f"{path}.nodes[{position}]"
        yield from _check_node_names(node, place)
        for index, item in enumerate(node.inputs):
            if not scope.is_plainly_sound(item.arg) and not inline_object(item.arg):
                # torch writes a list of operands as tensors, whatever each one is.
                is_mixed = isinstance(item.arg.value, list) and is_higher_order(node)
                yield from scope.read(
                    item.arg, f"{place}.inputs[{index}].arg", is_mixed
                )
        if ADDITIONS:
            yield from scope.read_added_fields(node, place)
        for index, argument in enumerate(node.outputs):
            yield from scope.define(argument, f"{place}.outputs[{index}]")
        if whole := list_name(node):
            scope.kinds.setdefault(whole, "tensor")
        elif node.name and _has_several_results(node) and scope.is_taken(node):
            message = f"{quoted(node.name)} also names another node's result"
            yield Finding("unloadable", f"{place}.name", message)
    for index, argument in enumerate(graph.outputs):
        if not inline_object(argument):
            yield from scope.read(argument, f"{path}.outputs[{index}]")
    if graph.is_single_tensor_return and len(graph.outputs) != 1:
        message = f"the graph returns one tensor, yet has {len(graph.outputs)} outputs"
        yield Finding("bad-metadata", f"{path}.is_single_tensor_return", message)
    for name, meta in graph.tensor_values.items():
        if fault := fault_of(meta):
            yield Finding(
                "bad-metadata", f"{path}.tensor_values{key_step(name)}", fault
            )


class _Scope:
    def __init__(self, graph: s.Graph) -> None:
        self.graph = graph
        self.kinds: dict[str, str] = {}

    @functools.cached_property
    def outputs(self) -> set[str]:
        return {name for node in self.graph.nodes for name in defined_names(node)}

    def takes_plainly(self, node: s.Node) -> bool:
        """Define the result of the usual node, if it has no fault. It builds no path."""
        if ADDITIONS or len(node.outputs) != 1 or not _is_target(node.target):
            return False
        for item in node.inputs:
            if not (self.is_plainly_sound(item.arg) and item.name.isidentifier()):
                return False
        if (result := node.outputs[0]).type != "as_tensor":
            return False
        name = result.value.name
        is_new = name not in self.kinds and name in self.graph.tensor_values
        if not (is_new and name.isidentifier() and node.name in (name, None)):
            return False
        self.kinds[name] = "tensor"
        return True

    def is_plainly_sound(self, argument: s.Argument) -> bool:
        """The usual cases, told without building a path or a list of references."""
        kind, kinds = argument.type, self.kinds
        if kind in _LITERALS or ADDITIONS:
            return kind in _LITERALS
        if kind == "as_tensor":
            return kinds.get(argument.value.name) == "tensor"
        if kind == "as_tensors":
            return all(kinds.get(x.name) == "tensor" for x in argument.value)
        if kind in ("as_sym_int", "as_sym_ints"):
            for size in argument.value if kind == "as_sym_ints" else [argument.value]:
                if size.type == "as_name" and kinds.get(size.value) != "sym_int":
                    return False
            return True
        return False

    def is_taken(self, node: s.Node) -> bool:
        """Whether the node's own name is that of a value which it does not define."""
        tables = (getattr(self.graph, table) for table in VALUE_TABLES)
        if not any(node.name in table for table in tables):
            return False
        is_value = node.name in self.kinds or node.name in self.outputs
        return is_value and node.name not in defined_names(node)

    def define(self, argument: s.Argument, path: str) -> Iterator[Finding]:
        for ref in argument_refs(argument):
            if ref.name in self.kinds:
                message = f"{quoted(ref.name)} is already defined"
                yield Finding("duplicate-value", path, message)
                continue
            self.kinds[ref.name] = ref.kind
            yield from check_name(ref.name, path)
            table = f"{ref.kind}_values"
            if ref.name not in getattr(self.graph, table):
                message = f"{quoted(ref.name)} has no entry in {table}"
                yield Finding("missing-metadata", path, message)

    def read(
        self, argument: object, path: str, any_kind: bool = False
    ) -> Iterator[Finding]:
        for ref in argument_refs(argument):
            kind = self.kinds.get(ref.name)
            if kind != ref.kind and not (kind and any_kind and ref.kind == "tensor"):
                yield self._misread(ref, path)

    def read_added_fields(self, owner: object, path: str) -> Iterator[Finding]:
        """Any that the schema has gained may name a value. Arguments are read whole."""
        for place, _, held in used_additions(owner, (s.Graph, s.Node, s.Argument)):
            yield from self.read(held, path + place[1:])

    def _misread(self, ref: Ref, path: str) -> Finding:
        name = quoted(ref.name)
        if kind := self.kinds.get(ref.name):
            message = f"{name} is a {kind}, and is read as a {ref.kind}"
            return Finding("wrong-kind", path, message)
        if ref.name in self.outputs:
            message = f"{name} is read before the node that defines it"
            return Finding("use-before-definition", path, message)
        return Finding("undefined-value", path, f"{name} is not defined in this graph")


def check_name(name: str, path: str) -> Iterator[Finding]:
    if not name.isidentifier():
        message = f"{quoted(name)} is no identifier, and torch writes it into code"
        yield Finding("bad-name", path, message)


@functools.lru_cache(maxsize=4096)
def _is_target(text: str) -> bool:
    return bool(_TARGET.fullmatch(text))


def _has_several_results(node: s.Node) -> bool:
    """Only then does torch give a node a name apart from its result's."""
    return len(node.outputs) > 1 or any(type(x.value) is list for x in node.outputs)


def _check_node_names(node: s.Node, path: str) -> Iterator[Finding]:
    if not _is_target(node.target):
        message = f"{quoted(node.target)} cannot name an operator"
        yield Finding("bad-name", f"{path}.target", message)
    if node.name:
        yield from check_name(node.name, f"{path}.name")
    for index, item in enumerate(node.inputs):
        if item.name and not item.name.isidentifier():
            yield from check_name(item.name, f"{path}.inputs[{index}].name")


def fault_of(meta: s.TensorMeta) -> str | None:
    if meta.dtype == _UNKNOWN_DTYPE:
        return "the dtype is UNKNOWN"
    if len(meta.sizes) != len(meta.strides) and meta.layout == s.Layout.Strided:
        return f"there are {len(meta.sizes)} sizes and {len(meta.strides)} strides"
    for size in meta.sizes:
        if size.type == "as_int" and size.value < 0:
            return "a size is negative"
    return None
