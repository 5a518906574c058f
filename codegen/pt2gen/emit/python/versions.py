"""What a package gains from its history. One without a history has none of it."""

from pt2gen.emit.python.literals import literal
from pt2gen.emit.python.names import Names
from pt2gen.evolution.version_fields import version_keys
from pt2gen.plugin import Request

RUNTIME = (
    "_conversion.py",
    "_migrations.py",
    "_stated.py",
    "_step_names.py",
    "_versioned.py",
)


def evolution_arguments(request: Request, names: Names) -> list[str]:
    """Those of the runtime's `Evolution`. None if the package needs no machinery."""
    schema, versions, settings = request.schema, request.versions, request.evolution
    if not settings or not (versions[1:] or settings.version_fields):
        return []
    classes = names.types
    keys = version_keys(schema, settings.version_fields)
    arguments = {
        "versions": tuple(tuple(each.version) for each in versions),
        "schema_names": {x: name for name, x in classes.items() if x != name},
        "version_keys": {classes[name]: x for name, x in keys.items()},
        "module": settings.module,
        "module_must_exist": settings.module_exists,
    }
    return [f"{name}={literal(value)}" for name, value in arguments.items()]
