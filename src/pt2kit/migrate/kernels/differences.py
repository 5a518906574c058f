"""Where an operator computes something else on another release, as measured on the CPU.

`make kernels` writes differences.tsv. Each operator that was measured has a row of its
own, then one for each difference. That ends with patterns, which have a letter for each
release of the first line. Releases that agreed on a case share a letter.
"""

from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from pt2kit.migrate.releases import Release

TABLE = Path(__file__).with_suffix(".tsv")
RAISES = "!"
UNMEASURED = "-"
_MODES = "approximate", "mode", "reduce", "rounding_mode", "training"
_NUMBERS = "start", "end", "step"


class Difference(NamedTuple):
    aspect: str  # "values", "dtype", "shape", "layout" or "raises"
    result: int
    condition: str  # a key of CONDITIONS
    dtype: str  # of the leading operand
    modes: frozenset[str]  # of a call that showed it


LAYOUTS = "transposed", "channels_last", "heads_last", "spaced"
CONDITIONS = {
    "ordinary": "ordinary inputs",
    "mixed": "operands of different dtypes",
    "masked": "a query whose keys are all masked",
    "nan": "NaN",
    "infinite": "infinities",
    "large": "values in the hundreds",
    "huge": "values near the dtype's largest",
    "small": "values of 0.001 and less",
    "tiny": "values whose squares underflow",
    "zeros": "a row of zeros",
    "empty": "an empty tensor",
    **dict.fromkeys(LAYOUTS, "an operand that is not contiguous"),
}


def dim_orders(rank: int) -> dict[str, list[int]]:
    """The dense layouts that are measured: dimensions, from the largest stride down."""
    dims = list(range(rank))
    orders = {"ordinary": dims}
    if rank > 1:
        orders["transposed"] = [*dims[:-2], dims[-1], dims[-2]]
    if rank > 3:
        orders["channels_last"] = [0, *dims[2:], 1]
    if rank > 2:  # as attention takes them
        orders["heads_last"] = [*dims[:-3], dims[-2], dims[-3], dims[-1]]
    return orders


def modes(literals: Mapping[str, Any], dtypes: Mapping[str, str]) -> frozenset[str]:
    """What chooses among a call's kernels: "reduce=sum", "index=int32", "end=float"."""
    found = {f"{name}={literals[name]}" for name in _MODES if literals.get(name)}
    found |= {f"{name}=float" for name in _NUMBERS if type(literals.get(name)) is float}
    if dtypes.get("index", "int64") != "int64":
        found.add(f"index={dtypes['index']}")
    return frozenset(found)


@lru_cache(maxsize=8192)
def differences(name: str, source: Release, target: Release) -> tuple[Difference, ...]:
    """What a call that ran on `source` may do otherwise on `target`."""
    releases, rows = _table()
    if str(source) not in releases or str(target) not in releases:
        return ()
    here, there = releases.index(str(source)), releases.index(str(target))
    found = []
    for row in (row for each in _stand_ins(name) for row in rows[each]):
        aspect, result, condition, dtype, mode, patterns = row.split("\t")
        pairs = ((pattern[here], pattern[there]) for pattern in patterns.split())
        if any(was.isalpha() and now not in (was, UNMEASURED) for was, now in pairs):
            chosen = frozenset(mode.split())
            found.append(Difference(aspect, int(result), condition, dtype, chosen))
    return tuple(found)


def _stand_ins(name: str) -> list[str]:
    """What was not measured is taken to be as its out-of-place form or other overloads."""
    rows = _table()[1]
    if not name.startswith("aten."):
        return []
    base, _, overload = name.rpartition(".")
    functional = base if base.endswith("__") else base.removesuffix("_")
    for each in f"{functional}.{overload}", name:
        if each in rows:
            return [each]
    return [each for each in rows if each.startswith(f"{functional}.")]


@cache
def _table() -> tuple[list[str], dict[str, list[str]]]:
    header, *lines = TABLE.read_text(encoding="utf-8").splitlines()
    rows: dict[str, list[str]] = {}
    for line in lines:
        name, _, row = line.partition("\t")
        rows.setdefault(name, []).extend([row] if row else [])
    return header.split(), rows
