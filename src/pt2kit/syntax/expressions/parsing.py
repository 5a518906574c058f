"""Text to tree. Infix text gives the tree that sympy's `srepr` of it would."""

import keyword
import math
from fractions import Fraction

from pt2kit.messages import quoted
from pt2kit.on_demand import regex
from pt2kit.syntax import terms
from pt2kit.syntax.expressions import tree as t
from pt2kit.syntax.expressions.functions import CONSTANTS, FUNCTIONS, SHORT_NAMES, SIGNS
from pt2kit.syntax.terms import Refusal, Term

_BY_SIGN = {sign: name for name, sign in SIGNS.items()} | {
    "==": "Equality",
    "!=": "Unequality",
    "//": "FloorDiv",
    "%": "Mod",
    "**": "Pow",
    "<<": "LShift",
    ">>": "RShift",
    "~": "Not",
    "tuple": "ExprCondPair",
}
_BY_SHORT_NAME = {short: name for name, short in SHORT_NAMES.items()}
_BOOLEANS = {"True": True, "true": True, "False": False, "false": False}
_SYMBOL_NAME = regex(r"[A-Za-z][A-Za-z0-9_]*")
_EXTENDABLE = ("real", "positive", "negative", "nonnegative", "nonpositive")
_ASSUMPTIONS = {
    *("commutative", "complex", "finite", "rational", "integer"),
    *("even", "odd", "zero", "nonzero"),
    *(prefix + name for name in _EXTENDABLE for prefix in ("", "extended_")),
}
_BUILT = ("Integer", "Rational", "sqrt")  # calls that become another kind of node
_MINUS_ONE = t.Integer(-1)
_TOO_LARGE = 10**terms.MAX_DIGITS


def parse_expression(text: str) -> t.Expr:
    """Read either spelling. Anything but known functions of numbers and symbols is refused."""
    try:
        expr = _expression(terms.read(text.strip()))
        _check_pairs(expr)
    except Refusal as refusal:
        raise refusal.about("expression", text) from None
    return expr


def _expression(term: Term) -> t.Expr:
    kind = term.kind
    if kind == "name":
        return _named(term.text)
    if kind == "number":
        value = terms.number(term)
        return t.Integer(value) if isinstance(value, int) else _finite(value)
    if kind == "call":
        return _called(term.parts[0], term.parts[1:])
    if kind not in _BY_SIGN and kind not in ("+", "*", "/", "neg"):
        raise Refusal(f"{kind!r} has no place in an expression")
    args = [_expression(part) for part in term.parts]
    if kind == "+":
        return t.Call("Add", tuple(args))
    if kind == "*":
        return _product(args)
    if kind == "/":
        return _product([args[0], *map(_inverse, _factors(args[1]))])
    if kind == "neg":
        return _negative(args[0])
    return _call(_BY_SIGN[kind], args)


def _named(name: str) -> t.Expr:
    if name in _BOOLEANS:
        return t.Boolean(_BOOLEANS[name])
    return t.Constant(name) if name in CONSTANTS else t.Symbol(_symbol_name(name))


def _symbol_name(name: str) -> str:
    taken = name in FUNCTIONS or name in CONSTANTS or name in _BOOLEANS
    if taken or keyword.iskeyword(name) or not _SYMBOL_NAME.fullmatch(name):
        raise Refusal(f"{quoted(name)} cannot name a symbol")
    return name


def _finite(value: float) -> t.Float:
    if not math.isfinite(value):
        raise Refusal("a float is out of range")
    return t.Float(value)


def _called(callee: Term, parts: tuple[Term, ...]) -> t.Expr:
    if callee.kind != "name":
        raise Refusal("only a function's name can be called")
    name = callee.text
    if name in ("Symbol", "Float"):
        if not parts or parts[0].kind != "string":
            raise Refusal(f"{name} takes a string first")
        build = _symbol if name == "Symbol" else _float
        return build(parts[0].text, parts[1:])
    if name not in FUNCTIONS and name not in (*_BY_SHORT_NAME, *_BUILT):
        raise Refusal(f"unknown function {quoted(name)}")
    args = [_expression(part) for part in parts]
    match name, args:
        case "Integer", [t.Integer() as integer]:
            return integer
        case "Rational", [t.Integer(numerator), t.Integer(denominator)] if denominator:
            return _exact(Fraction(numerator, denominator))
        case "sqrt", [radicand]:
            return t.Call("Pow", (radicand, t.Rational(1, 2)))
    if name in _BUILT:
        raise Refusal(f"wrong arguments for {name}")
    return _call(_BY_SHORT_NAME.get(name, name), args)


