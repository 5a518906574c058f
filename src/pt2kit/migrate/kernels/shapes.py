"""What a tensor's recorded sizes and strides say, whatever its symbols stand for."""

import itertools
import operator
import zlib
from collections.abc import Mapping, Sequence
from functools import lru_cache

import pt2schema as s
from pt2kit.errors import Error
from pt2kit.ir.sizes import parsed
from pt2kit.migrate.kernels.differences import dim_orders
from pt2kit.syntax import expressions


def typical_sizes(sizes: Sequence[s.SymInt]) -> list[int] | None:
    """With each symbol at a large value of its own, so that no two meet by chance."""
    try:
        return [
            (
                _typical_value(size.as_expr.expr_str)
                if size.type == "as_expr"
                else size.as_int
            )
            for size in sizes
        ]
    except (Error, ArithmeticError, ValueError):
        return None


@lru_cache(maxsize=1024)
def _typical_value(text: str) -> int:
    expr = parsed(text)
    names = expressions.symbols(expr)
    values = {
        name: 10_000 + zlib.crc32(ascii(name).encode()) % 1_000_000 for name in names
    }
    return int(expressions.evaluate(expr, values))


def layouts_of(meta: s.TensorMeta) -> set[str]:
    """Those of `dim_orders` that the tensor has: several, where a size is 1."""
    sizes, strides = typical_sizes(meta.sizes), typical_sizes(meta.strides)
    if sizes is None or strides is None or len(sizes) != len(strides):
        return set()
    # A slice, such as the query of a packed projection, keeps the order of the whole.
    return {
        layout
        for layout, order in dim_orders(len(sizes)).items()
        if _descends([strides[dim] for dim in order if sizes[dim] != 1])
    }


def is_contiguous(meta: s.TensorMeta) -> bool:
    sizes, strides = typical_sizes(meta.sizes), typical_sizes(meta.strides)
    if sizes is None or strides is None:
        return False
    dense = itertools.accumulate(reversed(sizes), operator.mul, initial=1)
    rows = zip(reversed(sizes), reversed(strides), dense, strict=False)
    return all(size == 1 or stride == wanted for size, stride, wanted in rows)


def may_have(meta: s.TensorMeta, layout: str) -> bool:
    """Whether a tensor is like those that were measured in one of `LAYOUTS`."""
    if known := layouts_of(meta):
        return layout in known and "ordinary" not in known
    has_dense_rows = typical_sizes(meta.strides[-1:]) == [1]
    return layout == "heads_last" or not has_dense_rows


def _descends(strides: list[int]) -> bool:
    steps = itertools.pairwise(strides)
    return strides[-1:] in ([], [1]) and all(outer > inner for outer, inner in steps)


def merges_dimensions(before: s.TensorMeta, after: s.TensorMeta) -> bool:
    """A view that only splits dimensions, or adds and drops ones, takes any strides."""
    old, new = typical_sizes(before.sizes), typical_sizes(after.sizes)
    if old is None or new is None:
        return True
    return not _boundaries(old) <= _boundaries(new)


def _boundaries(sizes: list[int]) -> set[int]:
    return set(itertools.accumulate(sizes, operator.mul, initial=1))


def may_be_empty(meta: s.TensorMeta, ranges: Mapping[str, s.RangeConstraint]) -> bool:
    """By its sizes, or by a symbol whose range does not rule out 0."""
    if any(size.type == "as_int" and size.as_int == 0 for size in meta.sizes):
        return True
    texts = (size.as_expr.expr_str for size in meta.sizes if size.type == "as_expr")
    try:
        names = {name for text in texts for name in expressions.symbols(parsed(text))}
    except Error:
        return True
    return any(name not in ranges or (ranges[name].min_val or 0) <= 0 for name in names)
