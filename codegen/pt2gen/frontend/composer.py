"""The YAML parser's events to nodes, in one pass that stops at the limits.

Beside each node it builds the value that `yaml.safe_load` would give, for the checksum.
"""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from pt2gen.diagnostics import quoted
from pt2gen.frontend.findings import Findings, Mistake
from pt2gen.frontend.limits import MAX_NESTING, MAX_SCALAR, MAX_VALUES
from pt2gen.frontend.nodes import Entry, Items, Node, Scalar, Table
from pt2gen.frontend.source import MAX_BYTES
from pt2gen.model import Position

_Loader: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_RESOLVER: Any = yaml.resolver.Resolver()
_TAG = "tag:yaml.org,2002:"
_NULL, _MERGE, _VALUE = (_TAG + x for x in ("null", "merge", "value"))
_PLAIN_TAGS = {"!", *(_TAG + x for x in ("str", "int", "null", "map", "seq"))}
# A named tuple's own constructor takes twice as long, and there is one for each value.
_new = tuple.__new__


class _Unreadable(NamedTuple):
    """Stands for a scalar that has no value, although as a key it may have a meaning."""

    tag: str


class _Anchored(NamedTuple):
    node: Node
    plain: Any
    values: int
    characters: int
    height: int


def position(mark: Any) -> Position:
    return _new(Position, (mark.line + 1, mark.column + 1))