def _symbol(name: str, options: tuple[Term, ...]) -> t.Symbol:
    stated = {}
    for option in options:
        if option.kind != "keyword" or option.text not in _ASSUMPTIONS:
            raise Refusal(f"symbol {quoted(name)} has an unknown assumption")
        value = option.parts[0]
        if value.kind != "name" or value.text not in ("True", "False"):
            raise Refusal(f"assumption {option.text} must be True or False")
        stated[option.text] = value.text == "True"
    return t.Symbol(_symbol_name(name), tuple(stated.items()))


def _float(digits: str, options: tuple[Term, ...]) -> t.Float:
    for option in options:
        is_precision = option.kind == "keyword" and option.text == "precision"
        if not is_precision or option.parts[0].kind != "number":
            raise Refusal("Float takes digits and a precision")
    try:
        return _finite(float(digits))
    except ValueError:
        raise Refusal(f"{quoted(digits)} is not a float") from None


def _call(name: str, args: list[t.Expr]) -> t.Call:
    arity = FUNCTIONS[name].arity
    if not args or arity not in (None, len(args)):
        raise Refusal(f"{name} cannot take {len(args)} arguments")
    return t.Call(name, tuple(args))


def _check_pairs(expr: t.Expr) -> None:
    """A (value, condition) pair stands in a Piecewise, and nothing else does."""
    for parent in t.subexpressions(t.Call("Identity", (expr,))):
        if isinstance(parent, t.Call):
            for arg in parent.args:
                is_pair = isinstance(arg, t.Call) and arg.function == "ExprCondPair"
                if is_pair != (parent.function == "Piecewise"):
                    raise Refusal("Piecewise, and nothing else, takes pairs")


def _exact(value: Fraction) -> t.Expr:
    if value.denominator == 1:
        return t.Integer(value.numerator)
    return t.Rational(value.numerator, value.denominator)


def _factors(expr: t.Expr) -> tuple[t.Expr, ...]:
    return expr.args if isinstance(expr, t.Call) and expr.function == "Mul" else (expr,)


def _inverse(expr: t.Expr) -> t.Expr:
    match expr:
        case t.Integer(value) if value:
            return _exact(Fraction(1, value))
        case t.Call("Pow", (base, t.Integer() | t.Rational() as exponent)):
            return t.Call("Pow", (base, _negative(exponent)))
    return t.Call("Pow", (expr, _MINUS_ONE))


def _negative(expr: t.Expr) -> t.Expr:
    match expr:
        case t.Float(value):
            return t.Float(-value)
        case t.Constant(name) if name.endswith("oo") and name != "zoo":
            return t.Constant(name[1:] if name[0] == "-" else "-" + name)
    return _product([_MINUS_ONE, expr])


def _product(operands: list[t.Expr]) -> t.Expr:
    """Factors in sympy's order: a sign, one exact coefficient, then the rest."""
    coefficient = Fraction(1)
    rest: list[t.Expr] = []
    for factor in (f for operand in operands for f in _factors(operand)):
        match factor:
            case t.Integer(value):
                coefficient *= value
            case t.Rational(numerator, denominator):
                coefficient *= Fraction(numerator, denominator)
            case t.Float(real) if real < 0:
                coefficient = -coefficient
                rest.append(t.Float(-real))
            case _:
                rest.append(factor)
        if max(map(abs, coefficient.as_integer_ratio())) >= _TOO_LARGE:
            raise Refusal(f"a number has more than {terms.MAX_DIGITS} digits")
    if not rest:
        return _exact(coefficient)
    if abs(coefficient) != 1:
        rest.insert(0, _exact(abs(coefficient)))
    if coefficient < 0:
        rest.insert(0, _MINUS_ONE)
    return rest[0] if len(rest) == 1 else t.Call("Mul", tuple(rest))
