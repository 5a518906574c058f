"""A call's target and arguments, from the way that one writes them in Python."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import pt2schema as s
from pt2kit.errors import Error
from pt2kit.ir.arguments import Ref
from pt2kit.ir.building import RESULT_KINDS, argument
from pt2kit.ir.devices import parse_device
from pt2kit.ir.dtypes import spelled_dtype
from pt2kit.ir.effects import passing
from pt2kit.ir.operator_schemas import OperatorSchema, find_schema, operator_names
from pt2kit.ir.operators import short_target
from pt2kit.ir.unknown import struct_type
from pt2kit.messages import listed, quoted

_EDGE = "executorch.exir.dialects.edge.ops."
_FUNCTIONS = "torch", "_operator", "math", "memory", "executorch"
_POSITIONAL, _KEYWORD = s.ArgumentKind.POSITIONAL, s.ArgumentKind.KEYWORD


def full_target(target: str, is_edge: bool) -> str:
    """`aten.relu` as `torch.ops.aten.relu.default`, or as its twin in the edge dialect."""
    target = target.replace("::", ".")  # as torch's schemas spell it
    namespace = target.partition(".")[0]
    if not all(part.isidentifier() for part in target.split(".")):
        raise Error(f"{quoted(target)} cannot name an operator")
    if is_compiled(target):
        raise Error(f"only ExecuTorch's own passes make a call of {quoted(target)}")
    if namespace == "operator":
        return f"_{target}"
    name = short_target(target)
    prefix = target.removesuffix(name)
    if not prefix and namespace in _FUNCTIONS:
        return target
    if name.startswith("higher_order."):
        return f"torch.ops.{name}"
    if "." not in name:
        raise Error(f"{quoted(name)} lacks its namespace, as in 'aten.{name}'")
    prefix = prefix or (_EDGE if is_edge else "torch.ops.")
    return f"{prefix}{name}{'.default' if name.count('.') == 1 else ''}"


@contextmanager
def suggesting_overloads(target: str) -> Iterator[None]:
    """A call that names no overload, or none that exists, may have meant another."""
    try:
        yield
    except Error as error:
        base, _, overload = short_target(target).rpartition(".")
        if overload != "default" and find_schema(target):
            raise
        schemas = (find_schema(x) for x in operator_names() if x.startswith(f"{base}."))
        usual = [
            x.name for x in schemas if x and not x.written and "script" not in x.tags
        ]
        if base.count(".") != 1 or usual in ([], [short_target(target)]):
            raise
        raise Error(f"{error}; its overloads are {listed(usual)}") from None


def is_compiled(target: str) -> bool:
    """A delegate or a planned allocation, whose text ExecuTorch has to write."""
    return target.endswith(("higher_order.executorch_call_delegate", "memory.alloc"))


def declared_schema(target: str, release: object) -> OperatorSchema | None:
    """Its schema, if that names its arguments. Another release's says what is wrong."""
    schema = find_schema(target, release) or find_schema(target)
    return None if schema is None or schema.is_variadic else schema


def call_inputs(
    target: str,
    schema: OperatorSchema | None,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
) -> list[s.NamedArgument]:
    if schema is None:
        if short_target(target).startswith("aten."):
            raise Error(f"no release of torch has {quoted(short_target(target))}")
        if args and passing(target) == "name":
            raise Error(
                f"no schema is known for {quoted(short_target(target))}; if it is a "
                "custom operator, pass its arguments by name, in kwargs"
            )
        pairs = [("", value) for value in args] + list(kwargs.items())
        return [named_argument(name, value, None) for name, value in pairs]
    names = [each.name for each in schema.parameters if not each.is_keyword_only]
    if len(args) > len(names):
        raise Error(f"{schema.name} takes only {listed(names)} by position")
    pairs = [*zip(names, args, strict=False), *kwargs.items()]
    return arranged([named_argument(*pair, schema) for pair in pairs], schema)


def spread(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def call_outputs(groups: list[Any], names: Sequence[str]) -> list[s.Argument]:
    """`groups` has each output's metadata, or a list of such. `names` are flat."""
    unused = iter(names)

    def refs(group: Any) -> Any:
        if isinstance(group, list):
            return list(map(refs, group))
        return Ref(next(unused), RESULT_KINDS[struct_type(group)])

    return [argument(refs(group)) for group in groups]


def named_argument(
    name: str, value: Any, schema: OperatorSchema | None
) -> s.NamedArgument:
    """Where the schema asks for a device or a dtype, text will do, and so will numpy's dtypes."""
    parameter = schema and schema.parameter(name)
    if schema and not parameter:
        names = [each.name for each in schema.parameters]
        raise Error(
            f"{schema.name} has no argument {quoted(name)}, only {listed(names, 20)}"
        )
    if name and not name.isidentifier():
        raise Error(f"{quoted(name)} cannot name an argument")
    declared = parameter.type.removesuffix("?") if parameter else ""
    if isinstance(value, str) and declared == "Device":
        value = parse_device(value)
    elif declared == "ScalarType" and not isinstance(value, s.Argument | None):
        value = spelled_dtype(value)
    kind = _KEYWORD if name else _POSITIONAL
    return s.NamedArgument(name=name, arg=argument(value), kind=kind)


def arranged(
    inputs: list[s.NamedArgument], schema: OperatorSchema
) -> list[s.NamedArgument]:
    """In the schema's order, and by position up to the first that is left out."""
    places = {each.name: place for place, each in enumerate(schema.parameters)}
    inputs = sorted(inputs, key=lambda item: places.get(item.name, len(places)))
    for item, parameter in zip(inputs, schema.parameters, strict=False):
        is_next = item.name == parameter.name and not parameter.is_keyword_only
        item.kind = _POSITIONAL if is_next else _KEYWORD
    return inputs


def with_literal(old: s.Argument, name: str, value: int | float) -> s.Argument:
    """A copy in which a symbolic number is this one, spelled as torch would save it."""

    def literal(item: Any) -> Any:
        if item.type != "as_name" or item.value != name:
            return item
        return type(item)(**{f"as_{type(value).__name__}": value})

    def plain(item: s.Argument) -> s.Argument:
        if not item.type.startswith("as_sym_"):
            return item
        held: Any = item.value
        parts = held if isinstance(held, list) else [held]
        if not parts or any(part.type == "as_name" for part in parts):
            return item
        return argument([x.value for x in held] if parts is held else held.value)

    numbers = s.SymIntArgument, s.SymBoolArgument, s.SymFloatArgument
    functions = {**dict.fromkeys(numbers, literal), s.Argument: plain}
    return s.transform(old, functions, skip=s.Graph)
