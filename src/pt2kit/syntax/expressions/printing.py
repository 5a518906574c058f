"""Tree to text, spelled as sympy spells it: torch looks ranges up by that text."""

from pt2kit.syntax.expressions import tree as t
from pt2kit.syntax.expressions.functions import SHORT_NAMES, SIGNS

# How tightly a piece of text holds together.
_LOGIC, _SUM, _PRODUCT, _QUOTIENT, _POWER, _ATOM = range(6)


def to_srepr(expr: t.Expr) -> str:
    """The spelling of torch 2.6 and later."""
    match expr:
        case t.Symbol(name):
            stated = "".join(f", {k}={v}" for k, v in t.assumptions_of(expr))
            return f"Symbol({name!r}{stated})"
        case t.Integer(value):
            return f"Integer({value})"
        case t.Rational(numerator, denominator):
            return f"Rational({numerator}, {denominator})"
        case t.Float(real):
            return f"Float('{_float_text(f'{real:.17g}')}', precision=53)"
        case t.Boolean(truth):
            return "true" if truth else "false"
        case t.Constant(name):
            return name
    return f"{expr.function}({', '.join(map(to_srepr, expr.args))})"


def to_infix(expr: t.Expr) -> str:
    """The spelling of torch up to 2.5, of range keys, and for people."""
    return _infix(expr)[0]


def _float_text(digits: str) -> str:
    mantissa, _, exponent = digits.partition("e")
    mantissa += "" if "." in mantissa else ".0"
    return f"{mantissa}e{int(exponent):+}" if exponent else mantissa


def _infix(expr: t.Expr) -> tuple[str, int]:
    match expr:
        case t.Call():
            return _call(expr)
        case t.Rational(numerator, denominator):
            return f"{numerator}/{denominator}", _SUM if numerator < 0 else _PRODUCT
        case t.Symbol(name) | t.Constant(name):
            text = name
        case t.Float(real):
            text = _float_text(repr(real))
        case _:
            text = str(expr.value)
    return text, _SUM if text[0] == "-" else _ATOM


def _operand(expr: t.Expr, least: int) -> str:
    text, strength = _infix(expr)
    return text if strength >= least else f"({text})"


def _call(call: t.Call) -> tuple[str, int]:
    match call.function, call.args:
        case "Add", (first, *rest) if rest:
            return _sum(first, rest), _SUM
        case "Mul", factors:
            return _product(factors)
        case "Pow", (base, t.Rational(1, 2)):
            return f"sqrt({to_infix(base)})", _ATOM
        case "Pow", (_, t.Integer(-1)):
            return _product((call,))
        case "Pow", (base, exponent):
            return f"{_operand(base, _ATOM)}**{_operand(exponent, _ATOM)}", _POWER
        case "FloorDiv" | "CleanDiv", (base, divisor):
            return f"({_operand(base, _ATOM)}//{_operand(divisor, _ATOM)})", _QUOTIENT
        case "Not", (operand,):
            return f"~{_operand(operand, _ATOM)}", _PRODUCT
        case name, args if name in SIGNS and len(args) > 1:
            least = _PRODUCT if name in ("And", "Or", "Xor") else _SUM
            return f" {SIGNS[name]} ".join(_operand(a, least) for a in args), _LOGIC
    nameless = call.function in ("ExprCondPair", "Identity")
    name = "" if nameless else SHORT_NAMES.get(call.function, call.function)
    return f"{name}({', '.join(map(to_infix, call.args))})", _ATOM


def _sum(first: t.Expr, rest: list[t.Expr]) -> str:
    pieces = [_operand(first, _SUM)]
    for term in rest:
        is_sum = isinstance(term, t.Call) and term.function == "Add"
        text = _operand(term, _PRODUCT if is_sum else _SUM)
        pieces.append(f"- {text[1:]}" if text[0] == "-" else f"+ {text}")
    return " ".join(pieces)


def _product(factors: tuple[t.Expr, ...]) -> tuple[str, int]:
    negative = False
    above: list[str] = []
    below: list[str] = []
    for factor in factors:
        match factor:
            case t.Integer(value):
                negative ^= value < 0
                above.append(str(abs(value)))
            case t.Rational(numerator, denominator):
                negative ^= numerator < 0
                above.append(str(abs(numerator)))
                below.append(str(denominator))
            case t.Call("Pow", (base, t.Integer(exponent))) if exponent < 0:
                power = "" if exponent == -1 else f"**{-exponent}"
                below.append(_operand(base, _ATOM) + power)
            case _:
                above.append(_operand(factor, _POWER))
    text = "*".join(piece for piece in above if piece != "1") or "1"
    if below:
        text += f"/{below[0]}" if len(below) == 1 else f"/({'*'.join(below)})"
    return ("-" + text, _SUM) if negative else (text, _PRODUCT)
