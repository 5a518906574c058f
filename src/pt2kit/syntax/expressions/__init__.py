"""Symbolic sizes and conditions, as infix text (to torch 2.5) or `srepr` (from 2.6)."""

from typing import TYPE_CHECKING

from pt2kit.on_demand import load_on_demand

if TYPE_CHECKING:
    from pt2kit.syntax.expressions.evaluation import evaluate
    from pt2kit.syntax.expressions.functions import FUNCTIONS
    from pt2kit.syntax.expressions.parsing import parse_expression
    from pt2kit.syntax.expressions.printing import to_infix, to_srepr
    from pt2kit.syntax.expressions.substitution import substitute
    from pt2kit.syntax.expressions.tree import (
        Boolean,
        Call,
        Constant,
        Expr,
        Float,
        Integer,
        Rational,
        Symbol,
        assumptions_of,
        rename_symbols,
        subexpressions,
        symbols,
    )
else:
    __getattr__ = load_on_demand(
        __name__,
        ["tree", "functions", "printing", "parsing", "evaluation", "substitution"],
    )

__all__ = [
    "FUNCTIONS",
    "Boolean",
    "Call",
    "Constant",
    "Expr",
    "Float",
    "Integer",
    "Rational",
    "Symbol",
    "assumptions_of",
    "evaluate",
    "parse_expression",
    "rename_symbols",
    "subexpressions",
    "substitute",
    "symbols",
    "to_infix",
    "to_srepr",
]
