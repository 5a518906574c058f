"""Each expression can be read, and each symbol has a range."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence

import pt2schema as s
from pt2kit.errors import FormatError
from pt2kit.ir.arguments import value_names
from pt2kit.ir.sizes import parsed
from pt2kit.ir.walking import key_step
from pt2kit.messages import quoted
from pt2kit.syntax.expressions import symbols
from pt2kit.tools.validate.findings import Finding


def check_symbols(
    program: s.ExportedProgram, graphs: Sequence[tuple[str, s.Graph]]
) -> Iterator[Finding]:
    """Each bad expression, and each symbol without a range, is reported once."""
    ranged: set[str] = set()
    seen: set[str] = set()
    for text, allowed in program.range_constraints.items():
        path = f"$.range_constraints{key_step(text)}"
        try:
            ranged.update(symbols(parsed(text)))
        except FormatError as error:
            yield Finding("bad-expression", path, str(error))
        low, high = allowed.min_val, allowed.max_val
        if low is not None and high is not None and low > high:
            yield Finding("empty-range", path, f"nothing lies from {low} to {high}")
    layout_symbols = functools.cache(lambda: _layout_symbols(program))
    for path, part in [*graphs, ("$", program)]:
        found = s.walk(part, s.SymExpr, skip=s.Graph)
        faults = {
            text: list(_faults(text, ranged, layout_symbols))
            for text in dict.fromkeys([each.expr_str for each in found])
            if text not in seen
        }
        seen.update(faults)
        if any(faults.values()):  # paths are slow to find
            for place, each in s.walk_paths(part, s.SymExpr, skip=s.Graph):
                place = path + place[1:].removesuffix(".as_expr")
                for code, message in faults.pop(each.expr_str, ()):
                    yield Finding(code, place, message)


def _layout_symbols(program: s.ExportedProgram) -> set[str]:
    """torch gives no range to a symbol that is only a stride or an offset of an input."""

    def named(sizes: list[s.SymInt]) -> Iterator[str]:
        for size in sizes:
            if size.type == "as_expr":
                with contextlib.suppress(FormatError):
                    yield from symbols(parsed(size.as_expr.expr_str))

    graph = program.graph_module.graph
    tensors = filter(None, map(graph.tensor_values.get, value_names(graph.inputs)))
    in_layout: set[str] = set()
    in_sizes: set[str] = set()
    for meta in tensors:
        in_layout.update(named([*meta.strides, meta.storage_offset]))
        in_sizes.update(named(meta.sizes))
    return in_layout - in_sizes


def _faults(
    text: str, ranged: set[str], exempt: Callable[[], set[str]]
) -> Iterator[tuple[str, str]]:
    try:
        names = symbols(parsed(text))
    except FormatError as error:
        yield "bad-expression", str(error)
        return
    for name in names:
        if name not in ranged and name not in exempt():
            ranged.add(name)
            yield "missing-range", f"{quoted(name)} has no entry in range_constraints"
