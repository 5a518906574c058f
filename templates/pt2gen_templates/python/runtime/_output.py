"""What one call of the generated encoders keeps, so that it does no work twice."""

import io
from json.encoder import encode_basestring_ascii

_MANY = 128
_MARK = "\0"  # JSON never holds this character unescaped


class Texts(dict[str, str]):
    """Looking a string up gives its JSON, which is worked out only once."""

    __slots__ = ("set_aside",)

    def __init__(self) -> None:
        self.set_aside: list[list[str]] = []

    def __missing__(self, value: str) -> str:
        text = self[value] = encode_basestring_ascii(value)
        return text

    def join(self, items: list[str]) -> str:
        """Many items give a placeholder, or each enclosing type would copy them all."""
        if len(items) < _MANY:
            return ", ".join(items)
        self.set_aside.append(items)
        return f"{_MARK}{len(self.set_aside) - 1}{_MARK}"

    def finished(self, text: str) -> bytes:
        """With the items in place of each placeholder."""
        output = io.BytesIO()
        self._write(text, output)
        return output.getvalue()

    def _write(self, text: str, output: io.BytesIO) -> None:
        first, *parts = text.split(_MARK) if _MARK in text else [text]
        output.write(first.encode())
        for number, after in zip(parts[::2], parts[1::2], strict=True):
            items = self.set_aside[int(number)]
            for start in range(0, len(items), _MANY):
                output.write(b", " if start else b"")
                self._write(", ".join(items[start : start + _MANY]), output)
            output.write(after.encode())
