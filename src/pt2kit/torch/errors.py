"""The refusals that a caller of the bridge may want to tell apart."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pt2kit.errors import Error

_LONGEST_CAUSE = 500


class SerializeError(Error):
    """A live program holds something that the format cannot express."""


class UnsafeError(Error):
    """Loading would let the file run code, and the caller has not allowed that."""


class OpsetError(Error):
    """The program was saved against another version of an operator set."""


class MissingOperatorError(Error):
    """The program calls operators that this process has not registered."""

    def __init__(self, message: str, operators: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.operators = tuple(operators)


def refusal(kind: type[Error], place: str, cause: Exception) -> Error:
    """`cause` with its place in front, as a `kind` unless it is a refusal already."""
    if isinstance(cause, Error):
        if not str(cause).startswith(place):
            cause.args = (f"{place}: {cause}",)
        return cause
    # torch's messages run to pages, and may quote the file.
    text = ascii(str(cause).strip().partition("\n")[0][:_LONGEST_CAUSE])[1:-1]
    error = kind(f"{place}: {type(cause).__name__}: {text}")
    error.__cause__ = cause
    return error


@contextmanager
def refusing(kind: type[Error], place: str) -> Iterator[None]:
    """Turn whatever torch or sympy raises inside into a refusal that names `place`."""
    try:
        yield
    except Exception as cause:
        error = refusal(kind, place, cause)
        raise error from error.__cause__
