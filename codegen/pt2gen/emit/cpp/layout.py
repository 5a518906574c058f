"""Literals, comments and line breaks of C++ text."""

import math
import re
import textwrap
from collections.abc import Sequence

from pt2gen.emit.native import INT64

WIDTH = 100

_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"}


def string(text: str) -> str:
    """In ASCII, so that the compiler's character set does not matter."""
    data = text.encode(errors="surrogatepass")
    body = "".join(
        _ESCAPES.get(chr(x), chr(x) if 32 <= x < 127 else f"\\{x:03o}") for x in data
    )
    return '"' + re.sub(r"(?<=\?)\?", r"\\?", body) + '"'  # `??/` is a trigraph


def sized_string(text: str, cls: str) -> str:
    """A bare literal would end at a NUL."""
    if "\0" not in text:
        return string(text)
    return f"{cls}({string(text)}, {len(text.encode(errors='surrogatepass'))})"


def integer(value: int) -> str:
    return "INT64_MIN" if value == INT64.start else str(value)


def real(value: float) -> str:
    if math.isfinite(value):
        return repr(value)
    constant = "quiet_NaN" if math.isnan(value) else "infinity"
    return f"{'-' * (value < 0)}std::numeric_limits<double>::{constant}()"


def comment(text: str, indent: int = 0) -> list[str]:
    """No line ends in a backslash, which would make a comment of the next one too."""
    lines = []
    for line in text.strip().splitlines():
        shown = "".join(c if c.isprintable() else " " for c in line).rstrip()
        lines += textwrap.wrap(shown, WIDTH - indent - 5) or [""]
    return [re.sub(r"(\\|\?\?/)$", r"\1.", f"/// {x}".rstrip()) for x in lines]


def statement(start: str, rest: str, indent: int = 0) -> str:
    """On one line, or else with the rest on a second."""
    if indent + len(start) + 1 + len(rest) <= WIDTH:
        return f"{start} {rest}"
    return f"{start}\n{' ' * (indent + 4)}{rest}"


def function(head: str, body: str, indent: int = 0) -> str:
    if indent + len(head) + len(body) + 5 <= WIDTH:
        return f"{head} {{ {body} }}"
    margin = " " * indent
    return f"{head} {{\n{margin}    {body}\n{margin}}}"


def braced(start: str, rows: Sequence[str], indent: int = 0) -> str:
    """On one line if there is one short row, or else with a line for each."""
    if len(rows) < 2 and indent + len(line := f"{start} {{{''.join(rows)}}};") <= WIDTH:
        return line
    margin = " " * indent
    return (
        f"{start} {{\n" + "".join(f"{margin}    {x},\n" for x in rows) + margin + "};"
    )
