"""Helpers that put a file's text, and its place, into messages."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

from pt2kit.errors import Error

_LONGEST = 200


def quoted(text: str) -> str:
    """Text from a file, short and with control characters escaped."""
    return repr(text if len(text) <= _LONGEST else text[:_LONGEST] + "...")


def listed(texts: Collection[str], most: int = 8) -> str:
    shown = ", ".join(map(quoted, islice(texts, most)))
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def resembles(text: str, names: Iterable[str], likeness: float) -> bool:
    """Whether the text may be one of the names, misspelt."""
    return bool(guessed(text, names, likeness))


def guessed(text: str, names: Iterable[str], likeness: float = 0.6) -> str:
    """The end of a message that offers the names most like the text, if any is."""
    from difflib import get_close_matches  # sound files never need it

    close = get_close_matches(text, names, 3, likeness)
    return f"; did you mean {listed(close)}?" if close else ""


@contextmanager
def located(where: str) -> Iterator[None]:
    """Start the message of any refusal inside with the place."""
    try:
        yield
    except Error as error:
        if not str(error).startswith(where):
            error.args = (f"{where}: {error}",)
        raise
