"""What pt2kit raises and warns of."""


class Error(Exception):
    """A refusal. The message names the place and the cause."""


class FormatError(Error):
    """The input is damaged, past a limit, or not a program at all."""


class ConversionError(Error):
    """The target release cannot express the program."""


class FormatWarning(UserWarning):
    """The input opens, but holds something that pt2kit does not understand."""
