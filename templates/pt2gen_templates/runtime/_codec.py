"""Runs the quick generated code, and the careful check when that meets a misfit."""

import contextlib
import gc
import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal

from ._careful import ObjectWalk, Tables, TreeWalk
from ._quick import MISFITS, Strings
from ._text import MAX_DEPTH, Text, parse, too_deep

Unknown = Literal["error", "ignore"] | Callable[[str], object]
Decoder = Callable[[Any, Strings, int], Any]
Encoder = Callable[[Any, int], str]


class Codec:
    def __init__(
        self,
        tables: Tables,
        decoders: Mapping[type, Decoder],
        encoders: Mapping[type, Encoder],
    ) -> None:
        self.tables, self.decoders, self.encoders = tables, decoders, encoders

    def loads(self, data: Text, cls: type, unknown: Unknown) -> Any:
        with _collector_paused():
            return self.from_dict(cls, parse(data), unknown)

    def from_dict(self, cls: type, tree: Any, unknown: Unknown) -> Any:
        on_unknown = _unknown_handler(unknown)
        if not isinstance(cls, type) or cls not in self.decoders:
            raise TypeError(f"expected a type of this schema, got {_name(cls)}")
        decode = self.decoders[cls]
        with _collector_paused():
            with contextlib.suppress(*MISFITS):
                return decode(tree, Strings(), 1)
            try:
                usual = TreeWalk(self.tables, on_unknown).plain(tree, cls)
                return decode(usual, Strings(), -MAX_DEPTH)  # its depth is checked now
            except RecursionError:
                raise too_deep("$") from None

    def dumps(self, value: object) -> bytes:
        cls = next((x for x in type(value).__mro__ if x in self.encoders), None)
        if cls is None:
            raise TypeError(f"expected an object of this schema, got {_name(value)}")
        with contextlib.suppress(*MISFITS):
            return self.encoders[cls](value, 1).encode()
        try:
            return json.dumps(ObjectWalk(self.tables).plain(value, cls)).encode()
        except RecursionError:
            raise too_deep("$") from None

    def to_dict(self, value: object) -> Any:
        with _collector_paused():
            return json.loads(self.dumps(value))


def _unknown_handler(unknown: Unknown) -> Callable[[str], object] | None:
    if callable(unknown):
        return unknown
    if unknown not in ("error", "ignore"):
        raise ValueError(
            f'unknown must be "error", "ignore" or a function: {unknown!r}'
        )
    return None if unknown == "error" else lambda path: None


def _name(value: object) -> str:
    return (
        repr(value) if isinstance(value, type) else f"a {type(value).__name__} object"
    )


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """A tree has no cycles, so collecting while it grows finds nothing."""
    # Only the thread that found it on turns it off, so it always ends as it began.
    was_on = gc.isenabled()
    if was_on:
        gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
