"""Text from a file, made fit for a terminal or a drawing."""

import unicodedata


def safe(text: object) -> str:
    """One line, with control, bidirectional and other unprintable characters escaped."""
    line = str(text)
    if line.isprintable():
        return line
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)


def columns(text: str) -> int:
    """The width in a monospaced font."""
    if text.isascii():
        return len(text)
    visible = (c for c in text if not unicodedata.combining(c))
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in visible)
