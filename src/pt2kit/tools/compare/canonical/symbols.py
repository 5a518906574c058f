"""New names for symbols, in the order in which they appear."""

import re

import pt2schema as s
from pt2kit.ir.sizes import parsed
from pt2kit.syntax import expressions
from pt2kit.tools.compare.normal.symbols import Symbols, arranged

# torch tells data-dependent and float symbols from sizes by their first letters.
_FAMILY = re.compile(r"zuf|zf|u")


class SymbolRenamer:
    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._names: dict[str, str] = {}
        self._counts: dict[str, int] = {}
        self._texts: dict[str, str] = {}

    def rename(self, size: s.SymExpr) -> s.SymExpr:
        size.expr_str = self._texts.get(size.expr_str) or self.text(size.expr_str)
        return size

    def text(self, old: str) -> str:
        if old not in self._texts:
            self._texts[old] = self._renamed(old)
        return self._texts[old]

    def ranges(self) -> dict[str, s.RangeConstraint]:
        """Those of the symbols that were met. torch finds a range by its exact text."""
        found = {
            expressions.to_infix(expressions.rename_symbols(parsed(k), self._names)): v
            for k, v in self._symbols.used_ranges()
        }
        return {key: found[key] for key in sorted(found)}

    def _renamed(self, text: str) -> str:
        for name in self._symbols.fresh(text):
            family = match[0] if (match := _FAMILY.match(name)) else "s"
            number = self._counts[family] = self._counts.get(family, -1) + 1
            self._names[name] = f"{family}{number}"
        self._symbols.text(text)  # which numbers them
        expr = expressions.rename_symbols(parsed(text), self._names)
        count = len(expressions.symbols(expr))
        if not count:
            return text
        if count > 1:  # sympy ordered the terms by their old names
            _, expr = arranged(expr, str)
        is_srepr = "Symbol(" in text
        return expressions.to_srepr(expr) if is_srepr else expressions.to_infix(expr)
