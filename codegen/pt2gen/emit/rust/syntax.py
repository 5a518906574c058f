"""Literals, comments and attributes of Rust text."""

import math
import re
import textwrap
from collections.abc import Sequence

from pt2gen.plugin import Described

_WIDTH = 100
_ATTRIBUTE_WIDTH = 70  # of the arguments, past which rustfmt gives each a line
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}


def string(text: str) -> str:
    if '"' in text and '"#' not in text and text.isprintable():
        return f'r#"{text}"#'
    letters = (
        _ESCAPES.get(c, c if c.isprintable() else f"\\u{{{ord(c):x}}}") for c in text
    )
    return f'"{"".join(letters)}"'


def real(value: float) -> str:
    if math.isfinite(value):
        return repr(value).replace("e+", "e")
    name = "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "NEG_INFINITY"
    return f"f64::{name}"


def serde(arguments: Sequence[str], indent: int = 4) -> str:
    """`#[serde(...)]`, or nothing if there is nothing to say."""
    line = ", ".join(arguments)
    if len(line) <= _ATTRIBUTE_WIDTH or len(arguments) == 1:
        return line and f"#[serde({line})]"
    margin = "\n" + " " * indent
    return f"#[serde({margin}    " + f",{margin}    ".join(arguments) + f"{margin})]"


def preamble(part: Described, indent: int) -> list[str]:
    """Its doc comment, and the attribute that deprecates it."""
    lines = [f"/// {x}".rstrip() for x in _markdown(part.doc, _WIDTH - indent - 4)]
    if part.deprecated is not None:
        note = f"(note = {string(part.deprecated)})" if part.deprecated else ""
        lines.append(f"#[deprecated{note}]")
    return lines


def _markdown(text: str, width: int) -> list[str]:
    """Plain text, escaped so that rustdoc finds no list, quote, link, tag or test in it."""
    lines = []
    for line in text.strip().splitlines():
        shown = "".join(c if c.isprintable() else " " for c in line).strip()
        pieces = re.split(r"(`[^`]+`)", shown)
        pieces[::2] = [re.sub(r"[\\\[\]<`]", r"\\\g<0>", x) for x in pieces[::2]]
        wrapped = textwrap.wrap(
            "".join(pieces), width - 1, break_long_words=False, break_on_hyphens=False
        )
        lines += wrapped or [""]
    return [re.sub(r"^(\d+(?=[.)])|(?=[-+*>#~]))", r"\1\\", x) for x in lines]
