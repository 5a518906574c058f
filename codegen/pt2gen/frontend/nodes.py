"""YAML content with positions. Scalars stay text until a declared type reads them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import NamedTuple

from pt2gen.diagnostics import quoted
from pt2gen.model import Position

_BOOLEANS = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(
    ("false", "no", "off"), False
)
_DECIMAL = re.compile(r"[-+]?[0-9]+(_[0-9]+)*")
_PREFIXED = re.compile(r"[-+]?0(x[0-9a-f]+|o[0-7]+|b[01]+)", re.IGNORECASE)


# Nodes never change, but are not frozen: that triples the cost of making one.
@dataclass(slots=True)
class Scalar:
    text: str
    at: Position
    is_null: bool = False
    is_quoted: bool = False
    is_string_literal: bool = False  # quoted inside a default such as "['None']"


@dataclass(slots=True)
class Items:
    items: tuple[Node, ...]
    at: Position


class Entry(NamedTuple):
    key: Scalar
    value: Node


@dataclass(slots=True)
class Table:
    entries: dict[str, Entry]
    at: Position

    def get(self, key: str) -> Node | None:
        return self.entries[key].value if key in self.entries else None


Node = Scalar | Items | Table


def is_null(node: Node | None) -> bool:
    return node is None or (isinstance(node, Scalar) and node.is_null)


def describe(node: Node) -> str:
    if isinstance(node, Scalar):
        return "nothing" if node.is_null and not node.text else quoted(node.text)
    return "a list" if isinstance(node, Items) else "a mapping"


def integer(node: Node) -> int | None:
    """The number that a person reads there: `010` is ten, not YAML 1.1's eight."""
    if not isinstance(node, Scalar) or len(node.text) > 100:
        return None
    if _DECIMAL.fullmatch(node.text):
        return int(node.text)
    return int(node.text, 0) if _PREFIXED.fullmatch(node.text) else None


def boolean(node: Node) -> bool | None:
    return _BOOLEANS.get(node.text.lower()) if isinstance(node, Scalar) else None
