"""What pt2kit raises and warns of."""

from collections.abc import Iterator
from contextlib import contextmanager


class Error(Exception):
    """A refusal. The message names the place and the cause."""


class FormatError(Error):
    """The input is damaged, past a limit, or not a program at all."""


class BareProgramError(FormatError):
    """The input is a program's JSON, without an archive around it."""


class FileError(Error, OSError):
    """The operating system refused to read or write a file."""


class MissingFileError(FileError, FileNotFoundError):
    """A path does not exist."""


class ConversionError(Error):
    """The target release cannot express the program."""


class FormatWarning(UserWarning):
    """The input opens, but holds something that pt2kit does not understand."""


class KernelWarning(UserWarning):
    """An operator may compute something else on the release that a program goes to."""


def file_error(action: str, path: object, cause: OSError) -> FileError:
    """An `OSError` as a refusal that `except OSError` still catches."""
    kind = MissingFileError if isinstance(cause, FileNotFoundError) else FileError
    error = kind(f"{path}: cannot {action}: {cause.strerror or cause}")
    error.errno = cause.errno
    return error


@contextmanager
def os_errors(action: str, path: object) -> Iterator[None]:
    """Raise `file_error` for an `OSError`, unless a pipe's reader merely went away."""
    try:
        yield
    except OSError as error:
        is_gone = action == "write" and isinstance(error, BrokenPipeError)
        if is_gone or isinstance(error, Error):
            raise
        raise file_error(action, path, error) from error
