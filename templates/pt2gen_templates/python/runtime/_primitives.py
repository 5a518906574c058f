"""The small steps of the generated decoders and encoders.

They take only data in its usual form, and do not say what is wrong with the rest:
that is the work of `_validator`, which runs after any of `MISMATCHES`.
"""

import base64
import functools
import json
import math
from collections.abc import Callable, Container
from typing import Any, TypeVar, cast

from ._output import Texts
from ._text import MAX_DEPTH

SHALLOW = MAX_DEPTH - 64
"""Only types that can nest without end count depth. The rest stay within the margin."""

WRONG_VARIANT = TypeError, ValueError, LookupError, AttributeError, OverflowError
"""Depth is not among these: it must not make a later variant the first that fits."""

MISMATCHES = (*WRONG_VARIANT, RecursionError)
_JSON_SCALARS = {str, int, float, bool, type(None)}
NONFINITE = {"Infinity": math.inf, "-Infinity": -math.inf, "NaN": math.nan}


class Strings(dict[str, str]):
    """Looking a string up checks its type, and gives the first equal one."""

    __slots__ = ("tried",)

    def __init__(self) -> None:
        self.tried: dict[tuple[object, int], tuple[Any, Any]] = {}

    def __missing__(self, value: str) -> str:
        if type(value) is not str:
            raise TypeError
        self[value] = value
        return value


Decoder = Callable[[Any, Strings, int], Any]
Encoder = Callable[[Any, Texts, int], str]


_Decoder = TypeVar("_Decoder", bound=Callable[..., Any])


def remembered(decode: _Decoder) -> _Decoder:
    """For an untagged union, which each variant of one around it may read again."""

    @functools.wraps(decode)
    def once(tree: Any, text: Strings, depth: int = 0) -> Any:
        if (key := (decode, id(tree))) not in text.tried:
            text.tried[key] = tree, None  # holding the tree keeps its id its own
            text.tried[key] = tree, decode(tree, text, depth)
        if (union := text.tried[key][1]) is None:
            raise TypeError
        if type(tree) not in (list, dict):  # one scalar may stand in many places
            del text.tried[key]
        return union

    return cast(_Decoder, once)


def renamed(tree: Any, current: dict[str, str]) -> dict[str, Any]:
    """An object with its earlier keys replaced."""
    out: dict[Any, Any] = {current.get(key, key): item for key, item in entries(tree)}
    if len(out) != len(tree):
        raise KeyError
    return out


def without(tree: dict[str, Any], tag: str) -> dict[str, Any]:
    rest = tree.copy()
    del rest[tag]
    return rest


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


def further(value: Any, taken: Container[str]) -> Any:
    """The entries of a struct's `extra`, none of which may pass for something else."""
    if type(value) is not dict or any(key in taken for key in value):
        raise TypeError
    return value.items()


def sized(value: Any, kind: type, size: int) -> Any:
    if type(value) is not kind or len(cast(Any, value)) != size:
        raise TypeError
    return value


def plain(value: Any, depth: int) -> Any:
    """A copy of any JSON value."""
    if type(value) in _JSON_SCALARS:
        return value
    if depth > SHALLOW:
        raise RecursionError
    if type(value) is list:
        return [plain(item, depth + 1) for item in value]
    if type(value) is not dict or not {str}.issuperset(map(type, value)):
        raise TypeError
    return {key: plain(item, depth + 1) for key, item in value.items()}


def binary(value: Any) -> bytes:
    data = base64.b64decode(str.encode(value), validate=True)
    if len(value) != (len(data) + 2) // 3 * 4:  # Python lets spare padding pass
        raise ValueError
    return data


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


def whole_number(value: Any) -> int:
    if type(value) is float and value.is_integer():
        return int(value)
    return integer(value)


def any_number(value: Any) -> int | float:
    return value if type(value) is float else integer(value)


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


def any_number_text(value: Any) -> str:
    if type(value) is not float:
        return integer_text(value)
    return repr(value) if math.isfinite(value) else json.dumps(value)


def member_text(value: Any, enum: Any) -> str:
    if type(value) is not enum:
        raise TypeError
    return repr(+value)  # the quickest way to its plain int


def string_member_text(value: Any, enum: Any, texts: Texts) -> str:
    if type(value) is not enum:
        raise TypeError
    return texts[value._value_]


def plain_text(value: Any, depth: int) -> str:
    return json.dumps(plain(value, depth))


def binary_text(value: Any) -> str:
    if type(value) is not bytes:
        raise TypeError
    return f'"{base64.b64encode(value).decode()}"'


def tagged_text(tag: str, struct: str) -> str:
    return "{" + tag + ("}" if struct == "{}" else ", " + struct[1:])


def unit_text(value: Any) -> str:
    if type(value) is not tuple or value:
        raise TypeError
    return "[]"
