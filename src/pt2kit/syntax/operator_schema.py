"""An operator's schema as torch prints it: `(Tensor(a!) self, int dim=0) -> Tensor(a!)`."""

import enum
import re
from typing import Any

from pt2kit.on_demand import regex
from pt2kit.records import dataclass


class _Required(enum.Enum):
    REQUIRED = enum.auto()

    def __repr__(self) -> str:
        return self.name


REQUIRED: Any = _Required.REQUIRED


@dataclass(frozen=True, slots=True)
class Parameter:
    """An argument or a result of an operator. A result may have no name.

    `type` is torch's spelling, such as "Tensor?" or "SymInt[2]". A default that is a list
    is a tuple here. Those that share a letter in `aliases` may share memory.
    """

    name: str
    type: str
    default: Any = REQUIRED
    is_keyword_only: bool = False
    aliases: frozenset[str] = frozenset()
    is_written: bool = False


_TOKEN = regex(r'"(?:\\.|[^"\\])*"|[()\[\],]')
_ALIAS = regex(r"\(([a-z*](?:[|a-z0-9*]*))(!?)(?: -> [^)]*)?\)(?=[?\[]|$)")
_DECLARATION = regex(r"(.*?)(?: (\w+))?")
_CONSTANTS = {"None": None, "True": True, "False": False}
_ESCAPES = {"n": "\n", "t": "\t", "f": "\f", "v": "\v", "r": "\r"}


def parse_schema(
    text: str,
) -> tuple[tuple[Parameter, ...], tuple[Parameter, ...], bool]:
    """The arguments, the results, and whether any further arguments may follow."""
    arguments, end = _items(text)
    returned = text[end:].removeprefix(" -> ")
    results, end = _items(returned) if returned.startswith("(") else ([], 0)
    if end < len(returned):  # a single result, which may be a list of tuples
        results = [returned]
    first_keyword = arguments.index("*") if "*" in arguments else len(arguments)
    parameters = (
        _parameter(item, position > first_keyword)
        for position, item in enumerate(arguments)
        if item not in ("*", "...")
    )
    return (
        tuple(parameters),
        tuple(_parameter(item, False) for item in results if item != "..."),
        "..." in arguments,
    )


def _items(text: str) -> tuple[list[str], int]:
    """What the opening bracket holds between commas, and where it ends."""
    items, depth, start = [], 0, 1
    for token in _TOKEN.finditer(text):
        depth += (token[0] in ("(", "[")) - (token[0] in (")", "]"))
        if depth == 0 or (depth == 1 and token[0] == ","):
            items.append(text[start : token.start()].strip())
            start = token.end()
        if depth == 0:
            break
    return [item for item in items if item], start


def _parameter(text: str, is_keyword_only: bool) -> Parameter:
    declaration, has_default, default = text.partition("=")
    parts = _DECLARATION.fullmatch(declaration)
    assert parts, "the pattern fits any line"
    alias = _ALIAS.search(parts[1])
    kind = _ALIAS.sub("", parts[1])
    value = _literal(default) if has_default else REQUIRED
    if type(value) is int and (length := re.search(r"\[(\d+)\]", kind)):
        value = (value,) * int(length[1])
    return Parameter(
        parts[2] or "",
        kind,
        value,
        is_keyword_only,
        frozenset(alias[1].split("|") if alias else ()),
        bool(alias and alias[2]),
    )


def _literal(text: str) -> Any:
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if text.startswith("["):
        return tuple(map(_literal, _items(text)[0]))
    if text.startswith('"'):
        return re.sub(r"\\(.)", lambda m: _ESCAPES.get(m[1], m[1]), text[1:-1])
    return int(text) if text.lstrip("-").isdigit() else float(text)
