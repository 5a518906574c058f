"""The emitter of the Python package."""

from collections.abc import Sequence

from pt2gen.emit.python.copiers import copiers_context
from pt2gen.emit.python.declarations import declarations_context
from pt2gen.emit.python.decoders import decoders_context
from pt2gen.emit.python.encoders import encoders_context
from pt2gen.emit.python.tables import tables_context
from pt2gen.emit.render import HEADER, copied_modules, render_modules
from pt2gen.model import Schema
from pt2gen.names import EXPORTS, Names


def _exports_context(schema: Schema, names: Names) -> dict[str, object]:
    classes = list(names.types.values())
    functions = names.functions.items()
    return {
        "classes": classes,
        "functions": [x if x == name else f"{x} as {name}" for x, name in functions],
        "exports": [*EXPORTS, *names.functions.values(), *classes],
    }


def _no_context(schema: Schema, names: Names) -> dict[str, object]:
    return {}


_MODULES = {
    "__init__.py": _exports_context,
    "_api.py": _no_context,
    "_stamp.py": _no_context,
    "_types.py": declarations_context,
    "_tables.py": tables_context,
    "_decoders.py": decoders_context,
    "_encoders.py": encoders_context,
    "_copiers.py": copiers_context,
}


def emit(schema: Schema, history: Sequence[Schema]) -> dict[str, str]:
    files = copied_modules("runtime")
    names = Names(schema)
    contexts = {
        name: {"schema": schema, **make(schema, names)}
        for name, make in _MODULES.items()
    }
    return files | render_modules("python", contexts) | {"py.typed": HEADER}
