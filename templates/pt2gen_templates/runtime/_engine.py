"""The optional C engine, which goes before the generated code where it is installed.

It takes well-formed data only. For the rest it returns `NotImplemented` and Python
starts again, so every error comes from the same code under both engines.
"""

import importlib
import os
import warnings
from collections.abc import Collection
from types import ModuleType
from typing import Any

from ._text import MAX_DEPTH, Text
from ._validator import Tables


class Engine:
    """`cls` is a type of the schema, or None for plain JSON values."""

    def __init__(self, extension: ModuleType, plan: object) -> None:
        self.extension, self.plan = extension, plan

    def loads(self, data: Text, cls: type | None, drops_unknown: bool = False) -> Any:
        return self.extension.decode(self.plan, data, cls, drops_unknown)

    def dumps(self, value: object, cls: type | None) -> Any:
        return self.extension.encode(self.plan, value, cls)

    def from_dict(self, cls: type, tree: Any, drops_unknown: bool = False) -> Any:
        """Through text, which is still several times as fast as the generated code."""
        data = self.dumps(tree, None)
        return data if data is NotImplemented else self.loads(data, cls, drops_unknown)


def load_engine(
    version: int, tables: Tables, cyclic: Collection[type]
) -> Engine | None:
    """None if the engine is absent, turned off, or made for other tables."""
    if os.environ.get("PT2GEN_PURE_PYTHON", "") not in ("", "0"):
        return None
    try:
        extension = importlib.import_module("pt2gen_engine")
    except ModuleNotFoundError:
        return None
    except ImportError as error:
        _warn(f"the C engine does not load ({error}); reinstall pt2kit")
        return None
    if (theirs := getattr(extension, "TABLES_VERSION", None)) != version:
        _warn(
            f"its tables have version {version} and the C engine reads {theirs};"
            " regenerate it with the pt2gen that is installed"
        )
        return None
    return Engine(extension, extension.compile(version, tables, cyclic, MAX_DEPTH))


def _warn(cause: str) -> None:
    message = f"{__package__} uses the slower Python codec: {cause}"
    warnings.warn(message, RuntimeWarning, stacklevel=3)
