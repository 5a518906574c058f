"""The emitter of the Python package."""

from pt2gen.compat.languages import with_concern
from pt2gen.emit.python.copiers import copiers_context
from pt2gen.emit.python.declarations import declarations_context
from pt2gen.emit.python.decoders import decoders_context
from pt2gen.emit.python.diff_rules import python_names
from pt2gen.emit.python.encoders import encoders_context
from pt2gen.emit.python.history import history_module
from pt2gen.emit.python.literals import literal
from pt2gen.emit.python.modules import HEADER, copied_modules, render_modules
from pt2gen.emit.python.names import EXPORTS, YIELDING_EXPORTS, Names
from pt2gen.emit.python.tables import tables_context
from pt2gen.emit.python.versions import RUNTIME, evolution_arguments
from pt2gen.plugin import Files, Request, Schema


def _exports_context(schema: Schema, names: Names) -> dict[str, object]:
    classes = list(names.types.values())
    values = dict(schema.constants)

    def imported(name: str) -> str:
        return (
            name if names.exports[name] == name else f"{name} as {names.exports[name]}"
        )

    return {
        "classes": classes,
        "imports": [
            f"from {module} import {', '.join(map(imported, offered))}"
            for module, offered in YIELDING_EXPORTS.items()
        ],
        "constants": [(x, literal(values[k])) for k, x in names.constants.items()],
        "exports": [
            *EXPORTS,
            *names.exports.values(),
            *names.constants.values(),
            *classes,
        ],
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


@with_concern(python_names)
def emit(request: Request) -> Files:
    schema = request.schema
    files = copied_modules(request, "python/runtime")
    names = Names(schema)
    has_deprecations = any(
        part.deprecated for each in schema.definitions for part in (each, *each.fields)
    )
    if evolution := evolution_arguments(request, names):
        files["_history.py"] = history_module(request)
    else:
        files = {name: text for name, text in files.items() if name not in RUNTIME}
    common = {
        "schema": schema,
        "has_deprecations": has_deprecations,
        "evolution": evolution,
    }
    contexts = {
        name: common
        | make(schema if name == "_types.py" else schema.without_aliases, names)
        for name, make in _MODULES.items()
    }
    return files | render_modules(request, "python", contexts) | {"py.typed": HEADER}
