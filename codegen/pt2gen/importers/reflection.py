"""What a Python module and its classes say about themselves: kinds, docs, defaults."""

import ast
import dataclasses
import enum
import importlib
import inspect
import itertools
import sys
import textwrap
import types
import typing
from pathlib import Path
from typing import Annotated, Any

from pt2gen.diagnostics import Diagnostic, Refusal

_QUALIFIERS = ("Annotated", "Final", "ReadOnly", "Required", "NotRequired")


def import_module(name: str) -> types.ModuleType:
    """By its name, from the current folder too, or by its file."""
    path = Path(name)
    folder, module = (
        (path.parent, path.stem)
        if path.suffix == ".py" and path.is_file()
        else (Path(), name)
    )
    sys.path.insert(0, entry := str(folder.absolute()))
    try:
        return importlib.import_module(module)
    except (Exception, SystemExit) as error:
        message = f"cannot import: {type(error).__name__}: {error}"
        raise Refusal(Diagnostic(message, name)) from None
    finally:
        sys.path.remove(entry)


def is_described(value: Any) -> bool:
    if not isinstance(value, type) or typing.get_origin(value):
        return False
    if issubclass(value, enum.Enum):
        kinds = {type(x.value) for x in value}
        return kinds in ({int}, {str}) and not issubclass(value, enum.Flag)
    return dataclasses.is_dataclass(value) or typing.is_typeddict(value)


def belongs_to(cls: type, module: types.ModuleType) -> bool:
    is_inside = f"{cls.__module__}.".startswith(f"{module.__name__}.")
    return is_inside or cls.__name__ in getattr(module, "__all__", ())


def is_union_class(cls: type) -> bool:
    """Like torch's: `create` sets one field, which `type` names and `value` gives."""
    views = (inspect.getattr_static(cls, x, None) for x in ("type", "value"))
    return hasattr(cls, "create") and all(isinstance(x, property) for x in views)


def is_required_key(typed_dict: Any, key: str, hint: Any) -> bool:
    """`__required_keys__` misses a qualifier in an annotation that is still text."""
    while (name := qualifier_of(hint)) not in ("", "Required", "NotRequired"):
        hint = next(iter(typing.get_args(hint)), Any)
    return name == "Required" if name else key in typed_dict.__required_keys__


def qualifier_of(hint: Any) -> str:
    """The name of a wrapper that says nothing of the value's type, if it is one."""
    origin = typing.get_origin(hint) or hint
    name = "Annotated" if origin is Annotated else getattr(origin, "_name", "")
    return name if name in _QUALIFIERS else ""


def as_json(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, (set, frozenset)):
        return sorted(value)
    if is_union_class(type(value)):
        return {str(value.type): value.value}
    return {x.name: getattr(value, x.name) for x in dataclasses.fields(value)}


def class_doc(cls: type) -> str:
    """Its own docstring, and not one that Python made up."""
    doc = inspect.cleandoc(vars(cls).get("__doc__") or "")
    is_made_up = doc.partition("(")[0] in (cls.__name__, "An enumeration.")
    return "" if is_made_up else doc


def field_docs(cls: type) -> dict[str, str]:
    """The string that stands under each field."""
    if not is_described(cls):
        return {}
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(cls))).body[0]
    except (OSError, TypeError, SyntaxError):
        return {}
    docs = {}
    for pair in itertools.pairwise(getattr(tree, "body", ())):
        match pair:
            case ast.AnnAssign(target=ast.Name(key)), ast.Expr(ast.Constant(str(doc))):
                docs[key] = inspect.cleandoc(doc)
    return docs
