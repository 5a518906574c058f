"""How far two results lie apart."""

from dataclasses import dataclass
from typing import Any

from pt2kit.archive.tensor import Tensor
from pt2kit.ir.dtypes import DTYPES

# By the bytes of a real number. Kernels sum in different orders, so few bits are left.
_TOLERANCES = {8: 1e-6, 4: 1e-3, 2: 3e-2, 1: 0.25}
_PIECE = 1 << 20  # elements at a time, since each is widened to 8 bytes or more


@dataclass(frozen=True)
class Difference:
    name: str
    agrees: bool
    largest: float | None = None  # among the finite elements; None if nothing lines up
    problem: str | None = None


def compare_results(
    first: dict[str, Any], second: dict[str, Any], tolerance: float | None
) -> list[Difference]:
    """Outputs pair up by their paths, or else in order. What a call changed follows."""
    ours, theirs = first["outputs"], second["outputs"]
    if ours.keys() != theirs.keys() and len(ours) == len(theirs):
        theirs = dict(zip(ours, theirs.values(), strict=True))
    found = []
    changes = first["changed"], second["changed"]
    for verb, note, (a, b) in ("returns", "", (ours, theirs)), (
        "changes",
        " afterwards",
        changes,
    ):
        for name in a | b:
            if name in a and name in b:
                found.append(_compare(name + note, a[name], b[name], tolerance))
            else:
                problem = f"only {'A' if name in a else 'B'} {verb} it"
                found.append(Difference(name + note, False, problem=problem))
    return found


def _compare(name: str, a: Any, b: Any, tolerance: float | None) -> Difference:
    if _described(a) != _described(b):
        return Difference(name, False, problem=f"{_described(a)} and {_described(b)}")
    if not isinstance(a, Tensor):
        return Difference(name, True, 0.0)
    x, y = a.numpy().reshape(-1), b.numpy().reshape(-1)
    if "float" not in a.dtype and "complex" not in a.dtype:
        return _compare_exactly(name, x, y)
    is_complex = "complex" in a.dtype
    if tolerance is None:
        tolerance = _TOLERANCES[DTYPES[a.dtype].itemsize // (1 + is_complex)]
    return _compare_floats(name, x, y, "c16" if is_complex else "f8", tolerance)


def _described(value: Any) -> str:
    if isinstance(value, Tensor):
        return f"{value.dtype}{list(value.shape)}"
    return str(value)


def _compare_exactly(name: str, x: Any, y: Any) -> Difference:
    import numpy as np

    high, low = (pick(x, y).astype("u8") for pick in (np.maximum, np.minimum))
    gaps = high - low  # exact, even where the signed difference overflows
    count = np.count_nonzero(gaps)
    problem = f"{count:,} of {x.size:,} elements differ" if count else None
    return Difference(name, not count, float(gaps.max(initial=0)), problem)


def _compare_floats(
    name: str, x: Any, y: Any, wide: str, tolerance: float
) -> Difference:
    """An element's own size sets its leeway, so that one huge value hides no error."""
    import numpy as np

    starts = range(0, x.size, _PIECE)
    sizes = (np.abs(x[n : n + _PIECE].astype(wide)) for n in starts)
    floor = min(1, max((z[np.isfinite(z)].max(initial=0) for z in sizes), default=0))
    largest, beyond, unmatched = 0.0, 0, 0
    for start in starts:
        a, b = (each[start : start + _PIECE].astype(wide) for each in (x, y))
        finite = np.isfinite(a) & np.isfinite(b)
        unmatched += int((~finite & (a != b) & ~(np.isnan(a) & np.isnan(b))).sum())
        with np.errstate(over="ignore"):
            gaps = np.abs(a[finite] - b[finite])
        beyond += int((gaps > tolerance * np.maximum(np.abs(a[finite]), floor)).sum())
        largest = max(largest, float(gaps.max(initial=0)))
    counts = {"differ in a NaN or an infinity": unmatched}
    counts[f"are beyond the tolerance {tolerance:g}"] = beyond
    problems = [f"{n:,} of {x.size:,} elements {how}" for how, n in counts.items() if n]
    return Difference(name, not problems, largest, "; ".join(problems) or None)
