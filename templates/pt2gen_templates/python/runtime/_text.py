"""JSON text to plain values, with every failure a DecodeError."""

import itertools
import json
import re
import sys
from typing import Any

from ._errors import DecodeError, literal

MAX_DEPTH = 200
"""How deep arrays and objects may nest."""

Text = bytes | bytearray | memoryview | str

# Past this, Python's limit no longer keeps its JSON parser inside the C stack.
_SAFE_RECURSION_LIMIT = 3000


def too_deep(path: str) -> DecodeError:
    return DecodeError(path, f"nesting of at most {MAX_DEPTH} levels", "deeper nesting")


def as_text(data: Text) -> str:
    """Text that `json` can safely be given."""
    text = data.removeprefix("\ufeff") if isinstance(data, str) else _decode(data)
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
        start, size = bytes(memoryview(data)[:4]), memoryview(data).nbytes
    except TypeError:
        raise TypeError(
            f"expected JSON as str or bytes, got {type(data).__name__}; pass a file's"
            " .read(), a path's .read_bytes(), or give plain values to from_dict"
        ) from None
    if start[:4] == b"PK\3\4":
        raise DecodeError("$", "JSON", "a zip archive; pass the JSON member inside it")
    try:
        return str(data, json.detect_encoding(start))
    except UnicodeDecodeError as error:
        offset = size - len(error.object) + error.start  # a mark may be cut off
        found = f"byte 0x{error.object[error.start]:02x} at offset {offset}"
        raise DecodeError("$", f"{error.encoding.upper()} text", found) from None


def _depth(text: str) -> int:
    outside_strings = text.replace("\\\\", "").replace('\\"', "").split('"')[::2]
    brackets = re.findall(r"[\[\]{}]", "".join(outside_strings))
    steps = (1 if bracket in "[{" else -1 for bracket in brackets)
    return max(itertools.accumulate(steps), default=0)
