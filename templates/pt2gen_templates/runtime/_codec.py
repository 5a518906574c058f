"""Tries the C engine, then the generated code, then the validator."""

import contextlib
import gc
import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal

from ._engine import Engine
from ._output import Texts
from ._primitives import MISMATCHES, Decoder, Encoder, Strings
from ._streaming import SHORTEST_STREAMED, StreamingDecoder
from ._text import MAX_DEPTH, Text, as_text, parse, too_deep
from ._validator import DroppingValidator, ObjectValidator, Tables, Validator

Unknown = Literal["error", "ignore"] | Callable[[str], object]


class Codec:
    def __init__(
        self,
        tables: Tables,
        decoders: Mapping[type, Decoder],
        encoders: Mapping[type, Encoder],
        engine: Engine | None,
    ) -> None:
        self.tables, self.decoders, self.encoders = tables, decoders, encoders
        self.engine = engine

    def parse(self, data: Text) -> Any:
        if self.engine:
            tree = self.engine.loads(data, None)
            if tree is not NotImplemented:
                return tree
        with _collector_paused():
            return parse(as_text(data))

    def loads(self, data: Text, cls: type, unknown: Unknown) -> Any:
        self._check_arguments("loads(data, cls)", cls, unknown)
        if self.engine:
            value = self.engine.loads(data, cls, unknown == "ignore")
            if value is not NotImplemented:
                return value
        text = as_text(data)
        with _collector_paused():
            if len(text) >= SHORTEST_STREAMED:
                with contextlib.suppress(*MISMATCHES):
                    return StreamingDecoder(text, self.tables, self.decoders).decode(
                        cls
                    )
            return self._decode(cls, parse(text), unknown)

    def from_dict(self, cls: type, tree: Any, unknown: Unknown) -> Any:
        self._check_arguments("from_dict(cls, tree)", cls, unknown)
        if self.engine:
            value = self.engine.from_dict(cls, tree, unknown == "ignore")
            if value is not NotImplemented:
                return value
        with _collector_paused():
            return self._decode(cls, tree, unknown)

    def dumps(self, value: object) -> bytes:
        cls = next((x for x in type(value).__mro__ if x in self.encoders), None)
        if cls is None:
            raise TypeError(f"expected an object of this schema, got {_name(value)}")
        if self.engine:
            data: bytes = self.engine.dumps(value, cls)
            if data is not NotImplemented:
                return data
        with contextlib.suppress(*MISMATCHES):
            texts = Texts()
            return texts.finished(self.encoders[cls](value, texts, 1))
        try:
            return json.dumps(ObjectValidator(self.tables).check(value, cls)).encode()
        except RecursionError:
            raise too_deep("$") from None

    def _check_arguments(self, call: str, cls: type, unknown: Unknown) -> None:
        if not isinstance(cls, type) or cls not in self.decoders:
            raise TypeError(
                f"{call} takes a type of this schema as cls, got {_name(cls)}"
            )
        if not callable(unknown) and unknown not in ("error", "ignore"):
            raise ValueError(
                f'unknown must be "error", "ignore" or a function: {unknown!r}'
            )

    def _decode(self, cls: type, tree: Any, unknown: Unknown) -> Any:
        decode = self.decoders[cls]
        with contextlib.suppress(*MISMATCHES):
            return decode(tree, Strings(), 1)
        try:
            usual = _validator(self.tables, unknown).check(tree, cls)
            return decode(usual, Strings(), -MAX_DEPTH)  # its depth is checked now
        except RecursionError:
            raise too_deep("$") from None


def _validator(tables: Tables, unknown: Unknown) -> Validator:
    if unknown == "error":
        return Validator(tables)
    return DroppingValidator(tables, unknown if callable(unknown) else lambda _: None)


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
