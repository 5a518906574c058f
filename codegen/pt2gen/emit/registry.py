"""Find an emitter by its name."""

import importlib

from pt2gen.emit.request import Emitter

BUILT_IN = {
    "python": "python",
    "json-schema": "json_schema",
    "history": "history",
}
"""The module of each, which has a function `emit`. They load on first use."""


def emitter(name: str) -> Emitter:
    function: Emitter = importlib.import_module(f"pt2gen.emit.{BUILT_IN[name]}").emit
    return function
