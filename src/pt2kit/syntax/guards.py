"""Guard code: the conditions on a program's inputs, which torch hands to `exec`.

Only arithmetic and logic on the inputs' sizes and values is accepted.
"""

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

from pt2kit.errors import Error
from pt2kit.messages import quoted
from pt2kit.records import dataclass
from pt2kit.syntax import arithmetic, terms
from pt2kit.syntax.terms import COMPARISONS, PRECEDENCE, Refusal, Term
from pt2kit.syntax.treespec import Attribute, Key, Step, format_path

__all__ = [
    "Guard",
    "Input",
    "Literal",
    "Operation",
    "evaluate_guard",
    "format_guard",
    "guard_inputs",
    "guard_parts",
    "parse_guard",
    "replace_inputs",
]


@dataclass(frozen=True, slots=True)
class Literal:
    value: bool | int | float | str | None


@dataclass(frozen=True, slots=True)
class Input:
    """`L['x'][0].size()[1]` is `Input(("x", 0), "size", 1)`.

    `query` is "size" or "stride" with a `dim`, "storage_offset" or "item" without
    one, or None for the input's own value.
    """

    path: tuple[Step, ...]
    query: str | None = None
    dim: int | None = None


@dataclass(frozen=True, slots=True)
class Operation:
    """A Python operator or an allowed function, such as "+", "and" or "math.floor".

    `a - b` is "+" of `a` and "neg" of `b`. "if" takes the condition first.
    """

    operator: str
    operands: tuple["Guard", ...]


Guard = Literal | Input | Operation

_OPERATORS: dict[str, Callable[..., Any]] = {
    "+": arithmetic.add,
    "*": arithmetic.multiply,
    "&": arithmetic.folding(operator.and_),
    "|": arithmetic.folding(operator.or_),
    "^": arithmetic.folding(operator.xor),
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": arithmetic.power,
    "<<": arithmetic.shift_left,
    ">>": operator.rshift,
    "neg": operator.neg,
    "~": operator.invert,
    "not": operator.not_,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "int": int,
    "float": float,
    "max": max,
    "min": min,
    "round": arithmetic.round_to,
    "torch.sym_float": float,
    "torch.sym_int": int,
    "torch.sym_max": max,
    "torch.sym_min": min,
    "torch._sym_sqrt": math.sqrt,
    "cast_symbool_to_symint_guardless": int,
    "IsNonOverlappingAndDenseIndicator": arithmetic.is_dense,
    **{
        f"math.{name}": getattr(math, name)
        for name in (*arithmetic.MATH_FUNCTIONS, "floor", "ceil", "trunc", "isnan")
    },
}
_CONSTANTS: dict[str, bool | float | None] = {
    "True": True,
    "False": False,
    "None": None,
    "inf": math.inf,
    "math.inf": math.inf,
    "math.nan": math.nan,
}
_STRINGS = "string", "escaped"
_ATOM = max(PRECEDENCE.values()) + 1


def parse_guard(text: str) -> Guard:
    try:
        return _guard(terms.read(text.strip()))
    except Refusal as refusal:
        raise refusal.about("guard", text) from None


def parse_plain_guard(text: str) -> Guard:
    """As `parse_guard`, but only with keys that are ints, or text without escapes.

    The hash methods count any other guard by its code, and a method never changes.
    """
    guard = parse_guard(text)
    steps = (step for read in guard_inputs(guard) for step in read.path)
    if "\\" in text or any(isinstance(step, Key) for step in steps):
        raise Refusal("a key is not plain").about("guard", text)
    return guard


def _guard(term: Term) -> Guard:
    if term.kind == "number":
        return Literal(terms.number(term))
    if (name := _dotted(term)) in _CONSTANTS:
        return Literal(_CONSTANTS[name])
    if term.kind in ("==", "!="):
        return Operation(term.kind, tuple(map(_compared, term.parts)))
    if term.kind in PRECEDENCE:
        return Operation(term.kind, tuple(map(_guard, term.parts)))
    if term.kind == "call" and (name := _dotted(term.parts[0])) in _FUNCTIONS:
        return Operation(name, tuple(map(_guard, term.parts[1:])))
    return _input(term)


def _compared(term: Term) -> Guard:
    return Literal(_string(term)) if term.kind in _STRINGS else _guard(term)


def _string(term: Term) -> str:
    # torch pastes a guard into a quoted message too, where a quote would start code.
    text = term.text.encode("latin1", "backslashreplace").decode("unicode_escape")
    if not term.text.isprintable() or "'" in text or '"' in text:
        raise Refusal("a string holds a quote or a control character")
    return text


def _dotted(term: Term) -> str:
    if term.kind == "attribute":
        return f"{_dotted(term.parts[0])}.{term.text}"
    return term.text if term.kind == "name" else ""


