"""Symbolic sizes and conditions, as infix text (to torch 2.5) or `srepr` (from 2.6)."""

from pt2kit.syntax.expressions.evaluation import evaluate
from pt2kit.syntax.expressions.functions import FUNCTIONS
from pt2kit.syntax.expressions.parsing import parse_expression
from pt2kit.syntax.expressions.printing import to_infix, to_srepr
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
    "symbols",
    "to_infix",
    "to_srepr",
]
