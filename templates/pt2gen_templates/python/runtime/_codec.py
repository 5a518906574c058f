"""Tries the C engine, then the generated code, then the validator.

Sound data never needs the validators, so they are imported where they are used.
"""

import contextlib
import functools
import json
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal

from ._collector import collector_paused
from ._engine import Engine
from ._output import Texts
from ._primitives import MISMATCHES, Decoder, Encoder, Strings
from ._shapes import decoded, encoded, shape_of, shape_of_value
from ._streaming import SHORTEST_STREAMED, StreamingDecoder
from ._table_format import Shape, Tables, options_of
from ._text import MAX_DEPTH, Text, as_text, parse, too_deep
from ._unknown import UnknownPart

if TYPE_CHECKING:
    from ._validator import Validator

Unknown = Literal["error", "ignore", "keep"] | Callable[[str], object]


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
        with collector_paused():
            return parse(as_text(data))

    def loads(self, data: Text, hint: Any, unknown: Unknown) -> Any:
        cls = self.shape(hint, "loads(data, cls)")
        check_unknown(unknown)
        if self.engine:
            value = self.engine.loads(data, cls, unknown == "ignore")
            if value is not NotImplemented:
                return value
        text = as_text(data)
        with collector_paused():
            if len(text) >= SHORTEST_STREAMED and isinstance(cls, type):
                with contextlib.suppress(*MISMATCHES):
                    return StreamingDecoder(text, self.tables, self.decoders).decode(
                        cls
                    )
            return self._decode(cls, parse(text), unknown)

    def from_dict(self, hint: Any, tree: Any, unknown: Unknown) -> Any:
        cls = self.shape(hint, "from_dict(cls, tree)")
        check_unknown(unknown)
        if self.engine:
            value = self.engine.from_dict(cls, tree, unknown == "ignore")
            if value is not NotImplemented:
                return value
        with collector_paused():
            if self._has_untagged:
                with contextlib.suppress(
                    RecursionError
                ):  # the validator names the place
                    tree = _unshared(tree)
            return self._decode(cls, tree, unknown)

    def dumps(
        self,
        value: object,
        hint: Any = None,
        indent: int | None = None,
        omit_defaults: bool = False,
        ascii: bool = True,
    ) -> bytes:
        if hint is not None:
            shape = self.shape(hint, "dumps(value, cls)")
        elif (shape := type(value)) not in self.tables:
            shape = shape_of_value(value, self.tables)
        if self.engine and shape != "mixed":
            written: bytes = self.engine.dumps(
                value, shape, indent, omit_defaults, ascii
            )
            if written is not NotImplemented:
                return written
        is_direct = shape != "mixed" and not omit_defaults
        data = self._encode(value, shape) if is_direct else None
        if data is not None and indent is None and ascii:
            return data
        try:
            if data is None:
                from ._objects import DefaultOmitter, ObjectValidator

                writer = DefaultOmitter if omit_defaults else ObjectValidator
                tree = writer(self.tables).check(value, shape)
            else:
                tree = self.parse(data)
            text = json.dumps(tree, indent=indent, ensure_ascii=ascii)
        except RecursionError:
            raise too_deep("$") from None
        # A lone surrogate has no UTF-8 form, so it stays an escape.
        return text.encode(errors="backslashreplace")

    def unknown_parts(self, value: object) -> list[tuple[str, Any]]:
        if not UnknownPart.any_made:
            return []
        from ._objects import ObjectValidator

        finder = ObjectValidator(self.tables)
        try:
            finder.check(value, shape_of_value(value, self.tables))
        except RecursionError:
            raise too_deep("$") from None
        return finder.unknown_parts

    def shape(self, hint: Any, call: str) -> Shape:
        if type(hint) is type and hint in self.tables:
            return hint
        try:
            return shape_of(hint, self.tables)
        except LookupError as error:
            raise TypeError(
                f"{call} takes a type of this schema as cls, or one such as list[T],"
                f" got {_name(error.args[0])}"
            ) from None

    @functools.cached_property
    def _has_untagged(self) -> bool:
        return any("untagged" in options_of(entry) for entry in self.tables.values())

    def _encode(self, value: object, shape: Shape) -> bytes | None:
        with contextlib.suppress(*MISMATCHES):
            texts = Texts()
            return texts.finished(encoded(shape, value, self.encoders, texts, 1))
        return None

    def _decode(self, shape: Shape, tree: Any, unknown: Unknown) -> Any:
        with contextlib.suppress(*MISMATCHES):
            return decoded(shape, tree, self.decoders, Strings(), 1)
        try:
            if unknown == "keep":
                from ._keeping import KeepingReader

                return KeepingReader(self.tables).check(tree, shape)
            validator = validator_for(self.tables, unknown)
            usual = validator.check(tree, shape)
            if self._has_untagged:  # a value's usual form may fit an earlier variant
                from ._keeping import CheckedReader

                return CheckedReader(validator).check(tree, shape)
            # Its depth is checked now.
            return decoded(shape, usual, self.decoders, Strings(), -MAX_DEPTH)
        except RecursionError:
            raise too_deep("$") from None


class OnDemand(Mapping[type, Any]):
    """The functions of a module that is imported when the first one is needed."""

    def __init__(self, load: Callable[[], Mapping[type, Any]]) -> None:
        self._loaded = functools.cache(load)

    def __getitem__(self, cls: type) -> Any:
        return self._loaded()[cls]

    def __iter__(self) -> Iterator[type]:
        return iter(self._loaded())

    def __len__(self) -> int:
        return len(self._loaded())


def check_unknown(unknown: Unknown) -> None:
    if not callable(unknown) and unknown not in ("error", "ignore", "keep"):
        raise ValueError(
            f'unknown must be "error", "ignore", "keep" or a function: {unknown!r}'
        )


def _unshared(tree: Any) -> Any:
    """Untagged unions are remembered by their value's id, so none may stand twice."""
    if type(tree) is list:
        return list(map(_unshared, tree))
    if type(tree) is dict:
        return dict(zip(tree, map(_unshared, tree.values()), strict=True))
    return tree


def validator_for(tables: Tables, unknown: Unknown) -> "Validator":
    from ._validator import DroppingValidator, Validator

    if unknown == "error":
        return Validator(tables)
    return DroppingValidator(tables, unknown if callable(unknown) else lambda _: None)


def _name(value: object) -> str:
    is_hint = isinstance(value, type) or type(value).__module__ in ("typing", "types")
    return repr(value) if is_hint else f"a {type(value).__name__} object"
