"""Differences in the fields, variants and members that the schema gained."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import pt2schema as s
from pt2kit.ir.arguments import held
from pt2kit.ir.formatting import format_argument
from pt2kit.tools.compare.diff.alignment import Side
from pt2kit.tools.compare.normal.additions import value_text
from pt2kit.tools.compare.normal.dataflow import Added
from pt2kit.tools.compare.normal.symbols import Symbols


class AddedPair(NamedTuple):
    """What each side has in one place. None where it has the default."""

    label: str
    old: Added | None
    new: Added | None

    @property
    def is_field(self) -> bool:
        return any(x and x.addition.kind == "field" for x in (self.old, self.new))

    def expressions(self) -> Iterator[list[str]]:
        for added in self.old, self.new:
            yield [x.expr_str for x in held(added.value if added else None, s.SymExpr)]

    def shown(
        self, old: Side, new: Side, symbols: tuple[Symbols, Symbols]
    ) -> tuple[str | None, str | None]:
        """A text for each side, equal if they hold the same, wired alike."""

        def ours(name: str) -> str:
            index, result = old.flow.values.get(name, (-1, None))
            return repr(name if index < 0 else (old.partners.get(index), result))

        def theirs(name: str) -> str:
            return repr(new.flow.values.get(name, name))

        before = self.old and value_text(self.old.value, ours, symbols[0].text)
        after = self.new and value_text(self.new.value, theirs, symbols[1].text)
        if before == after:
            return None, None
        first, second = (x and format_argument(x.value) for x in (self.old, self.new))
        return first, f"another {second}" if first == second else second


def added_pairs(old: Iterable[Added], new: Iterable[Added]) -> list[AddedPair]:
    ours, theirs = ({added.label: added for added in side} for side in (old, new))
    return [AddedPair(key, ours.get(key), theirs.get(key)) for key in ours | theirs]
