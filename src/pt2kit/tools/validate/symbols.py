"""Each expression can be read, and each symbol has a range."""

from collections.abc import Iterator, Sequence

import pt2schema as s
from pt2kit.errors import FormatError
from pt2kit.ir.sizes import Symbolic, parsed
from pt2kit.ir.walking import key_step
from pt2kit.messages import quoted
from pt2kit.syntax.expressions import symbols
from pt2kit.tools.validate.findings import Finding


def check_symbols(
    program: s.ExportedProgram, graphs: Sequence[tuple[str, s.Graph]]
) -> Iterator[Finding]:
    """Each bad expression, and each symbol without a range, is reported once."""
    ranged: set[str] = set()
    for text, allowed in program.range_constraints.items():
        path = f"$.range_constraints{key_step(text)}"
        try:
            ranged.update(symbols(parsed(text)))
        except FormatError as error:
            yield Finding("bad-expression", path, str(error))
        low, high = allowed.min_val, allowed.max_val
        if low is not None and high is not None and low > high:
            yield Finding("empty-range", path, f"nothing lies from {low} to {high}")
    for text, path in _first_places(graphs).items():
        try:
            unranged = [name for name in symbols(parsed(text)) if name not in ranged]
        except FormatError as error:
            yield Finding("bad-expression", path, str(error))
            continue
        ranged.update(unranged)
        for name in unranged:
            message = f"{quoted(name)} has no entry in range_constraints"
            yield Finding("missing-range", path, message)


def _first_places(graphs: Sequence[tuple[str, s.Graph]]) -> dict[str, str]:
    places: dict[str, str] = {}

    def is_new(size: Symbolic) -> bool:
        return size.type == "as_expr" and size.as_expr.expr_str not in places

    for path, graph in graphs:
        for name, meta in graph.tensor_values.items():
            sizes = [*meta.sizes, *meta.strides, meta.storage_offset]
            for index, size in enumerate(sizes):
                if is_new(size):
                    place = (
                        f"{path}.tensor_values{key_step(name)}.{_field(meta, index)}"
                    )
                    places[size.as_expr.expr_str] = place
        for table in ("sym_int_values", "sym_bool_values", "sym_float_values"):
            for name, size in getattr(graph, table).items():
                if is_new(size):
                    places[size.as_expr.expr_str] = f"{path}.{table}{key_step(name)}"
    return places


def _field(meta: s.TensorMeta, index: int) -> str:
    stride = index - len(meta.sizes)
    if stride < 0:
        return f"sizes[{index}]"
    return f"strides[{stride}]" if stride < len(meta.strides) else "storage_offset"
