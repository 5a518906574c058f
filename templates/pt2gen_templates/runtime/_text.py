"""JSON text to plain values, with every failure a DecodeError."""

import codecs
import itertools
import json
import re
import sys
from typing import Any

from ._errors import DecodeError, literal

MAX_DEPTH = 200
"""How deep arrays and objects may nest."""

Text = bytes | bytearray | memoryview | str

# UTF-32 first: its little-endian mark begins with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "UTF-32"),
    (codecs.BOM_UTF32_BE, "UTF-32"),
    (codecs.BOM_UTF16_LE, "UTF-16"),
    (codecs.BOM_UTF16_BE, "UTF-16"),
)
# Past this, Python's limit no longer keeps its JSON parser inside the C stack.
_SAFE_RECURSION_LIMIT = 3000


def too_deep(path: str) -> DecodeError:
    return DecodeError(path, f"nesting of at most {MAX_DEPTH} levels", "deeper nesting")


def as_text(data: Text) -> str:
    """Text that `json` can safely be given."""
    text = (data if isinstance(data, str) else _decode(data)).removeprefix("\ufeff")
    if sys.getrecursionlimit() > _SAFE_RECURSION_LIMIT and _depth(text) > 900:
        raise too_deep("$")
    return text


def parse(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        rest = text[error.pos : error.pos + 21]
        found = literal(rest, 20) if rest else "the end of the text"
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        place = f"line {error.lineno}, column {error.colno}"
        raise DecodeError("$", "JSON", f"{found} at {place} ({cause})") from None
    except ValueError:
        raise DecodeError("$", "JSON", "an integer too long to read") from None
    except RecursionError:
        raise too_deep("$") from None


def _decode(data: bytes | bytearray | memoryview) -> str:
    try:
        start = bytes(memoryview(data)[:4])
    except TypeError:
        raise TypeError(
            f"expected JSON as str or bytes, got {type(data).__name__}; pass a file's"
            " .read(), a path's .read_bytes(), or give plain values to from_dict"
        ) from None
    encoding = next((name for mark, name in _MARKS if start.startswith(mark)), "UTF-8")
    if start[:4] == b"PK\3\4":
        raise DecodeError("$", "JSON", "a zip archive; pass the JSON member inside it")
    try:
        return str(data, encoding)
    except UnicodeDecodeError as error:
        found = f"byte 0x{error.object[error.start]:02x} at offset {error.start}"
        raise DecodeError("$", f"{encoding} text", found) from None


def _depth(text: str) -> int:
    outside_strings = text.replace("\\\\", "").replace('\\"', "").split('"')[::2]
    brackets = re.findall(r"[\[\]{}]", "".join(outside_strings))
    steps = (1 if bracket in "[{" else -1 for bracket in brackets)
    return max(itertools.accumulate(steps), default=0)
