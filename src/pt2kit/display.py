"""Text and numbers from a file, made fit for a terminal or a drawing."""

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


def byte_size(count: int) -> str:
    """Such as "640 B" or "5.2 GB"."""
    for power, unit in ((4, "TB"), (3, "GB"), (2, "MB"), (1, "kB")):
        if count >= 1000**power - 1000**power // 20_000:  # 999,950 rounds to 1.0 MB
            tenths = (20 * count // 1000**power + 1) // 2
            return f"{tenths // 10:,}.{tenths % 10} {unit}"
    return f"{count} B"


def counted(count: int, noun: str) -> str:
    """Such as "1 node" or "8,337 nodes"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
