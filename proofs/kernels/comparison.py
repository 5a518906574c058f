"""Sort the releases' answers to each case into those that agree."""

import itertools
import string
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pt2kit.migrate.kernels.differences import RAISES, UNMEASURED

# Of the largest value in a result. Less than this is rounding, in another order of work.
TOLERANCES = {"float16": 1e-2, "bfloat16": 4e-2}
TOLERANCE = 1e-3
_RESOLUTIONS = {"float16": 2.0**-23}  # two of the smallest steps
_INEXACT = "float16", "float32", "float64", "bfloat", "complex"

Tensors = list[tuple[str, tuple[int, ...], tuple[int, ...], bytes]]


class Finding(NamedTuple):
    operator: str
    aspect: str  # "values", "dtype", "shape", "layout" or "raises"
    result: int
    condition: str
    dtype: str


def _elements(dtype: str, data: bytes) -> Any:
    if dtype == "bfloat16":
        return (np.frombuffer(data, np.uint16).astype(np.uint32) << 16).view(np.float32)
    halves = {"complex32": "float16", "complex64": "float32", "complex128": "float64"}
    return np.frombuffer(data, halves.get(dtype, dtype))


def same_values(case: Any, these: Tensors, those: Tensors) -> bool:
    for (dtype, sizes, _, data), other in zip(these, those, strict=False):
        if data == other[3] or (dtype, sizes) != other[:2]:
            continue
        if not dtype.startswith(_INEXACT):
            return False
        pair = np.array([_elements(dtype, x) for x in (data, other[3])], np.float64)
        finite = np.isfinite(pair).all(0)
        if not np.array_equal(pair[0, ~finite], pair[1, ~finite], equal_nan=True):
            return False
        pair = pair[:, finite]
        share = max(TOLERANCES.get(x, TOLERANCE) for x in (dtype, case["dtype"]))
        # A result that should be 0 is off by a share of the inputs, not of itself.
        largest = max(np.abs(pair).max(initial=0), min(case["scale"], 1) / 10)
        allowed = max(share * largest, _RESOLUTIONS.get(dtype, 0))
        if np.abs(pair[0] - pair[1]).max(initial=0) > allowed:
            return False
    return True


def _same_dtypes(these: Tensors, those: Tensors) -> bool:
    return all(a[0] == b[0] for a, b in zip(these, those, strict=False))


def _same_shapes(these: Tensors, those: Tensors) -> bool:
    return [a[1] for a in these] == [b[1] for b in those]


def _same_layouts(these: Tensors, those: Tensors) -> bool:
    """A stride says nothing where the size is 1, or where there are no elements."""
    return all(
        size == 1 or one == other
        for a, b in zip(these, those, strict=False)
        if a[1] == b[1] and 0 not in a[1]
        for size, one, other in zip(a[1], a[2], b[2], strict=True)
    )


def _pattern(
    answers: Sequence[Any], result: int, agree: Callable[[Tensors, Tensors], bool]
) -> str:
    """A letter for each release. Those that agree share one."""
    kinds: list[Tensors] = []
    pattern = ""
    for answer in answers:
        if isinstance(answer, str) or result >= len(answer):
            pattern += UNMEASURED
            continue
        own = answer[result]
        alike = (n for n, kind in enumerate(kinds) if kind == own or agree(kind, own))
        if (number := next(alike, len(kinds))) == len(kinds):
            kinds.append(own)
        pattern += string.ascii_lowercase[number]
    return pattern


def compare(case: Any, answers: Sequence[Any]) -> Iterator[tuple[Finding, str]]:
    ran = [answer for answer in answers if not isinstance(answer, str)]
    where = case["condition"], case["dtype"]
    if ran and "raises" in answers:
        marks = (
            (RAISES if x == "raises" else UNMEASURED) if isinstance(x, str) else "a"
            for x in answers
        )
        yield Finding(case["operator"], "raises", 0, *where), "".join(marks)
    if all(answer == ran[0] for answer in ran):
        return
    aspects: dict[str, Callable[[Tensors, Tensors], bool]] = {
        "values": partial(same_values, case),
        "dtype": _same_dtypes,
        "shape": _same_shapes,
        "layout": _same_layouts,
    }
    for result, aspect in itertools.product(range(max(map(len, ran))), aspects):
        pattern = _pattern(answers, result, aspects[aspect])
        if "b" in pattern:
            yield Finding(case["operator"], aspect, result, *where), pattern
