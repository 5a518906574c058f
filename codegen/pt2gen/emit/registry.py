"""Find an emitter: built in, at an entry point, or as MODULE:FUNCTION."""

import contextlib
import importlib
import os
import pkgutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pt2gen.diagnostics import did_you_mean, quoted
from pt2gen.emit.request import EmitError, Emitter, Problem

BUILT_IN = {
    "python": "python.package",
    "cpp": "cpp",
    "rust": "rust",
    "thrift": "thrift",
    "markdown": "markdown",
    "json-schema": "json_schema",
    "history": "python.history",
}
"""The module of each, which has a function `emit`. They load on first use."""

GROUP = "pt2gen.emitters"


@dataclass(frozen=True)
class EmitterName:
    name: str = "python"
    project: str = "."  # the folder in which a MODULE is looked for first

    @property
    def is_built_in(self) -> bool:
        return self.name in BUILT_IN


def name_problem(name: str) -> Problem | None:
    """What is wrong with an emitter's name, found without running any plug-in."""
    module, colon, function = name.partition(":")
    if colon and not module.endswith(".py"):
        if all(map(str.isidentifier, f"{module}.{function}".split("."))):
            return None
    elif name in BUILT_IN or name in _entry_points():
        return None
    known = [*BUILT_IN, *_entry_points()]
    choices = f"choose from {', '.join(known)}, or write MODULE:FUNCTION, such as `tools.types:emit`"
    return Problem(
        f"unknown emitter {quoted(name)}",
        fix=choices if colon else f"{did_you_mean(name, known)} {choices}".strip(),
    )


@contextlib.contextmanager
def loaded(emitter: EmitterName) -> Iterator[Emitter]:
    name = emitter.name
    if emitter.is_built_in:
        yield importlib.import_module(f"pt2gen.emit.{BUILT_IN[name]}").emit
    elif ":" not in name:
        yield _resolve(_entry_points()[name])
    else:
        with _importing_from(os.path.abspath(emitter.project)):
            yield _resolve(name)


def _entry_points() -> dict[str, str]:
    from importlib.metadata import entry_points  # slow, and seldom needed

    return {x.name: f"{x.module}:{x.attr or 'emit'}" for x in entry_points(group=GROUP)}


def _resolve(target: str) -> Emitter:
    module, _, name = target.partition(":")
    try:
        importlib.import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        fix = "put it beside pyproject.toml, or install it where pt2gen is"
        message = f"the emitter's module {quoted(module)} is not found"
        raise EmitError(Problem(message, fix=fix)) from None
    with contextlib.suppress(AttributeError):
        function: Emitter = pkgutil.resolve_name(target)
        if callable(function):
            return function
    raise EmitError(Problem(f"{sys.modules[module]!r} has no function {quoted(name)}"))


@contextlib.contextmanager
def _importing_from(folder: str) -> Iterator[None]:
    """Leaves no module behind, since the next project may have another of that name."""
    known, writes_none = set(sys.modules), sys.dont_write_bytecode
    sys.path.insert(0, folder)
    sys.dont_write_bytecode = True  # `check` writes nothing to the project
    importlib.invalidate_caches()
    try:
        yield
    finally:
        own = {x for x in sys.modules.keys() - known if _lies_in(x, Path(folder))}
        for name in [x for x in sys.modules if x.partition(".")[0] in own]:
            del sys.modules[name]
        sys.dont_write_bytecode = writes_none
        sys.path.remove(folder)


def _lies_in(name: str, folder: Path) -> bool:
    spec = getattr(sys.modules[name], "__spec__", None)
    if spec is None or "." in name:
        return False
    places = spec.submodule_search_locations or [spec.origin or ""]
    return any(Path(x).parent == folder for x in places)
