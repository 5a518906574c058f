"""Break one statement into lines, at the places that black chooses."""

from collections.abc import Iterator

from pt2gen.emit.python.formatting.tokens import (
    Break,
    Token,
    UnusualError,
    has_magic_comma,
    item_tokens,
    joined,
    statement_tokens,
)

WIDTH = 88
INDENT = "    "


def statement_lines(text: str, indent: str) -> list[str]:
    tokens = statement_tokens(text)
    if tokens[0].text == "def":
        return _function_head(tokens, indent)
    if tokens[0].text == "class" and not _fits(tokens, indent):
        raise UnusualError
    return _lines(tokens, indent, in_brackets=False)


def item_lines(text: str, indent: str) -> list[str]:
    """Of one item of a collection, with its comma."""
    return _lines(item_tokens(text), indent)


def _text(tokens: list[Token], indent: str) -> str:
    return indent + joined(tokens).lstrip()


def _fits(tokens: list[Token], indent: str) -> bool:
    return len(_text(tokens, indent)) <= WIDTH


def _highest_break(tokens: list[Token]) -> Break:
    return max((x.breaks_after for x in tokens[:-1]), default=Break.NONE)


def _lines(tokens: list[Token], indent: str, *, in_brackets: bool = True) -> list[str]:
    whole = _text(tokens, indent)
    if len(whole) <= WIDTH and not has_magic_comma(tokens):
        return [whole]
    if in_brackets and (highest := _highest_break(tokens)):
        dots = sum(x.breaks_after == Break.DOT for x in tokens)
        if highest > Break.DOT or dots > 1:
            return [x for part in _parts(tokens, highest) for x in _lines(part, indent)]
    return _opened(tokens, indent) or [whole]


def _parts(tokens: list[Token], at: Break) -> Iterator[list[Token]]:
    if at == Break.COMMA and tokens[-1].text != ",":
        tokens = [*tokens, Token("", ",")]
    start = 0
    for place, token in enumerate(tokens[:-1], 1):
        if token.breaks_after == at:
            yield tokens[start:place]
            start = place
    yield tokens[start:]


def _body(pair: Token, indent: str) -> list[str]:
    """A collection that needs lines of its own gets one for each item."""
    inside, indent = pair.inside or [], indent + INDENT
    is_collection = not pair.is_trailer or inside[-1].text == ","
    if is_collection and _highest_break(inside) == Break.COMMA:
        return [x for part in _parts(inside, Break.COMMA) for x in _lines(part, indent)]
    return _lines(inside, indent)


def _function_head(tokens: list[Token], indent: str) -> list[str]:
    """It breaks at its parameters, and each of them must then fit a line."""
    if _fits(tokens, indent) and not has_magic_comma(tokens):
        return [_text(tokens, indent)]
    parameters = tokens[2]
    if not parameters.inside:
        raise UnusualError
    if all(x.text != "," for x in parameters.inside):
        parameters.inside.append(Token("", ","))
    body = _body(parameters, indent)
    head = _text(tokens[:2], indent) + "("
    tail = _text([Token("", ")"), *tokens[3:]], indent)
    is_plain = len(body) == 1 or all(x.endswith(",") for x in body)
    if not is_plain or max(map(len, (head, *body, tail))) > WIDTH:
        raise UnusualError
    return [head, *body, tail]


def _opened(tokens: list[Token], indent: str) -> list[str]:
    """The line broken at its last brackets that leave a first line that fits."""
    pairs = [place for place, x in enumerate(tokens) if x.inside]
    if not pairs:
        return []
    last = pairs[-1]
    if not tokens[last].text and _needs_no_parentheses(tokens, last, indent):
        inner = tokens[last].inside or []
        if any(x.inside for x in inner):
            inner[0].space = tokens[last].space
            bare = [*tokens[:last], *inner, *tokens[last + 1 :]]
            at = last + max(place for place, x in enumerate(inner) if x.inside)
            if len(_head(bare, at, indent)) <= WIDTH and bare[at].text:
                return _opened_at(bare, at, indent)
            inner[0].space = ""
            if not _keeps_target_whole(tokens, last, indent):
                raise UnusualError
        elif any(x.inside for x in tokens[:last]):
            if not _keeps_target_whole(tokens, last, indent):
                raise UnusualError
        elif len(inner) == 1 and not _fits(inner, indent + INDENT):
            return []
    if len(_head(tokens, last, indent)) <= WIDTH:
        if has_magic_comma(tokens[:last]):
            raise UnusualError
        return _opened_at(tokens, last, indent)
    raise UnusualError


def _keeps_target_whole(tokens: list[Token], at: int, indent: str) -> bool:
    """Whether parentheses after `=` win over breaking the brackets before it."""
    target = tokens[:at]
    return (
        target[-1].text == "="
        and any(x.inside is not None for x in target)
        and len(_head(tokens, at, indent)) < WIDTH
    )


def _needs_no_parentheses(tokens: list[Token], at: int, indent: str) -> bool:
    """Whether an expression can break at brackets of its own."""
    inner = tokens[at].inside or []
    highest = _highest_break(inner)
    if not highest:
        return True
    if sum(x.breaks_after == highest for x in inner) > 1:
        return False
    if highest == Break.DOT:
        return True
    if inner[0].inside:
        raise UnusualError
    last = inner[-1]
    if not last.inside or not last.text or (last.text == "[" and last.is_trailer):
        if last.inside and not last.text:
            raise UnusualError
        return False
    has_other_brackets = any(x.inside is not None for x in inner[:-1])
    return has_other_brackets or len(_head(inner, len(inner) - 1, indent)) <= WIDTH


def _head(tokens: list[Token], at: int, indent: str) -> str:
    pair = tokens[at]
    return _text([*tokens[:at], Token(pair.space, pair.text or "(")], indent)


def _opened_at(tokens: list[Token], at: int, indent: str) -> list[str]:
    pair = tokens[at]
    tail = _text([Token("", pair.closer or ")"), *tokens[at + 1 :]], indent)
    if len(tail) > WIDTH or has_magic_comma(tokens[:at]):
        raise UnusualError
    return [_head(tokens, at, indent), *_body(pair, indent), tail]
