"""A node's arguments as the schema's `Argument`."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch

import pt2schema as s
from pt2kit.ir.arguments import value_names
from pt2kit.torch import compat
from pt2kit.torch.enums import DTYPES, LAYOUTS, MEMORY_FORMATS, stored_device
from pt2kit.torch.errors import SerializeError
from pt2kit.torch.handlers import handler_of
from pt2kit.torch.targets import schema_of, target_name

POSITIONAL, KEYWORD = s.ArgumentKind.POSITIONAL, s.ArgumentKind.KEYWORD

_LITERALS: dict[type, Callable[[Any], s.Argument]] = {
    type(None): lambda _: s.Argument(as_none=True),
    bool: lambda v: s.Argument(as_bool=v),
    int: lambda v: s.Argument(as_int=v),
    float: lambda v: s.Argument(as_float=v),
    str: lambda v: s.Argument(as_string=v),
    complex: lambda v: s.Argument(as_complex=s.ComplexValue(real=v.real, imag=v.imag)),
    torch.dtype: lambda v: s.Argument(as_scalar_type=DTYPES.stored(v)),
    torch.layout: lambda v: s.Argument(as_layout=LAYOUTS.stored(v)),
    torch.memory_format: lambda v: s.Argument(
        as_memory_format=MEMORY_FORMATS.stored(v)
    ),
    torch.device: lambda v: s.Argument(as_device=stored_device(v)),
}
# The variant of a list whose elements all have one variant.
_LISTS = {
    "as_bool": "as_bools",
    "as_int": "as_ints",
    "as_float": "as_floats",
    "as_string": "as_strings",
    "as_tensor": "as_tensors",
    "as_ints": "as_int_lists",
    "as_floats": "as_float_lists",
    "as_tensors": "as_nested_tensors",
}
# A literal's variant, its symbolic twin's, and the union that holds either.
_SYMBOLIC: tuple[tuple[str, str, Any], ...] = (
    ("as_int", "as_sym_int", s.SymIntArgument),
    ("as_float", "as_sym_float", s.SymFloatArgument),
    ("as_bool", "as_sym_bool", s.SymBoolArgument),
)
_NAMED = {"as_tensor", "as_sym_int", "as_sym_float", "as_sym_bool", "as_custom_obj"}
_EMPTY_LISTS = {
    "BoolType": "as_bools",
    "IntType": "as_ints",
    "SymIntType": "as_ints",
    "NumberType": "as_ints",
    "FloatType": "as_floats",
    "StringType": "as_strings",
}


class ArgumentWriter:
    """Writes the arguments of one graph, whose attributes `module` holds."""

    def __init__(
        self,
        inline_objects: dict[str, Any],
        write_graph: Callable[[torch.fx.GraphModule], s.Graph],
        module: torch.nn.Module | None = None,
    ) -> None:
        self.references: dict[torch.fx.Node, s.Argument] = {}
        self._inline_objects = inline_objects
        self._write_graph = write_graph
        self._module = module

    def named(
        self, name: str, value: Any, kind: s.ArgumentKind, declared: Any = None
    ) -> s.NamedArgument:
        return s.NamedArgument(name=name, arg=self.write(value, declared), kind=kind)

    def write(self, value: Any, declared: Any = None) -> s.Argument:
        """`declared` is the type in the operator's schema, if there is one."""
        if isinstance(value, torch.fx.Node):
            return self.references.get(value) or self._attribute(value)
        if literal := _LITERALS.get(type(value)):
            return literal(value)
        if isinstance(value, list | tuple):
            return self._list(value, declared)
        if isinstance(value, dict) and all(isinstance(key, str) for key in value):
            inner = {key: self.write(item) for key, item in value.items()}
            return s.Argument(as_string_to_argument=inner)
        return self._object(value)

    def attribute(self, node: torch.fx.Node) -> Any:
        """What a `get_attr` node reads."""
        return operator.attrgetter(str(node.target))(self._module)

    def _attribute(self, node: torch.fx.Node) -> s.Argument:
        if node.op != "get_attr":
            raise SerializeError(f"the format cannot refer to {node.name!r} as a whole")
        attribute = self.attribute(node)
        if not isinstance(attribute, torch.fx.GraphModule):
            raise SerializeError(
                f"the attribute {node.target!r} is a {type(attribute).__qualname__}; "
                "a graph can hold only subgraphs, and takes tensors as inputs"
            )
        graph = self._write_graph(attribute)
        return s.Argument(as_graph=s.GraphArgument(name=str(node.target), graph=graph))

    def _object(self, value: Any) -> s.Argument:
        if (
            isinstance(value, compat.HigherOrderOperator)
            or handler_of(value)
            or schema_of(value) is not None
        ):
            return s.Argument(as_operator=target_name(value))
        if class_name := compat.custom_class_name(value):
            name = f"_custom_obj_{len(self._inline_objects)}"
            self._inline_objects[name] = value
            custom = s.CustomObjArgument(name=name, class_fqn=class_name)
            return s.Argument(as_custom_obj=custom)
        for plain in (int, float, str):  # such as numpy.float64
            if isinstance(value, plain):
                return self.write(plain(value))
        raise SerializeError(f"an argument cannot be a {type(value).__qualname__}")

    def _list(self, values: Sequence[Any], declared: Any) -> s.Argument:
        if not values:
            return _variant(_EMPTY_LISTS.get(_element_kind(declared), "as_tensors"), [])
        items = [self.write(value) for value in values]
        variants = {item.type for item in items}
        if len(variants) == 1 and items[0].type in _LISTS:
            return _variant(_LISTS[items[0].type], [item.value for item in items])
        for literal, symbolic, union in _SYMBOLIC:
            if variants <= {literal, symbolic}:
                each = [
                    union(**{literal: i.value}) if i.type == literal else i.value
                    for i in items
                ]
                return _variant(f"{symbolic}s", each)
        return _mixed_list(items, variants, declared)


def _mixed_list(
    items: list[s.Argument], variants: set[Any], declared: Any
) -> s.Argument:
    # The operands of a higher-order operator mix tensors and sizes; all go as tensors.
    if variants <= _NAMED:
        return s.Argument(as_tensors=[_as_tensor(item) for item in items])
    if variants <= _NAMED | {"as_none"}:
        return s.Argument(as_optional_tensors=list(map(_as_optional_tensor, items)))
    if variants == {"as_int", "as_float"} and _element_kind(declared) == "FloatType":
        return s.Argument(as_floats=[float(item.value) for item in items])
    filled = {item.type for item in items if item.value != []}
    if len(filled) == 1 and filled <= {"as_ints", "as_floats"}:
        return _variant(_LISTS[filled.pop()], [item.value for item in items])
    kinds = ", ".join(sorted(variant.removeprefix("as_") for variant in variants))
    raise SerializeError(f"the format has no list of {kinds}")


def _as_tensor(item: s.Argument) -> s.TensorArgument:
    return s.TensorArgument(name=value_names(item)[0])


def _as_optional_tensor(item: s.Argument) -> s.OptionalTensorArgument:
    if item.type == "as_none":
        return s.OptionalTensorArgument(as_none=True)
    return s.OptionalTensorArgument(as_tensor=_as_tensor(item))


def _element_kind(declared: Any) -> str:
    while isinstance(declared, torch.OptionalType | torch.ListType):
        declared = declared.getElementType()
    return "" if declared is None else str(declared.kind())


def _variant(name: str, value: Any) -> s.Argument:
    return s.Argument(**{name: value})
