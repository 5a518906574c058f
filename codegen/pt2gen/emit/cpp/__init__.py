"""C++17: a header and a source file that need the standard library alone."""

from pt2gen.emit.cpp.declarations import Declarations
from pt2gen.emit.cpp.names import global_names, member_names, namespace_of
from pt2gen.emit.cpp.spelling import Spelling
from pt2gen.emit.cpp.tables import table
from pt2gen.emit.native import refuse_wide_integers
from pt2gen.plugin import Files, Request, tracks_names

# In the order in which they build on each other.
_RUNTIME = (
    "tables",
    "values",
    "text",
    "scalars",
    "scanner",
    "parser",
    "writer",
    "errors",
    "validator",
)


@tracks_names("C++", member_names, global_names)
def emit(request: Request) -> Files:
    schema = request.schema
    namespace = namespace_of(request.name, request.options.get("namespace", ""))
    refuse_wide_integers(schema, "C++")
    spelling = Spelling(schema, namespace)
    declarations = Declarations(spelling)
    shared = {"namespace": namespace, "file": request.name, "types": declarations}
    header = shared | {
        name: request.read(f"cpp/{name}.h") for name in ("support", "shapes", "api")
    }
    source = shared | {
        "runtime": [request.read(f"cpp/{name}.inc") for name in _RUNTIME],
        "tables": [table(x, spelling) for x in schema.definitions if not x.target],
    }
    return {
        f"{request.name}.h": request.render("cpp/header.h.jinja", header),
        f"{request.name}.cpp": request.render("cpp/source.cpp.jinja", source),
    }
