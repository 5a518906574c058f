"""The small steps of the generated decoders and encoders.

They take only data in its usual form, and do not say what is wrong with the rest:
that is the work of `_validator`, which runs after any of `MISMATCHES`.
"""

import json
import math
from collections.abc import Callable
from typing import Any

from ._output import Texts
from ._text import MAX_DEPTH

SHALLOW = MAX_DEPTH - 64
"""Only types that can nest without end count depth. The rest stay within the margin."""

MISMATCHES = (
    TypeError,
    ValueError,
    LookupError,
    AttributeError,
    OverflowError,
    RecursionError,
)
NONFINITE = {"Infinity": math.inf, "-Infinity": -math.inf, "NaN": math.nan}


class Strings(dict[str, str]):
    """Looking a string up checks its type, and gives the first equal one."""

    __slots__ = ()

    def __missing__(self, value: str) -> str:
        if type(value) is not str:
            raise TypeError
        self[value] = value
        return value


Decoder = Callable[[Any, Strings, int], Any]
Encoder = Callable[[Any, Texts, int], str]


def completed(tree: Any, size: int, defaults: dict[str, Any]) -> dict[str, Any]:
    """A struct's fields, with defaults for those left out."""
    if type(tree) is not dict or len(full := defaults | tree) != size:
        raise TypeError
    return full


def array(value: Any) -> list[Any]:
    if type(value) is not list:
        raise TypeError
    return value


def entries(value: Any) -> Any:
    if type(value) is not dict:
        raise TypeError
    return value.items()


def integer(value: Any) -> int:
    if type(value) is not int:
        raise TypeError
    return value


def boolean(value: Any) -> bool:
    if type(value) is not bool:
        raise TypeError
    return value


def number(value: Any) -> float:
    if type(value) is float:
        return value
    return float(value) if type(value) is int else NONFINITE[value]


def unit(value: Any) -> tuple[()]:
    if array(value):
        raise TypeError
    return ()


def integer_text(value: Any) -> str:
    if type(value) is not int:
        raise TypeError
    return repr(value)


def boolean_text(value: Any) -> str:
    if value is True:
        return "true"
    if value is False:
        return "false"
    raise TypeError


def number_text(value: Any) -> str:
    if type(value) is not float:
        value = float(integer(value))
    return repr(value) if math.isfinite(value) else f'"{json.dumps(value)}"'


def member_text(value: Any, enum: Any) -> str:
    if type(value) is not enum:
        raise TypeError
    return repr(+value)  # the quickest way to its plain int


def unit_text(value: Any) -> str:
    if type(value) is not tuple or value:
        raise TypeError
    return "[]"