def _input(term: Term) -> Input:
    match term:
        case Term("index", _, (Term("call", _, (method,)), dim)):
            if method.kind == "attribute" and method.text in ("size", "stride"):
                return Input(_path(method.parts[0]), method.text, _index(dim))
        case Term("call", _, (Term("attribute", "storage_offset" | "item") as method,)):
            return Input(_path(method.parts[0]), method.text)
    return Input(_path(term))


def _path(term: Term) -> tuple[Step, ...]:
    match term:
        case Term("index", _, (Term("name", "L"), Term("string") as name)):
            return (_string(name),)
        case Term("index", _, (parent, key)):
            return (*_path(parent), _key(key))
        case Term("attribute", name, (parent,)) if not name.startswith("__"):
            return (*_path(parent), Attribute(name))
        case Term("call", _, (callee, *_)):
            raise Refusal(f"it may not call {quoted(_dotted(callee) or '(...)')}")
    raise Refusal(f"{quoted(term.text or term.kind)} has no place in a guard")


def _key(term: Term) -> str | int | Key:
    sign, rest = ("-", term.parts[0]) if term.kind == "neg" else ("", term)
    if term.kind in _STRINGS:
        return _string(term)
    if term.kind == "tuple":
        return Key(repr(tuple(map(_key, term.parts))))
    if term.kind == "member" or _dotted(term) in ("True", "False", "None"):
        return Key(term.text)
    if _dotted(rest) == "inf" or (rest.kind == "number" and not rest.text.isdigit()):
        return Key(sign + rest.text)
    return _index(term)


def _index(term: Term) -> int:
    sign, digits = (-1, term.parts[0]) if term.kind == "neg" else (1, term)
    if digits.kind != "number" or not digits.text.isdigit():
        raise Refusal("an index must be a plain integer")
    return sign * int(terms.number(digits))


def guard_inputs(guard: Guard) -> Iterator[Input]:
    return (part for part in guard_parts(guard) if isinstance(part, Input))


def guard_parts(guard: Guard) -> Iterator[Guard]:
    """The guard and all below it, in reading order."""
    yield guard
    if isinstance(guard, Operation):
        for operand in guard.operands:
            yield from guard_parts(operand)


def replace_inputs(guard: Guard, replace: Callable[[Input], Guard]) -> Guard:
    if isinstance(guard, Operation):
        operands = tuple(replace_inputs(part, replace) for part in guard.operands)
        return Operation(guard.operator, operands)
    return replace(guard) if isinstance(guard, Input) else guard


def format_guard(guard: Guard) -> str:
    """Python text made from the tree alone, which torch accepts as guard code."""
    return _text(guard, 0)


def _text(guard: Guard, least: int) -> str:
    if isinstance(guard, Input):
        query = f".{guard.query}()" if guard.query else ""
        dim = "" if guard.dim is None else f"[{guard.dim}]"
        return f"L{format_path(guard.path)}{query}{dim}"
    if isinstance(guard, Literal):
        text = repr(guard.value)
        if isinstance(guard.value, float) and not math.isfinite(guard.value):
            text = text.replace("inf", "math.inf").replace("nan", "math.nan")
        level = PRECEDENCE["neg"] if text[0] == "-" else _ATOM
    else:
        level = PRECEDENCE.get(guard.operator, _ATOM)
        text = _operation_text(guard, level)
    return text if level >= least else f"({text})"


def _operation_text(operation: Operation, level: int) -> str:
    sign, operands = operation.operator, operation.operands
    if level == _ATOM:
        return f"{sign}({', '.join(map(format_guard, operands))})"
    texts = [_text(operand, level + 1) for operand in operands]
    if sign == "if":
        return f"{texts[1]} if {texts[0]} else {texts[2]}"
    if len(texts) == 1:
        return {"neg": "-", "not": "not "}.get(sign, sign) + texts[0]
    return f" {sign} ".join(texts)


def evaluate_guard(guard: Guard, read: Callable[[Input], Any]) -> Any:
    """What the guard gives, where `read` answers for the inputs. Nothing is `exec`ed."""
    try:
        return _value(guard, read)
    except arithmetic.FAILURES as error:
        text = quoted(format_guard(guard))
        raise Error(f"cannot work out guard {text}: {error}") from None


def _value(guard: Guard, read: Callable[[Input], Any]) -> Any:
    if isinstance(guard, Literal):
        return guard.value
    if isinstance(guard, Input):
        return read(guard)
    sign, operands = guard.operator, guard.operands
    if sign == "if":
        return _value(operands[1 if _value(operands[0], read) else 2], read)
    if sign in ("and", "or"):
        for operand in operands[:-1]:
            if bool(value := _value(operand, read)) == (sign == "or"):
                return value
        return _value(operands[-1], read)
    values = [_value(operand, read) for operand in operands]
    if sign not in COMPARISONS and any(isinstance(v, str) for v in values):
        raise TypeError("a string can only be compared")
    return (_OPERATORS.get(sign) or _FUNCTIONS[sign])(*values)
