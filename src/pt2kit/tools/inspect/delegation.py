"""Which backend runs which operators, through delegates that nest."""

from collections import Counter
from collections.abc import Iterator

from pt2kit.tools.inspect import facts


def nested_delegates(
    program: facts.ProgramSummary, depth: int = 0
) -> Iterator[tuple[int, facts.DelegateSummary]]:
    """Each delegate, followed by those inside it, with how deep it lies."""
    for delegate in program.delegates:
        yield depth, delegate
        yield from nested_delegates(delegate.program, depth + 1)


def operator_tables(
    program: facts.ProgramSummary,
) -> Iterator[tuple[str, str | None, dict[str, int]]]:
    """A title, a backend or None, and the counts of the operators that it runs."""
    by_backend: dict[str, Counter[str]] = {}
    for _, delegate in nested_delegates(program):
        counts = by_backend.setdefault(delegate.backend, Counter())
        counts.update(delegate.program.cpu_operators)
    for backend, counts in by_backend.items():
        yield f"Delegated to {backend}", backend, dict(counts.most_common())
    if program.delegates:
        yield "Left on the CPU", None, program.cpu_operators
    elif program.producer.startswith("ExecuTorch"):
        yield "Operators, all on the CPU", None, program.operators
    else:
        yield "Operators", None, program.operators
