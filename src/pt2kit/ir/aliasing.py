"""Which tensors of a graph share memory, from the operators' schemas."""

import enum
from collections.abc import Iterator
from typing import NamedTuple

import pt2schema as s
from pt2kit.ir.arguments import argument_refs, named_arguments, value_names
from pt2kit.ir.operator_schemas import OperatorSchema, find_schema
from pt2kit.ir.walking import defined_names, subgraphs
from pt2kit.on_demand import regex

# What the schemas do not tell. These declare a view, and copy where they must:
_VIEW_OR_COPY = regex(
    r"aten\.(to|contiguous|reshape|reshape_as|flatten|ravel|coalesce|pin_memory"
    r"|resolve_conj|resolve_neg|_autocast_to_\w+)\."
)
# and these declare none, yet may return an argument or a view of it.
_UNDECLARED = regex(
    r"aten\.(type_as|einsum|broadcast_tensors|meshgrid|sum_to_size|to_dense|dequantize"
    r"|data|lift|_unsafe_view|unsafe_\w+|atleast_\dd|(un)?flatten_dense_tensors|_cast_\w+"
    r"|_reshape_from_tensor|align_as|align_tensors|set|_to_cpu)\."
)
_CALLS_A_SUBGRAPH_ONCE = regex(r"higher_order\.(cond|wrap_with_\w+)")


class Kind(enum.Enum):
    SAME = enum.auto()  # the very tensor, as the result of an in-place operator is
    VIEW = enum.auto()
    MAYBE = enum.auto()  # it depends on strides, or nothing is known of the operator


class Alias(NamedTuple):
    kind: Kind
    sources: list[str]  # one, unless the kind is MAYBE


def alias_of(node: s.Node, graph: s.Graph) -> Alias | None:
    """What a node's results share memory with. None if they are new."""
    schema = find_schema(node.target)
    if schema is None or schema.is_variadic:
        is_call = schema and _CALLS_A_SUBGRAPH_ONCE.fullmatch(schema.name)
        if is_call and all(_returns_new_tensors(x.graph) for x in subgraphs(node)):
            return None
        return Alias(Kind.MAYBE, list(_tensors(node.inputs)))
    if not schema.aliased:
        is_tagged = "maybe_aliasing_or_mutating" in schema.tags
        # The batch norms have that tag for their running statistics.
        if _UNDECLARED.match(schema.name) or (is_tagged and "norm" not in schema.name):
            return Alias(Kind.MAYBE, list(_tensors(node.inputs)))
        return None
    aliased = {parameter.name for parameter in schema.aliased}
    sources = list(_tensors([item for item in node.inputs if item.name in aliased]))
    if len(sources) != 1:
        return Alias(Kind.MAYBE, sources)
    if schema.name.startswith("aten.to."):
        return _conversion_alias(node, graph, sources[0])
    return Alias(_declared_kind(schema), sources)


def _declared_kind(schema: OperatorSchema) -> Kind:
    if _VIEW_OR_COPY.match(schema.name):
        return Kind.MAYBE
    if schema.written:
        return Kind.MAYBE if "inplace_view" in schema.tags else Kind.SAME
    return Kind.VIEW


def _conversion_alias(node: s.Node, graph: s.Graph, source: str) -> Alias | None:
    """`to` returns its argument if nothing is to change."""
    before, *after = map(graph.tensor_values.get, [source, *defined_names(node)])
    if before is None or len(after) != 1 or after[0] is None:
        return Alias(Kind.MAYBE, [source])
    arguments = named_arguments(node)
    if arguments.get("copy") or before.dtype != after[0].dtype:
        return None
    stays = before.device == after[0].device and not arguments.get("memory_format")
    return Alias(Kind.SAME if stays else Kind.MAYBE, [source])


def _tensors(inputs: list[s.NamedArgument]) -> Iterator[str]:
    return (ref.name for ref in argument_refs(inputs) if ref.kind == "tensor")


def _returns_new_tensors(graph: s.Graph) -> bool:
    """Whether no output shares memory with an input, or with another output."""
    groups = AliasGroups()
    for node in graph.nodes:
        if alias := alias_of(node, graph):
            groups.join(alias.sources + defined_names(node))
    outputs = [groups.leader(name) for name in value_names(graph.outputs)]
    inputs = {groups.leader(name) for name in value_names(graph.inputs)}
    return len(set(outputs)) == len(outputs) and inputs.isdisjoint(outputs)


class AliasGroups:
    """Sets of values that may share memory."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}
        self._members: dict[str, set[str]] = {}

    def leader(self, name: str) -> str:
        while name in self._parents:
            name = self._parents[name]
        return name

    def members(self, name: str) -> set[str]:
        """The set itself, from which the caller may take what it no longer needs."""
        return self._members.setdefault(self.leader(name), {name})

    def join(self, names: list[str]) -> None:
        leaders = dict.fromkeys(map(self.leader, names))
        ranked = sorted(leaders, key=lambda name: -len(self.members(name)))
        for other in ranked[1:]:
            self._members[ranked[0]] |= self._members.pop(other)
            self._parents[other] = ranked[0]
