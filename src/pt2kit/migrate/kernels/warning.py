"""The one message that names every operator which may compute something else."""

import warnings
from collections.abc import Iterable

from pt2kit.errors import ConversionError, KernelWarning
from pt2kit.migrate.kernels.differences import CONDITIONS, Difference
from pt2kit.migrate.releases import Release

_EFFECTS = {
    "values": "other values",
    "dtype": "another dtype",
    "shape": "another shape",
    "raises": "an error",
}


def warn_or_refuse(message: str | None, strict: bool, stacklevel: int) -> None:
    if message and strict:
        raise ConversionError(f"refused in strict mode, since {message}")
    if message:
        warnings.warn(message, KernelWarning, stacklevel=stacklevel + 1)


class Doubts:
    def __init__(self) -> None:
        # For each operator, what it may give, in which dtype, and on what.
        self._found: dict[str, dict[tuple[str, str], set[str]]] = {}

    def add(self, operator: str, dtype: str, differences: Iterable[Difference]) -> None:
        for each in differences:
            effects = self._found.setdefault(operator, {})
            key = _EFFECTS[each.aspect], f" in {dtype}"
            effects.setdefault(key, set()).add(CONDITIONS[each.condition])

    def add_layout(self, operator: str) -> None:
        key = "other values or an error", ""
        cause = "an operand that is laid out differently there"
        self._found.setdefault(operator, {})[key] = {cause}

    def message(self, source: Release, target: Release) -> str | None:
        if not self._found:
            return None
        heading = (
            f"these operators may differ between {source.title} and {target.title}:"
        )
        return "\n".join([heading, *map(self._line, sorted(self._found))])

    def _line(self, operator: str) -> str:
        parts = []
        for (effect, dtype), causes in sorted(self._found[operator].items()):
            # Where ordinary inputs differ, the edges add nothing.
            shown = causes & {CONDITIONS["ordinary"]} or causes
            *others, last = sorted(shown, key=str.lower)
            listing = f"{', '.join(others)} or {last}" if others else last
            parts.append(f"{effect}{dtype}, given {listing}")
        return f"{operator}: {'; '.join(parts)}"
