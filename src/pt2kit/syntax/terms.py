"""Read the corner of Python's grammar that expressions and guards are written in.

Not `ast.parse`: deep input can overflow its C stack, and a long sum is deep to it.
"""

import re
from typing import NamedTuple

from pt2kit.errors import FormatError
from pt2kit.messages import quoted
from pt2kit.on_demand import regex

MAX_LENGTH = 1_000_000
MAX_DEPTH = 100
MAX_DIGITS = 400

_TOKEN = regex(
    r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
      | (?P<name>[^\W\d]\w*)
      | (?P<string>'[^'\\\n]*'|"[^"\\\n]*")
      | (?P<escaped>'(?:[^'\\\n]|\\(?:[\\tnr]|x[0-9a-f]{2}|(?:u|U000[0-9a-f]|U0010)[0-9a-f]{4}))*')
      | (?P<member>(?<=\[)<[\w.|]+:[ ](?:-?[0-9.]+|'[\w .-]*')>(?=\]))
      | (?P<sign>\*\*|//|<<|>>|[<>=!]=|[-+*/%&|^~<>()\[\],.=])
      | (?P<stray>[^ \t])""",
    re.VERBOSE,
)
COMPARISONS = frozenset({"<", "<=", ">", ">=", "==", "!="})
_LEVELS = (
    ["if"],
    ["or"],
    ["and"],
    ["not"],
    COMPARISONS,
    ["|"],
    ["^"],
    ["&"],
    ["<<", ">>"],
    ["+", "-"],
    ["*", "/", "//", "%"],
    ["neg", "~"],
    ["**"],
)
PRECEDENCE = {sign: level for level, signs in enumerate(_LEVELS) for sign in signs}
_INFIX = {k: v for k, v in PRECEDENCE.items() if k not in ("not", "neg", "~")}
_PREFIX = {"not": "not", "-": "neg", "~": "~"}
_RUNS = frozenset({"+", "*", "&", "|", "^", "and", "or"})


class Term(NamedTuple):
    """A piece of syntax, with no meaning given to it yet.

    `kind` is an operator, or one of name, number, string, escaped (a string with
    escapes), member (an enum's, as a key), tuple, call, keyword, index and attribute.
    A run such as `a + b - c` is one `+` term, with `c` negated.
    """

    kind: str
    text: str
    parts: tuple["Term", ...]
    depth: int


class Refusal(Exception):
    """Why text is refused. The public parsers add which text it was."""

    def about(self, subject: str, text: str) -> FormatError:
        return FormatError(f"{subject} {quoted(text)}: {self}")


def read(text: str) -> Term:
    if len(text) > MAX_LENGTH:
        raise Refusal(f"longer than the limit of {MAX_LENGTH:,} characters")
    reader = _Reader(text)
    term = reader.expression(0, 0)
    reader.expect("")
    return term


def number(term: Term) -> int | float:
    if len(term.text) > MAX_DIGITS:
        raise Refusal(f"a number has more than {MAX_DIGITS} digits")
    return int(term.text) if term.text.isdigit() else float(term.text)


def _term(kind: str, *parts: Term, text: str = "") -> Term:
    depth = 1 + max((part.depth for part in parts), default=0)
    _check_depth(depth)
    return Term(kind, text, parts, depth)


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise Refusal(f"nested deeper than the limit of {MAX_DEPTH}")


class _Reader:
    def __init__(self, text: str) -> None:
        self.tokens = _TOKEN.finditer(text)
        self.kind = self.token = ""
        self.column = 0
        self.advance()

    def advance(self) -> str:
        passed = self.token
        if match := next(self.tokens, None):
            self.kind, self.token = match.lastgroup or "", match.group()
            self.column = match.start() + 1
        else:
            self.kind = self.token = ""
        return passed

    def accept(self, token: str) -> bool:
        found = self.token == token
        if found:
            self.advance()
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.unexpected()

    def unexpected(self) -> Refusal:
        if not self.token:
            return Refusal("it ends too soon")
        return Refusal(f"unexpected {quoted(self.token)} at column {self.column}")

    def expression(self, lowest: int, depth: int) -> Term:
        _check_depth(depth)
        left = self.operand(lowest, depth)
        while _INFIX.get(self.token, -1) >= lowest:
            left = self.operation(left, depth + 1)
        return left

    def operand(self, lowest: int, depth: int) -> Term:
        kind = _PREFIX.get(self.token)
        if kind is None:
            return self.trailers(self.atom(depth + 1), depth + 1)
        if kind == "not" and lowest > PRECEDENCE["not"]:
            raise self.unexpected()
        self.advance()
        return _term(kind, self.expression(PRECEDENCE[kind], depth + 1))

    def operation(self, left: Term, depth: int) -> Term:
        sign = self.token
        level = PRECEDENCE[sign]
        if sign in _RUNS or sign == "-":
            return self.run("+" if sign == "-" else sign, left, depth)
        self.advance()
        right = self.expression(level if sign == "**" else level + 1, depth)
        if sign == "if":
            self.expect("else")
            return _term("if", right, left, self.expression(level, depth))
        if sign in COMPARISONS and self.token in COMPARISONS:
            raise self.unexpected()
        return _term(sign, left, right)

    def run(self, kind: str, first: Term, depth: int) -> Term:
        parts = [first]
        while self.token == kind or (kind, self.token) == ("+", "-"):
            negated = self.advance() == "-"
            part = self.expression(PRECEDENCE[kind] + 1, depth)
            parts.append(_term("neg", part) if negated else part)
        return _term(kind, *parts)

    def atom(self, depth: int) -> Term:
        kind = self.kind
        if kind in ("name", "number", "member"):
            return Term(kind, self.advance(), (), 1)
        if kind in ("string", "escaped"):
            return Term(kind, self.advance()[1:-1], (), 1)
        self.expect("(")
        first = self.expression(0, depth)
        if self.accept(","):
            return _term("tuple", first, *self.arguments(depth))
        self.expect(")")
        return first

    def trailers(self, term: Term, depth: int) -> Term:
        while True:
            if self.accept("("):
                term = _term("call", term, *self.arguments(depth))
            elif self.accept("["):
                term = _term("index", term, self.expression(0, depth))
                self.expect("]")
            elif self.accept("."):
                if self.kind != "name":
                    raise self.unexpected()
                term = _term("attribute", term, text=self.advance())
            else:
                return term

    def arguments(self, depth: int) -> list[Term]:
        """The rest of a list in round brackets, the closing one included."""
        found = []
        while not self.accept(")"):
            term = self.expression(0, depth)
            if term.kind == "name" and self.accept("="):
                term = _term("keyword", self.expression(0, depth), text=term.text)
            found.append(term)
            if self.token != ")":
                self.expect(",")
        return found
