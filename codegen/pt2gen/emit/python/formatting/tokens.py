"""One statement as tokens, with the parentheses that a line break may add."""

import keyword
import re
from collections.abc import Iterator
from enum import IntEnum
from itertools import pairwise

_TOKEN = re.compile(
    r"""(\s*)(
        [bfr]?"[^"\\]*(?:\\[^"'][^"\\]*)*" | [bfr]?'[^'\\]*(?:\\[^"'][^'\\]*)*'
        | \d[\w.]*(?:(?<=e)-\d+)? | \w+ | \.\.\. | \*\* | -> | [-+|=!<>:]= | \S
    )""",
    re.VERBOSE,
)
OPENING, CLOSING = frozenset("([{"), frozenset(")]}")
_KEYWORDS = frozenset(keyword.kwlist) - {"None", "True", "False"}
_UNKNOWN = frozenset("#\"'\\;&^~%/") | {":=", "yield", "await", "async"}
_ASSIGNMENTS = frozenset(("=", "+=", "-=", "|=", ":"))
_AROUND_CONDITIONAL = frozenset((",", ":", "=", "for"))


class UnusualError(Exception):
    """The statement is of a form that is left to black."""


class Break(IntEnum):
    """What a line may break at. The highest in a line is used."""

    NONE = 0
    DOT = 1
    PRODUCT = 2
    SUM = 3
    UNION = 4
    COMPARISON = 5
    STRINGS = 6
    LOGIC = 7
    CONDITIONAL = 8
    COMMA = 9
    COMPREHENSION = 10


_OPERATORS = {
    "*": Break.PRODUCT,
    **dict.fromkeys(("+", "-"), Break.SUM),
    "|": Break.UNION,
    **dict.fromkeys(("==", "!=", "<", ">", "<=", ">="), Break.COMPARISON),
    **dict.fromkeys(("is", "in", "not"), Break.COMPARISON),
    **dict.fromkeys(("and", "or"), Break.LOGIC),
    **dict.fromkeys(("if", "else"), Break.CONDITIONAL),
    "for": Break.COMPREHENSION,
}


class Token:
    """A word or sign; or, with `inside`, a pair of brackets and all between them."""

    __slots__ = ("breaks_after", "closer", "inside", "is_trailer", "space", "text")

    def __init__(self, space: str, text: str) -> None:
        self.space, self.text = space, text  # no text: parentheses not yet needed
        self.closer = ""
        self.inside: list[Token] | None = None
        self.is_trailer = False  # the brackets of a call or a subscript
        self.breaks_after = Break.NONE

    def __str__(self) -> str:
        if self.inside is None:
            return self.space + self.text
        return f"{self.space}{self.text}{joined(self.inside)}{self.closer}"

    @property
    def ends_in_magic_comma(self) -> bool:
        """A last comma keeps the brackets open, unless it makes a tuple of one."""
        if not self.inside or self.inside[-1].text != ",":
            return False
        if self.text == ("[" if self.is_trailer else "("):
            return sum(x.text == "," for x in self.inside) > 1
        return True


def joined(tokens: list[Token]) -> str:
    return "".join([x.space + x.text if x.inside is None else str(x) for x in tokens])


def has_magic_comma(tokens: list[Token]) -> bool:
    return any(
        x.inside and (x.ends_in_magic_comma or has_magic_comma(x.inside))
        for x in tokens
    )


def item_tokens(text: str) -> list[Token]:
    """Of something that stands inside brackets."""
    return _marked(_nested(text))


def statement_tokens(text: str) -> list[Token]:
    tokens = _nested(text)
    first = tokens[0].text
    if first in ("def", "class", "raise", "@"):
        return tokens
    if first == "return":
        return [tokens[0], _optional_parentheses(tokens[1:])]
    if first in ("if", "elif", "while"):
        return [tokens[0], _optional_parentheses(tokens[1:-1]), tokens[-1]]
    if first in _KEYWORDS or tokens[-1].text == ":":
        raise UnusualError
    signs = list(_assignment_signs(tokens))
    if not signs:
        return tokens
    if [tokens[x].text for x in signs].count("=") > 1 or any(
        x.text in (",", "(") and not x.is_trailer for x in tokens[: signs[0]]
    ):
        raise UnusualError
    parts = tokens[: signs[0]]
    for sign, end in zip(signs, [*signs[1:], len(tokens)], strict=True):
        parts += tokens[sign], _optional_parentheses(tokens[sign + 1 : end])
    return parts


