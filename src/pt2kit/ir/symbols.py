"""A program's symbols: where they stand, their examples, and their replacement."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import pt2schema as s
from pt2kit.errors import Error
from pt2kit.ir.arguments import held, value_names
from pt2kit.ir.devices import parse_device
from pt2kit.ir.dtypes import spelled_dtype
from pt2kit.ir.sizes import Sizes, Symbolic, contiguous_strides, parsed, solve_size
from pt2kit.ir.walking import Metadata, value_metadata
from pt2kit.messages import listed, quoted
from pt2kit.syntax import expressions as e
from pt2kit.syntax.expressions.substitution import literal, normalized

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

_T = TypeVar("_T")
_NUMBERS: dict[type, type] = {s.SymInt: int, s.SymBool: bool, s.SymFloat: float}
_ANY_SIZE = 1009  # stands for one without an example, to learn the type of a formula
_normalized = functools.lru_cache(maxsize=1024)(normalized)


def tensor_metadata(
    dtype: "str | s.ScalarType | DTypeLike",
    shape: Sequence[int | s.SymInt],
    device: str = "cpu",
) -> s.TensorMeta:
    """The metadata of a contiguous tensor. A symbolic size is given as its `SymInt`."""
    if not isinstance(shape, Iterable) or isinstance(shape, str):
        raise Error(f"a shape is a list of sizes, not {shape!r}")
    sizes = list(map(_size, shape))
    return s.TensorMeta(
        dtype=spelled_dtype(dtype),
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
        raise Error(
            f"{size!r} is no size; give an int from 0, or a SymInt from metadata, "
            "new_size or derived_size"
        )
    return s.SymInt(as_int=int(size))


def derived_size(formula: str, /, **sizes: int | s.SymInt) -> s.SymInt:
    """The size that a formula such as "2*n + 1" gives, where `n=` is fixed or symbolic."""
    given = {name: _size(size) for name, size in sizes.items()}
    template = parsed(formula)
    if missing := [name for name in e.symbols(template) if name not in given]:
        raise Error(f"{quoted(formula)} needs {listed(missing)}, each as a keyword")
    examples = {name: _example(size) for name, size in given.items()}
    known = {name: x for name, x in examples.items() if x is not None}
    example = e.evaluate(template, dict.fromkeys(given, _ANY_SIZE) | known)
    if type(example) is not int:
        raise Error(f"{quoted(formula)} gives no whole number; // divides sizes")
    expr = e.substitute(template, {k: expression_of(x) for k, x in given.items()})
    if isinstance(expr, e.Integer):
        return _size(expr.value)
    return symbolic_size(expr, example if len(known) == len(given) else None)


def _example(size: s.SymInt) -> int | None:
    if size.type == "as_int":
        return size.as_int
    return int(hint.value) if (hint := size.as_expr.hint) else None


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
    for name, size in sizes.items():
        if not isinstance(size, int | float | s.SymInt):
            raise Error(f"{name} can become a number or a SymInt, not {size!r}")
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
