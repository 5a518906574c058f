"""Make nodes from Python values, with names that the program does not use yet."""

import builtins
import copy
import keyword
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pt2schema as s
from pt2kit.errors import Error
from pt2kit.ir.arguments import Ref, value_names
from pt2kit.ir.effects import passing
from pt2kit.ir.operators import short_target
from pt2kit.ir.unknown import struct_type
from pt2kit.ir.walking import VALUE_TABLES, graphs_in

Result = s.TensorMeta | s.SymInt | s.SymBool | s.SymFloat

# fx gives a node of such a name another.
RESERVED_NAMES = frozenset(
    [*keyword.kwlist, *vars(builtins), "inf", "nan", "torch", "device"]
)
RESULT_KINDS: dict[type, str] = {
    s.TensorMeta: "tensor",
    s.SymInt: "sym_int",
    s.SymBool: "sym_bool",
    s.SymFloat: "sym_float",
}
_VARIANTS: dict[type, str] = {
    bool: "as_bool",
    int: "as_int",
    float: "as_float",
    str: "as_string",
    s.ScalarType: "as_scalar_type",
    s.MemoryFormat: "as_memory_format",
    s.Layout: "as_layout",
    s.Device: "as_device",
    s.GraphArgument: "as_graph",
    s.TensorArgument: "as_tensor",
    s.SymIntArgument: "as_sym_int",
    s.SymBoolArgument: "as_sym_bool",
    s.SymFloatArgument: "as_sym_float",
    s.CustomObjArgument: "as_custom_obj",
}
# Where a node came from. Its other metadata describes the call that it was.
_PLACE_KEYS = "stack_trace", "nn_module_stack", "source_fn_stack", "torch_fn", "custom"


def fresh_name(wanted: str, taken: set[str]) -> str:
    """`wanted`, with a number if it is taken. The result is then taken too."""
    name, number = wanted, len(taken)
    while name in taken:
        name, number = f"{wanted}_{number}", number + 1
    taken.add(name)
    return name


def argument(value: Any) -> s.Argument:
    """The reverse of `python_value`. An `Argument`, or what one holds, will do too."""
    if isinstance(value, s.Argument):
        return copy.deepcopy(value)
    if value is None:
        return s.Argument(as_none=True)
    if isinstance(value, Ref):
        return s.from_dict(s.Argument, {f"as_{value.kind}": _named(value)})
    if isinstance(value, list | tuple):
        return _list_argument([argument(item) for item in value])
    if isinstance(value, complex):
        return s.Argument(as_complex=s.ComplexValue(real=value.real, imag=value.imag))
    if struct_type(value) not in _VARIANTS:
        raise Error(f"a {type(value).__name__} cannot be the argument of a node")
    return s.Argument(**{_VARIANTS[struct_type(value)]: copy.deepcopy(value)})


def _named(ref: Ref) -> dict[str, str]:
    if ref.kind == "custom_obj":
        return {"name": ref.name, "class_fqn": ""}
    return {"name" if ref.kind == "tensor" else "as_name": ref.name}


def _list_argument(items: list[s.Argument]) -> s.Argument:
    variants = {item.type for item in items} or {"as_int"}
    trees = [s.to_dict(item) for item in items]
    if variants == {"as_int", "as_float"}:
        return s.Argument(as_floats=[float(item.value) for item in items])
    if len(variants) == 1 and f"{min(variants)}s" in s.Argument.__variants__:
        values: Any = [item.value for item in items]
        return s.Argument(**{f"{min(variants)}s": values})
    if variants <= {"as_tensor", "as_none"}:
        return s.from_dict(s.Argument, {"as_optional_tensors": trees})
    for kind in "int", "bool", "float":
        if variants == {f"as_{kind}", f"as_sym_{kind}"}:
            mixed = [tree.get(f"as_sym_{kind}", tree) for tree in trees]
            return s.from_dict(s.Argument, {f"as_sym_{kind}s": mixed})
    kinds = " and ".join(sorted(name.removeprefix("as_") for name in variants))
    raise Error(f"a list of {kinds} cannot be the argument of a node")


class NodeBuilder:
    """Makes nodes for the graphs of one program. The caller puts them in their place."""

    def __init__(self, top: s.ExportedProgram | s.Graph) -> None:
        self._taken: set[str] = set()
        for graph in graphs_in(top):
            self._taken.update(value_names(graph.inputs))
            self._taken.update(node.name for node in graph.nodes if node.name)
            for table in VALUE_TABLES:
                self._taken.update(getattr(graph, table))
        self._taken.update(each.name for each in s.walk(top, s.GraphArgument))
        for spec in s.walk(top, s.InputToConstantInputSpec):
            self._taken.add(spec.name)

    def reserve(self, names: Iterable[str]) -> None:
        self._taken.update(names)

    def is_taken(self, name: str) -> bool:
        return name in self._taken

    def fresh_name(self, wanted: str) -> str:
        return fresh_name(re.sub(r"\W", "_", wanted), self._taken)

    def call(
        self,
        graph: s.Graph,
        target: str,
        arguments: Mapping[str, Any] | Iterable[tuple[str, Any]],
        result: Result | Sequence[Result] | None = None,
        *,
        like: s.Node | None = None,
        name: str | None = None,
    ) -> s.Node:
        """A call of `target`, whose results `graph` now describes by copies of `result`.

        `like` is the node whose place in the model's source it takes. A `name` is used as
        it is, for a node that takes over the result of another; else a new one is made.
        """
        name = name or self.fresh_name(name_stem(target))
        if isinstance(result, Sequence):
            named = [(self.fresh_name(f"{name}_{n}"), x) for n, x in enumerate(result)]
        else:
            named = [] if result is None else [(name, result)]
        pairs = arguments.items() if isinstance(arguments, Mapping) else arguments
        kind = None if passing(target) == "name" else s.ArgumentKind.POSITIONAL
        return s.Node(
            target=target,
            inputs=[
                s.NamedArgument(name=key, arg=argument(value), kind=kind)
                for key, value in pairs
            ],
            outputs=[declare(graph, *each) for each in named],
            metadata=place_metadata(like),
            name=name,
        )


def place_metadata(like: s.Node | None) -> dict[str, str]:
    """The metadata that a new node takes from the one whose place it shares."""
    metadata = like.metadata if like else {}
    return {key: metadata[key] for key in _PLACE_KEYS if key in metadata}


def name_stem(target: str) -> str:
    """`add` for `torch.ops.aten.add.Tensor` and for `_operator.add`."""
    short = short_target(target)
    parts = short.split(".")
    stem = parts[1] if short != target and len(parts) > 1 else parts[-1]
    # fx renames a node called after a builtin, such as `max`.
    return f"{stem}_added"


def declare(graph: s.Graph, name: str, result: Result) -> s.Argument:
    """Record a copy of a value's metadata, and give the argument that names it."""
    kind = RESULT_KINDS[struct_type(result)]
    getattr(graph, f"{kind}_values")[name] = s.transform(result, {})
    return argument(Ref(name, kind))
