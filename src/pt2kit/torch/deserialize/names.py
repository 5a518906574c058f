"""Checks of the text that torch pastes into Python code and then runs.

fx writes the names of inputs and keywords as they are. `.module()` and `unflatten` put
attribute paths, dict keys and constant strings between quotes, and escape nothing.
"""

import keyword
import re
import types
from collections.abc import Iterable

import torch

from pt2kit.messages import quoted
from pt2kit.torch.errors import UnsafeError

# A line break is only a syntax error, unless fx takes its lines for its own comments.
_ENDS_PATH_LITERAL = re.compile(r'"|\\(\.|\Z)|# COUNTER')
_ENDS_INPUT_LITERAL = re.compile(r"""['"]|\\\Z|\\N\{""")
_ESCAPE = re.compile(r"\\(?:(?:x|u00|U000000)([0-9a-fA-F]{2})|([0-7]{1,3}))")
# Without these, text outside its quotes can neither call, index nor hide anything.
_ACTS = re.compile(r"[()\[\]{}#=]")
_PYTHON_ATTRIBUTES = frozenset(
    name
    for kind in (type, torch.nn.Module, types.FunctionType, types.MethodType)
    for name in dir(kind)
    if name.startswith("__")
)


def check_name(what: str, name: str) -> str:
    """For what fx makes into a variable, after it has renamed any keyword."""
    if not name.isidentifier():
        raise UnsafeError(f"{what} is named {quoted(name)}, which is not a Python name")
    return name


def check_parameter(what: str, name: str) -> str:
    if keyword.iskeyword(check_name(what, name)):
        raise UnsafeError(f"{what} is named {quoted(name)}, which is a Python keyword")
    return name


def check_path(what: str, path: str) -> str:
    """A qualified name, each part of which becomes `.part` or `getattr(x, "part")`."""
    if not _PYTHON_ATTRIBUTES.isdisjoint(_unescaped(path).split(".")):
        raise UnsafeError(f"{what} {quoted(path)} reaches into Python's own attributes")
    if _ENDS_PATH_LITERAL.search(path) and _ACTS.search(path):
        raise UnsafeError(
            f"{what} {quoted(path)} would end the quotes that fx puts around it, and "
            "become code. Rename it before the model is exported"
        )
    return path


def check_input_texts(texts: Iterable[str]) -> None:
    """The dict keys and constant strings of the inputs, which meet in guard code.

    torch parses that code and pastes it again, which turns escapes into characters.
    """
    texts = list(texts)
    opener, actor = (
        next((text for text in texts if marks.search(_unescaped(text) + text)), None)
        for marks in (_ENDS_INPUT_LITERAL, _ACTS)
    )
    if opener is not None and actor is not None:
        shown = " with ".join(map(quoted, dict.fromkeys((opener, actor))))
        raise UnsafeError(
            f"among the inputs, {shown} would become code in torch's input checks. Pass "
            "sample_inputs=False, and torch checks inputs without writing code"
        )


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda m: chr(int(m[1], 16) if m[1] else int(m[2], 8)), text)
