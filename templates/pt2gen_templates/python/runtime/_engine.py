"""The optional C engine, which goes before the generated code where it is installed.

It takes well-formed data only. For the rest it returns `NotImplemented` and Python
starts again, so every error comes from the same code under both engines.
"""

import functools
import importlib
import os
import warnings
from collections.abc import Collection
from types import ModuleType
from typing import Any

from ._table_format import Shape, Tables
from ._text import MAX_DEPTH, Text


class Engine:
    """A `shape` is as in the tables, or None for plain JSON values."""

    def __init__(self, extension: ModuleType, *schema: object) -> None:
        self.extension, self._schema = extension, schema

    @functools.cached_property
    def plan(self) -> object:
        return self.extension.compile(*self._schema)

    def loads(self, data: Text, shape: Shape, drops_unknown: bool = False) -> Any:
        return self.extension.decode(self.plan, data, shape, drops_unknown)

    def dumps(
        self,
        value: object,
        shape: Shape,
        indent: int | str | None = None,
        omit_defaults: bool = False,
        ascii: bool = True,
    ) -> Any:
        options = indent, omit_defaults, ascii
        return self.extension.encode(self.plan, value, shape, *options)

    def from_dict(self, shape: Shape, tree: Any, drops_unknown: bool = False) -> Any:
        """Through text, which is still several times as fast as the generated code."""
        data = self.dumps(tree, None)
        if data is NotImplemented:
            return data
        return self.loads(data, shape, drops_unknown)


def load_engine(
    version: int, tables: Tables, cyclic: Collection[type], absent: object = None
) -> Engine | None:
    """None if the engine is absent, turned off, or made for older tables."""
    if os.environ.get("PT2GEN_PURE_PYTHON", "") not in ("", "0"):
        return None
    try:
        extension = importlib.import_module("pt2gen_engine")
    except ModuleNotFoundError:
        return None
    except ImportError as error:
        _warn(f"the C engine does not load ({error}); reinstall pt2kit")
        return None
    if getattr(extension, "NEWEST_TABLES_VERSION", 0) < version:
        _warn("the C engine is older than the package; upgrade or reinstall pt2kit")
        return None
    return Engine(extension, version, tables, cyclic, MAX_DEPTH, absent)


def _warn(cause: str) -> None:
    message = f"{__package__} uses the slower Python codec: {cause}"
    warnings.warn(message, RuntimeWarning, stacklevel=3)
