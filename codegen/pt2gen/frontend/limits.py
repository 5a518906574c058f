"""Refuse YAML that is too deep or too large, before anything builds it."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import yaml

from pt2gen.frontend.findings import Mistake
from pt2gen.frontend.source import MAX_BYTES
from pt2gen.model import Position

MAX_NESTING = 32
MAX_VALUES = 250_000
MAX_SCALAR = 65_536

_PLAIN_TAGS = {None, "!"} | {
    f"tag:yaml.org,2002:{name}" for name in ("str", "int", "null", "map", "seq")
}


class _Extent(NamedTuple):
    """How much an anchor stands for."""

    values: int
    characters: int
    height: int


class _Opened(NamedTuple):
    anchor: str | None
    values: int
    characters: int


def position(mark: Any) -> Position:
    return tuple.__new__(Position, (mark.line + 1, mark.column + 1))  # twice as fast


def enforce_limits(events: Iterable[Any]) -> None:
    """Count as if each alias were written out, without writing it out."""
    anchors: dict[str | None, _Extent] = {}
    stack: list[_Opened] = []
    heights = [0]  # of what each open collection holds so far
    values = characters = 0
    for event in events:
        height = 0
        if isinstance(event, yaml.ScalarEvent):
            length = len(event.value)
            if length > MAX_SCALAR:
                raise _past_limit(
                    event, f"a value is longer than {MAX_SCALAR:,} characters"
                )
            values += 1
            characters += length
            if event.anchor:
                anchors[event.anchor] = _Extent(1, length, 0)
            elif not event.tag and values <= MAX_VALUES and characters <= MAX_BYTES:
                continue  # most events, and nothing below applies to them
        elif isinstance(event, yaml.CollectionEndEvent):
            opened, height = stack.pop(), heights.pop() + 1
            if opened.anchor:
                size = values - opened.values, characters - opened.characters
                anchors[opened.anchor] = _Extent(*size, height)
        elif isinstance(event, yaml.CollectionStartEvent):
            anchors.pop(event.anchor, None)
            stack.append(_Opened(event.anchor, values, characters))
            heights.append(0)
            values += 1
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                message = f"alias *{event.anchor} has no finished anchor above it"
                raise Mistake(position(event.start_mark), message)
            extent = anchors[event.anchor]
            values += extent.values
            characters += extent.characters
            height = extent.height
        if height > heights[-1]:
            heights[-1] = height
        if getattr(event, "tag", None) not in _PLAIN_TAGS:
            message = f"the YAML tag {event.tag} has no meaning in a schema"
            raise Mistake(position(event.start_mark), message, "remove it")
        if len(stack) + height > MAX_NESTING:
            raise _past_limit(event, f"nesting is deeper than {MAX_NESTING} levels")
        if values > MAX_VALUES or characters > MAX_BYTES:
            size_limit = f"{MAX_VALUES:,} values or {MAX_BYTES >> 20} MiB of text"
            raise _past_limit(
                event, f"with aliases expanded, the schema passes {size_limit}"
            )


def _past_limit(event: Any, what: str) -> Mistake:
    return Mistake(position(event.start_mark), f"{what}, which is the limit")
