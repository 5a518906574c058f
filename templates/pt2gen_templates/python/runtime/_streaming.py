"""Decodes a long text one record at a time, so that its plain values never all exist.

Each record's values are freed while the processor's cache still holds them, which saves
a quarter of the time and most of the peak memory. Like the generated code, this takes
only data in its usual form, and raises one of `MISMATCHES` for the rest.
"""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ._primitives import Decoder, Strings
from ._table_format import Tables

SHORTEST_STREAMED = 32_768
"""In characters. A shorter text is parsed faster as a whole."""

_mark = re.compile(r"[ \t\n\r]*([\[\]{},:]?)[ \t\n\r]*").match
_scan = json.JSONDecoder().raw_decode


class StreamingDecoder:
    """Walks the outer structs, and decodes each item of their lists and dicts at once.

    Those collections are left empty in the tree that the root's decoder gets, and are
    put in their places afterwards.
    """

    def __init__(
        self, text: str, tables: Tables, decoders: Mapping[type, Decoder]
    ) -> None:
        self.text, self.tables, self.decoders = text, tables, decoders
        self.at = 0
        self.strings = Strings()
        self.collections: list[tuple[tuple[str, ...], Any]] = []

    def decode(self, cls: type) -> Any:
        self.at = len(self.text) - len(self.text.lstrip(" \t\n\r"))
        tree = self.value(cls, ())
        if self.text[self.at :].strip(" \t\n\r"):
            raise ValueError
        root = self.decoders[cls](tree, self.strings, 1)
        for (*outer, last), collection in self.collections:
            owner = root
            for attribute in outer:
                owner = getattr(owner, attribute)
            setattr(owner, last, collection)
        return root

    def value(self, shape: Any, place: tuple[str, ...]) -> Any:
        entry = self.tables.get(shape, ())
        if len(entry) == 2 and entry[0] == "struct":  # one with no options
            return self.struct(shape, place)
        match shape:
            case ("list" | "dict" as wrapper, type() as item):
                read = self.items if wrapper == "list" else self.entries
                collection = read(self.decoders[item], len(place) + 2)
                self.collections.append((place, collection))
                return type(collection)()
        return self.plain()

    def struct(self, cls: type, place: tuple[str, ...]) -> dict[str, Any]:
        unseen = {field[0]: field for field in self.tables[cls][1]}
        tree = {}
        for _ in self.members("{", "}"):
            name, attribute, shape, _default = unseen.pop(self.key())
            tree[name] = self.value(shape, (*place, attribute))
        return tree

    def items(self, decode: Decoder, depth: int) -> list[Any]:
        strings = self.strings
        return [decode(self.plain(), strings, depth) for _ in self.members("[", "]")]

    def entries(self, decode: Decoder, depth: int) -> dict[str, Any]:
        return {
            self.key(): decode(self.plain(), self.strings, depth)
            for _ in self.members("{", "}")
        }

    def members(self, opening: str, closing: str) -> Iterator[None]:
        """Stops at the start of each member, for the caller to read it."""
        if self.mark() != opening:
            raise ValueError
        if not self.text.startswith(closing, self.at):
            yield
        while (mark := self.mark()) == ",":
            yield
        if mark != closing:
            raise ValueError

    def key(self) -> str:
        key = self.strings[self.plain()]
        if self.mark() != ":":
            raise ValueError
        return key

    def mark(self) -> str:
        """The next punctuation, if any. Skips the space around it."""
        found: Any = _mark(self.text, self.at)
        self.at = found.end()
        mark: str = found[1]
        return mark

    def plain(self) -> Any:
        value, self.at = _scan(self.text, self.at)
        return value
