"""Each expression can be read, and each symbol has a range."""

from collections.abc import Iterator, Sequence

import pt2schema as s
from pt2kit.errors import FormatError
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
    for path, part in [*graphs, ("$", program)]:
        found = s.walk(part, s.SymExpr, skip=s.Graph)
        faults = {
            text: list(_faults(text, ranged))
            for text in dict.fromkeys([each.expr_str for each in found])
            if text not in seen
        }
        seen.update(faults)
        if any(faults.values()):  # paths are slow to find
            for place, each in s.walk_paths(part, s.SymExpr, skip=s.Graph):
                place = path + place[1:].removesuffix(".as_expr")
                for code, message in faults.pop(each.expr_str, ()):
                    yield Finding(code, place, message)


def _faults(text: str, ranged: set[str]) -> Iterator[tuple[str, str]]:
    try:
        names = symbols(parsed(text))
    except FormatError as error:
        yield "bad-expression", str(error)
        return
    for name in names:
        if name not in ranged:
            ranged.add(name)
            yield "missing-range", f"{quoted(name)} has no entry in range_constraints"