class Composer:
    """Counts as if each alias were written out, without writing it out."""

    def __init__(self, text: str, findings: Findings) -> None:
        self.next_event, self.findings = _Loader(text).get_event, findings
        self.anchors: dict[str, _Anchored | None] = {}  # None until it is finished
        self.values = self.characters = self.deepest = 0

    def documents(self) -> Iterator[tuple[Node, Any]]:
        """Those that are not empty."""
        while event := self.next_event():
            if isinstance(event, yaml.NodeEvent):
                self.anchors.clear()
                node, plain = self._node(event, 0)
                if not isinstance(node, Scalar) or node.text:
                    yield node, plain

    def _node(self, event: Any, depth: int) -> tuple[Node, Any]:
        if event.anchor is None:
            return self._content(event, depth)
        at = position(event.start_mark)
        if isinstance(event, yaml.AliasEvent):
            if (found := self.anchors.get(event.anchor)) is None:
                message = f"alias *{event.anchor} has no finished anchor above it"
                raise Mistake(at, message)
            self.values += found.values
            self.characters += found.characters
            self._reach(depth + found.height, at)
            return found.node, found.plain
        if event.anchor in self.anchors:
            message = f"the anchor &{event.anchor} is defined twice"
            raise Mistake(at, message, "rename one of them")
        self.anchors[event.anchor] = None
        values, characters, deepest = self.values, self.characters, self.deepest
        self.deepest = depth
        node, plain = self._content(event, depth)
        size = self.values - values, self.characters - characters, self.deepest - depth
        self.anchors[event.anchor] = _Anchored(node, plain, *size)
        self.deepest = max(self.deepest, deepest)
        return node, plain

    def _content(self, event: Any, depth: int) -> tuple[Node, Any]:
        mark, tag = event.start_mark, event.tag
        at = _new(Position, (mark.line + 1, mark.column + 1))
        if tag is not None and tag not in _PLAIN_TAGS:
            message = f"the YAML tag {tag} has no meaning in a schema"
            raise Mistake(at, message, "remove it")
        self.values += 1
        if type(event) is yaml.ScalarEvent:
            text = event.value
            self.characters += len(text)
            if len(text) > MAX_SCALAR:
                raise _past(at, f"a value is longer than {MAX_SCALAR:,} characters")
            if self.values > MAX_VALUES or self.characters > MAX_BYTES:
                self._reach(depth, at)
            is_null, plain = _scalar(text, tag, event.implicit)
            return Scalar(text, at, is_null, bool(event.style)), plain
        self._reach(depth + 1, at)
        is_table = type(event) is yaml.MappingStartEvent
        if tag and tag not in ("!", _TAG + ("map" if is_table else "seq")):
            self._unreadable(tag, at)
        return self._table(at, depth + 1) if is_table else self._items(at, depth + 1)

    def _reach(self, depth: int, at: Position) -> None:
        if depth > self.deepest:
            self.deepest = depth
            if depth > MAX_NESTING:
                raise _past(at, f"nesting is deeper than {MAX_NESTING} levels")
        if self.values > MAX_VALUES or self.characters > MAX_BYTES:
            size = f"{MAX_VALUES:,} values or {MAX_BYTES >> 20} MiB of text"
            raise _past(at, f"with aliases expanded, the schema passes {size}")

    def _items(self, at: Position, depth: int) -> tuple[Node, Any]:
        items, plains = [], []
        while type(event := self.next_event()) is not yaml.SequenceEndEvent:
            item, plain = self._node(event, depth)
            if type(plain) is _Unreadable:
                self._unreadable(plain.tag, item.at)
            items.append(item)
            plains.append(plain)
        return Items(tuple(items), at), plains

    def _table(self, at: Position, depth: int) -> tuple[Node, Any]:
        entries: dict[str, Entry] = {}
        plains: dict[Any, Any] = {}
        merges: list[tuple[Node, Any]] = []
        while type(event := self.next_event()) is not yaml.MappingEndEvent:
            key, plain_key = self._node(event, depth)
            value, plain = self._node(self.next_event(), depth)
            if type(plain) is _Unreadable:
                self._unreadable(plain.tag, value.at)
            if type(plain_key) is _Unreadable:
                if plain_key.tag == _MERGE:
                    merges += _merged(value, plain)
                    continue
                if plain_key.tag != _VALUE:
                    self._unreadable(plain_key.tag, key.at)
                plain_key = "="
            if type(key) is not Scalar:
                self.findings.error(
                    key.at, "a key must be a name, not a list or mapping"
                )
            elif (key.text.isprintable() and key.text not in entries) or self._is_name(
                key, entries
            ):
                entries[key.text], plains[plain_key] = _new(Entry, (key, value)), plain
        for table, plain in reversed(merges):
            if isinstance(table, Table):
                entries, plains = table.entries | entries, plain | plains
            else:
                self.findings.error(table.at, "`<<` merges only mappings")
        return Table(entries, at), plains

    def _is_name(self, key: Scalar, taken: dict[str, Entry]) -> bool:
        """Reports a key that is none."""
        if hidden := [c for c in key.text if not c.isprintable() and c != "\n"]:
            message = f"this name holds the invisible character U+{ord(hidden[0]):04X}"
            self.findings.error(key.at, message, "type the name again")
        elif key.text in taken:
            first = taken[key.text].key.at.line
            message = f"duplicate key {quoted(key.text)}; the first is on line {first}"
            self.findings.error(key.at, message, "rename or remove one of them")
        return not hidden and key.text not in taken

    def _unreadable(self, tag: str, at: Position) -> None:
        message = f"YAML takes this for a {tag.removeprefix(_TAG)} and cannot read it"
        self.findings.error(at, message, "put it in quotes")


def _merged(value: Node, plain: Any) -> list[tuple[Node, Any]]:
    """What `<<` brings in, the weakest first: of several mappings, the first wins."""
    if isinstance(value, Items):
        return list(zip(value.items, plain, strict=True))[::-1]
    return [(value, plain)]


@functools.lru_cache(4096)
def _scalar(text: str, tag: str | None, implicit: Any) -> tuple[bool, Any]:
    """Whether it is null, and its value. Most texts repeat."""
    if tag is None or tag == "!":
        tag = _RESOLVER.resolve(yaml.ScalarNode, text, implicit)
    if tag == _TAG + "str":
        return False, text
    try:
        constructor = yaml.constructor.SafeConstructor()
        value = constructor.construct_document(yaml.ScalarNode(tag, text))
        repr(value)  # Python refuses to print a very long number
    except (ValueError, LookupError, yaml.YAMLError):
        value = _Unreadable(tag)
    return tag == _NULL, value


def _past(at: Position, limit: str) -> Mistake:
    return Mistake(at, f"{limit}, which is the limit")
