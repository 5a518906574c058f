"""What a node calls: its operator, its full arguments, and what else the call does."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import pt2schema as s
from pt2kit.errors import Error
from pt2kit.ir.aliasing import alias_of
from pt2kit.ir.arguments import argument_refs, named_arguments
from pt2kit.ir.effects import Effect, effect_of, passing
from pt2kit.ir.operator_schemas import REQUIRED, OperatorSchema, Parameter, find_schema
from pt2kit.ir.operators import short_target
from pt2kit.ir.subgraph_calls import operand_names
from pt2kit.ir.walking import empty_graph, subgraphs
from pt2kit.messages import quoted

# Schemas print these defaults by c10's numbers, which are not those of a file.
_ENUM_DEFAULTS: dict[tuple[str, int], Any] = {
    ("ScalarType", 4): s.ScalarType.LONG,
    ("ScalarType", 6): s.ScalarType.FLOAT,
    ("Layout", 0): s.Layout.Strided,
    ("MemoryFormat", 0): s.MemoryFormat.ContiguousFormat,
}
_ASSERTION = re.compile(
    r"aten\.(_functional)?_?(assert_(async|scalar|tensor_metadata)"
    r"|sym_constrain_range(_for_size)?)\."
)
_SIZE_QUERY = re.compile(r"aten\.sym_(size|stride|numel|storage_offset)\.")
# Outside the namespaces that `effect_of` judges, and known to do nothing else.
_PURE = frozenset(["export.access_subclass_inner_tensor.default"])
_RUNNING_STATISTICS = "running_mean", "running_var"
_NO_GRAPH = empty_graph()


class Operator(NamedTuple):
    """Such as `("aten", "add", "Tensor")`. Only a registered operator has an overload.

    `schema` is None for one that torch does not ship, such as a custom operator.
    """

    namespace: str
    name: str
    overload: str | None
    schema: OperatorSchema | None

    def __str__(self) -> str:
        return ".".join(filter(None, self[:3]))


class Effects(NamedTuple):
    """What a call may do besides computing new values. In doubt, it is listed.

    `writes` names the tensors that it may change, and `aliases` those that its results
    may share memory with. `other` is true if it draws random numbers, asserts, prints,
    switches a mode, or is not known.
    """

    writes: tuple[str, ...]
    aliases: tuple[str, ...]
    other: bool

    @property
    def is_pure(self) -> bool:
        """Whether the call can go if nothing reads its results."""
        return not self.writes and not self.other


def operator_of(node: s.Node | str, release: object = None) -> Operator:
    """The operator of a node or a target, with its schema in `release` or the newest."""
    target = node.replace("::", ".") if isinstance(node, str) else _call(node).target
    if short_target(target).count(".") == 1 and find_schema(f"{target}.default"):
        target += ".default"
    name, schema = short_target(target), find_schema(target, release)
    is_registered = passing(target) == "name" or bool(schema and not schema.is_variadic)
    if is_registered and name.count(".") == 2:
        namespace, base, overload = name.split(".")
        return Operator(namespace, base, overload, schema)
    namespace, _, base = name.rpartition(".")
    return Operator(namespace, base, None, schema)


def _call(node: s.Node) -> s.Node:
    """A value, or the None that is an input's producer, is an easy thing to pass."""
    if not isinstance(node, s.Node):
        raise Error(f"expected a node, not {node!r}")
    return node


def bound_arguments(
    node: s.Node, values: Mapping[str, Any] | None = None, release: object = None
) -> dict[str, Any]:
    """As `named_arguments`, in the schema's order and with every default filled in."""
    schema = find_schema(_call(node).target, release)
    if schema is None or schema.is_variadic:
        raise Error(
            f"no schema gives the arguments of {quoted(short_target(node.target))}; "
            "use call_arguments"
        )
    given = named_arguments(node, values)
    bound = {}
    for parameter in schema.parameters:
        if parameter.name in given:
            bound[parameter.name] = given.pop(parameter.name)
        elif parameter.default is REQUIRED:
            raise Error(f"this call of {schema.name} lacks {quoted(parameter.name)}")
        else:
            bound[parameter.name] = _default(parameter)
    return bound | given


def _default(parameter: Parameter) -> Any:
    value = parameter.default
    if isinstance(value, tuple):
        return list(value)
    return _ENUM_DEFAULTS.get((parameter.type.removesuffix("?"), value), value)


def effects_of(node: s.Node, graph: s.Graph | None = None) -> Effects:
    """Subgraphs count too. With the node's `graph`, a `to` that casts is no alias."""
    alias = alias_of(_call(node), graph or _NO_GRAPH)
    has_tensors = any(ref.kind == "tensor" for ref in argument_refs(node.outputs))
    writes, other = _own_effects(node)
    for inner in (each.graph for each in subgraphs(node)):
        effects = [effects_of(each, inner) for each in inner.nodes]
        other |= any(each.other for each in effects)
        writes += _written_operands(node, inner, effects)
    aliases = alias.sources if alias and has_tensors else []
    return Effects(tuple(dict.fromkeys(writes)), tuple(dict.fromkeys(aliases)), other)


def is_assertion(node: s.Node) -> bool:
    return bool(_ASSERTION.match(short_target(node.target)))


def is_size_query(node: s.Node) -> bool:
    return bool(_SIZE_QUERY.match(short_target(node.target)))


def _own_effects(node: s.Node) -> tuple[list[str], bool]:
    name, schema = short_target(node.target), find_schema(node.target)
    effect = Effect.NONE if name in _PURE else effect_of(name, node)
    if schema and schema.written:
        written = _tensors(node, [each.name for each in schema.written])
        draws = "nondeterministic_seeded" in schema.tags
        return written, draws or not name.startswith("aten.") or not written
    if effect is not Effect.WRITES:
        return [], effect is Effect.ORDERED
    if schema and schema.parameter(_RUNNING_STATISTICS[0]):
        return _tensors(node, _RUNNING_STATISTICS), False
    return _tensors(node, [item.name for item in node.inputs]), True


def _tensors(node: s.Node, arguments: list[str] | tuple[str, ...]) -> list[str]:
    refs = argument_refs([item for item in node.inputs if item.name in arguments])
    return [ref.name for ref in refs if ref.kind == "tensor"]


def _written_operands(
    node: s.Node, inner: s.Graph, effects: list[Effects]
) -> list[str]:
    """The values outside that a subgraph writes to, itself or through a view."""
    written: set[str] = set()
    for each, effect in zip(reversed(inner.nodes), reversed(effects), strict=True):
        written.update(effect.writes)
        if any(ref.name in written for ref in argument_refs(each.outputs)):
            written.update(effect.aliases)
    written &= {ref.name for ref in argument_refs(inner.inputs)}
    if written and (outer := operand_names(node, inner)):
        return [outside for inside, outside in outer.items() if inside in written]
    return _tensors(node, [item.name for item in node.inputs]) if written else []