def _assignment_signs(tokens: list[Token]) -> Iterator[int]:
    for place, token in enumerate(tokens):
        if token.text == "lambda":
            return
        if token.text in _ASSIGNMENTS:
            yield place


def _nested(text: str) -> list[Token]:
    """The tokens, with each pair of brackets as one."""
    if not text.isascii() or '"""' in text:
        raise UnusualError
    outer: list[list[Token]] = []
    tokens: list[Token] = []
    for space, word in _TOKEN.findall(text):
        if word in CLOSING:
            inside, tokens = tokens, outer.pop()
            pair = tokens[-1]
            alone = pair.text == "(" and all(
                x.text not in _AROUND_CONDITIONAL for x in inside
            )
            pair.inside, pair.closer = _marked(inside, enclosed=alone), word
            continue
        if word in _UNKNOWN or (word == "**" and tokens and _is_operand(tokens[-1])):
            raise UnusualError
        if word[-1] == "'" and '"' not in word:
            word = word.replace("'", '"')
        spaced = tokens and (space or tokens[-1].text == ",")
        token = Token(" " if spaced else "", word)
        if word in OPENING:
            token.is_trailer = bool(tokens) and _is_operand(tokens[-1])
            outer.append([*tokens, token])
            tokens = []
        else:
            tokens.append(token)
    return tokens


def _is_operand(token: Token) -> bool:
    text = token.text
    if token.inside is not None or text[-1] in "\"'_":
        return True
    return text[-1].isalnum() and text not in _KEYWORDS


def _optional_parentheses(tokens: list[Token]) -> Token:
    if not tokens or tokens[-1].text == ",":
        raise UnusualError
    first = tokens[0]
    if len(tokens) == 1 and first.text == "(":
        if not first.inside or any(x.text in (",", "for") for x in first.inside):
            return first
        if len(first.inside) == 1 and first.inside[0].text == "(":
            raise UnusualError
        first.text = first.closer = ""
        return first
    pair = Token(first.space, "")
    first.space = ""
    pair.inside = _marked(tokens, enclosed=True)
    return pair


def _marked(tokens: list[Token], *, enclosed: bool = False) -> list[Token]:
    """Note where a line may break. A conditional that is not `enclosed` gets parentheses."""
    if len(tokens) < 2:
        return tokens
    if any(x.text == "else" for x in tokens):
        tokens = _with_conditionals_enclosed(tokens, enclosed)
    awaited, in_comprehension = "", False
    for before, token in pairwise(tokens):
        text = token.text
        if before.text in ("for", "lambda"):
            awaited = "in" if before.text == "for" else ":"
            in_comprehension |= before.text == "for"
        if awaited:
            awaited = "" if text == awaited else awaited
        elif text == ",":
            token.breaks_after = Break.COMMA
        elif text in _OPERATORS:
            if _is_operand(before):
                is_filter = in_comprehension and text == "if"
                before.breaks_after = _OPERATORS["for" if is_filter else text]
        elif text == ".":
            if not before.text.isidentifier():
                before.breaks_after = Break.DOT
        elif text.endswith(("'", '"')) and before.text.endswith(("'", '"')):
            before.breaks_after = Break.STRINGS
    return tokens


def _with_conditionals_enclosed(tokens: list[Token], enclosed: bool) -> list[Token]:
    if any(x.text == "lambda" for x in tokens):
        raise UnusualError
    if enclosed and all(x.text != "," for x in tokens):
        rest = [x.text for x in tokens].index("else") + 1
        return tokens[:rest] + _enclosed_if_conditional(tokens[rest:])
    result: list[Token] = []
    start = 0
    for place, token in enumerate(tokens):
        if token.text in _AROUND_CONDITIONAL:
            result += [*_enclosed_if_conditional(tokens[start:place]), token]
            start = place + 1
    return result + _enclosed_if_conditional(tokens[start:])


def _enclosed_if_conditional(tokens: list[Token]) -> list[Token]:
    is_conditional = any(x.text == "else" for x in tokens)
    return [_optional_parentheses(tokens)] if is_conditional else tokens
