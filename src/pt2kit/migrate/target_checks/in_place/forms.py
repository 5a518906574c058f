"""The out-of-place form of an operator, found in the operators' schemas."""

import re
from collections import defaultdict
from functools import cache

import pt2schema as s
from pt2kit.ir.dtypes import dtype_of
from pt2kit.ir.operator_schemas import (
    OperatorSchema,
    Parameter,
    find_schema,
    operator_names,
)
from pt2kit.migrate.kernels.shapes import is_contiguous

_GIVES_BOOL = re.compile(
    r"aten\.(eq|ne|[lg][te]|not_equal|(less|greater)(_equal)?|logical_\w+)\."
)
_CATEGORIES = ("bool", "int", "float", "complex")


def mutates(target: str) -> bool:
    """Of an operator that is not torch's own, only the name tells: `add_.Tensor`."""
    if schema := find_schema(target):
        return bool(schema.written)
    name = target.rpartition(".")[0]
    return name.endswith("_") and not name.endswith("__")


def out_of_place(node: s.Node, release: object) -> OperatorSchema | None:
    """The operator of that release which takes the same arguments, and writes to none."""
    schema = find_schema(node.target, release) or find_schema(node.target)
    if not schema or schema.written != schema.parameters[:1] or not schema.written:
        return None
    if [each.type for each in (*schema.written, *schema.results)] != ["Tensor"] * 2:
        return None
    return _form(node, schema, schema.parameters, release)


def without_outs(node: s.Node, release: object) -> OperatorSchema | None:
    """The operator of that release which returns what this one writes to `out=`."""
    if not (schema := find_schema(node.target, release) or find_schema(node.target)):
        return None
    kept = tuple(each for each in schema.parameters if not each.is_written)
    return _form(node, schema, kept, release)


def _form(
    node: s.Node,
    schema: OperatorSchema,
    parameters: tuple[Parameter, ...],
    release: object,
) -> OperatorSchema | None:
    namespace, name, overload = schema.name.split(".")
    name = f"__{name[3:]}" if name.startswith("__i") else re.sub("(?<!_)_$", "", name)
    given = {item.name for item in node.inputs}
    # `normal` is another function than `normal_`, whose form is `normal_functional`.
    for family in f"{namespace}.{name}_functional", f"{namespace}.{name}":
        for candidate in [f"{family}.{overload}", *_overloads().get(family, ())]:
            form = find_schema(candidate, release)
            if not form or form.written or len(form.results) != len(schema.results):
                continue
            if _call_shape(form.parameters, given) == _call_shape(parameters, given):
                return form
    return None


def _call_shape(parameters: tuple[Parameter, ...], given: set[str]) -> list[object]:
    return [(x.name, x.type, x.name in given or x.default) for x in parameters]


@cache
def _overloads() -> dict[str, list[str]]:
    found = defaultdict(list)
    for name in operator_names():
        found[name.rpartition(".")[0]].append(name)
    return dict(found)


def result_dtype(form: OperatorSchema, operands: list[s.TensorMeta]) -> s.ScalarType:
    """Out of place. In place it is that of the first operand, however wide the others."""
    first = operands[0]
    if _GIVES_BOOL.match(form.name):
        return s.ScalarType.BOOL
    if form.name.startswith(("aten.cumsum.", "aten.cumprod.")) and _category(first) < 2:
        return s.ScalarType.LONG
    if form.name.startswith(("aten.copy.", "aten.fill.")):
        return first.dtype
    rivals = [x for x in operands if _category(x) == _category(first)]
    is_indexed = any("ind" in p.name for p in form.parameters)
    if is_indexed or len({x.dtype for x in rivals}) == 1:
        return first.dtype
    rivals = [x for x in rivals if x.sizes] or rivals  # one without dimensions yields
    size = max(dtype_of(x.dtype).itemsize for x in rivals)
    widest, *tied = {x.dtype for x in rivals if dtype_of(x.dtype).itemsize == size}
    if tied:  # float16 with bfloat16, or int8 with uint8
        return s.ScalarType.FLOAT if _category(first) == 2 else s.ScalarType.SHORT
    return widest


def dtype_without_out(
    form: OperatorSchema, operands: list[s.TensorMeta], out: s.TensorMeta
) -> s.ScalarType:
    """A pointwise operator computes in its operands' dtype, and then casts to `out`."""
    if "pointwise" not in form.tags or not operands:
        return out.dtype
    operands = sorted(operands, key=_category, reverse=True)
    is_alike = _GIVES_BOOL.match(form.name) or _category(operands[0]) == _category(out)
    return result_dtype(form, operands) if is_alike else out.dtype


def _category(meta: s.TensorMeta) -> int:
    name = dtype_of(meta.dtype).name
    return next(rank for rank, word in enumerate(_CATEGORIES) if word in name)


def keeps_layout(form: OperatorSchema, written: s.TensorMeta) -> bool:
    """Whether the result is laid out as the tensor was, which a later `view` may need."""
    if form.name == "aten.copy.default":
        return True
    follows_input = "pointwise" in form.tags and "masked_fill" not in form.name
    return follows_input or is_contiguous(written)
