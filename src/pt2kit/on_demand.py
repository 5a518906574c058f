"""Modules imported and patterns compiled on first use, so that commands start quickly."""

import importlib
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any, cast


def load_on_demand(
    package: str, homes: Sequence[str] = (), submodules: Sequence[str] = ()
) -> Callable[[str], object]:
    """A `__getattr__` for a package. It gives a name of `__all__`, or one of `submodules`.

    `homes` are the modules to look for such a name in, the cheapest first.
    """
    module = sys.modules[package]

    def find(name: str) -> object:
        for home in homes if name in module.__all__ else ():
            found = vars(importlib.import_module(f"{package}.{home}"))
            if name in found:
                return vars(module).setdefault(name, found[name])
        if name in submodules:
            return importlib.import_module(f"{package}.{name}")
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    vars(module)["__dir__"] = lambda: sorted({*vars(module), *module.__all__})
    return find


def regex(source: str, flags: int = 0) -> re.Pattern[str]:
    """Stands in for `re.compile` at the top of a module. Use it by its methods."""
    return cast(re.Pattern[str], _Uncompiled(source, flags))


class _Uncompiled:
    def __init__(self, source: str, flags: int) -> None:
        self._arguments = source, flags

    def __getattr__(self, name: str) -> Any:
        found = vars(self)[name] = getattr(re.compile(*self._arguments), name)
        return found
