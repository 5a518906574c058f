"""A program's symbols: where they stand, their examples, and their replacement."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import pt2schema as s
from pt2kit.errors import Error
from pt2kit.ir.arguments import held, value_names
from pt2kit.ir.devices import parse_device
from pt2kit.ir.dtypes import DTYPES
from pt2kit.ir.sizes import Sizes, Symbolic, contiguous_strides, parsed, solve_size
from pt2kit.ir.walking import Metadata, value_metadata
from pt2kit.messages import listed
from pt2kit.syntax import expressions as e
from pt2kit.syntax.expressions.substitution import literal, normalized

_T = TypeVar("_T")
_NUMBERS: dict[type, type] = {s.SymInt: int, s.SymBool: bool, s.SymFloat: float}
_normalized = functools.lru_cache(maxsize=1024)(normalized)


def tensor_metadata(
    dtype: str | s.ScalarType, shape: Sequence[int | s.SymInt], device: str = "cpu"
) -> s.TensorMeta:
    """The metadata of a contiguous tensor. A symbolic size is given as its `SymInt`."""
    if not isinstance(dtype, s.ScalarType) and (dtype := str(dtype)) not in DTYPES:
        raise Error(f"{dtype!r} is no dtype; there are {listed(DTYPES, 30)}")
    sizes = list(map(_size, shape))
    return s.TensorMeta(
        dtype=DTYPES[dtype].number if isinstance(dtype, str) else dtype,
        sizes=sizes,
        requires_grad=False,
        device=parse_device(device),
        strides=contiguous_strides(sizes),
        storage_offset=s.SymInt(as_int=0),
        layout=s.Layout.Strided,
    )


def _size(size: Any) -> s.SymInt:
    if isinstance(size, s.SymInt):
        return s.transform(size, {})
    if not hasattr(size, "__index__") or size < 0:
        raise Error(f"{size!r} is no size; give an int from 0, or a SymInt")
    return s.SymInt(as_int=int(size))


def symbolic_size(expr: e.Expr, example: int | None) -> s.SymInt:
    hint = None if example is None else s.SymExprHint(as_int=example)
    return s.SymInt(as_expr=s.SymExpr(expr_str=e.to_srepr(expr), hint=hint))


def expression_of(size: Symbolic) -> e.Expr:
    value = size.value
    if isinstance(value, s.SymExpr):
        return parsed(value.expr_str)
    return literal(value)


def symbols_in(value: Any) -> set[str]:
    """The symbols in any object of the schema, or in a list of them."""
    found = (
        held(value, s.SymExpr) if isinstance(value, list) else s.walk(value, s.SymExpr)
    )
    texts = {each.expr_str for each in found}
    return {name for text in texts for name in e.symbols(parsed(text))}


def depends_on_data(symbol: str) -> bool:
    """torch calls these unbacked, and tells them by their names."""
    return symbol.startswith(("u", "zuf"))


def sizes_of(metadata: Metadata | None) -> list[s.SymInt]:
    """A tensor's dimensions, or the one number that a symbolic int is."""
    if isinstance(metadata, s.TensorMeta):
        return metadata.sizes
    return [metadata] if isinstance(metadata, s.SymInt) else []


def input_sizes(graph: s.Graph) -> list[s.SymInt]:
    names = value_names(graph.inputs)
    return [size for x in names for size in sizes_of(value_metadata(graph, x))]


def example_sizes(sizes: Sequence[s.SymInt]) -> dict[str, int]:
    """The value that each symbol had at export, as far as these sizes' hints tell."""
    found: dict[str, int] = {}
    for size in sizes:
        if size.type == "as_expr" and (hint := size.as_expr.hint):
            solve_size(expression_of(size), int(hint.value), found)
    return found


def same_size(first: Symbolic, second: Symbolic) -> bool:
    """Whether two sizes are surely equal, in whatever order their terms stand."""
    if first == second:
        return True
    return _normalized(expression_of(first)) == _normalized(expression_of(second))


def substitute(value: _T, sizes: Mapping[str, int | float | s.SymInt]) -> _T:
    """A copy of a size, of metadata or of a graph, with symbols replaced.

    A size that has no symbol left becomes fixed. The others lose their hints.
    """
    values = {
        name: expression_of(size) if isinstance(size, s.SymInt) else size
        for name, size in sizes.items()
    }
    return rewrite_sizes(value, lambda expr: e.substitute(expr, values), {})


def rewrite_sizes(value: _T, change: Callable[[e.Expr], e.Expr], examples: Sizes) -> _T:
    """A copy with each expression changed, and with the hints that `examples` give."""

    @functools.cache
    def rewritten(text: str) -> tuple[str | None, Any] | None:
        expr = change(old := parsed(text))
        names = set(e.symbols(expr))
        example = e.evaluate(expr, examples) if examples.keys() >= names else None
        if expr == old:
            return None if example is None or not names else (text, example)
        return e.to_srepr(expr) if names else None, example

    def size(old: Any) -> Any:
        if old.type != "as_expr" or not (new := rewritten(old.as_expr.expr_str)):
            return old
        (text, example), number = new, _NUMBERS[type(old)]
        known = {} if example is None else {f"as_{number.__name__}": number(example)}
        if text is None:
            return type(old)(**known)
        old.as_expr.expr_str = text
        old.as_expr.hint = s.SymExprHint(**known) if known else None
        return old

    return s.transform(value, dict.fromkeys(_NUMBERS, size))


def drop_unused_ranges(program: s.ExportedProgram) -> None:
    if ranges := program.range_constraints:
        used = symbols_in(program.graph_module)
        program.range_constraints = {
            text: limits
            for text, limits in ranges.items()
            if used.issuperset(e.symbols(parsed(text)))
        }
