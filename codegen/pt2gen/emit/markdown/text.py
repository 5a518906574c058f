"""A schema's text as Markdown that shows just that text."""

import re

from pt2gen.diagnostics import printable

_CODE_SPAN = re.compile(r"(?<!`)`([^`]+)`(?!`)")
_MARKUP = re.compile(r"[\\`*\[\]<>|&#~$]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(\d*)((?<=\d)[.)]|(?<!\d)[-+=])")
_LIST_ITEM = re.compile(r"\n(?=\s*(?:[-*]|\d+\.) )")


def plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text))


def code(text: str) -> str:
    text = printable(text)
    if text and text == text.strip() and not re.search(r"[`|]", text):
        return f"`{text}`"
    entities = re.sub(r"[^\w]|_", lambda found: f"&#{ord(found[0])};", text)
    return f"<code>{entities}</code>"


def paragraphs(text: str) -> list[str]:
    """Each on one line. Only code in backticks is taken for markup."""
    return [
        "<br>".join(map(_line, _LIST_ITEM.split(each)))
        for each in re.split(r"\n\s*\n", text)
        if each.strip()
    ]


def _line(text: str) -> str:
    pieces = _CODE_SPAN.split(" ".join(text.split()))
    line = "".join((code if place % 2 else plain)(x) for place, x in enumerate(pieces))
    return _BLOCK_START.sub(r"\1\\\2", line)
