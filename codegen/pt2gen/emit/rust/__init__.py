"""Rust: a crate of serde types, with a reader and a writer that agree with Python's."""

from pt2gen.emit.native import refuse_wide_integers
from pt2gen.emit.rust.declarations import Declarations
from pt2gen.emit.rust.names import TYPES, crate_name, global_names, member_names
from pt2gen.emit.rust.spelling import Spelling
from pt2gen.emit.rust.syntax import string
from pt2gen.model import leaves
from pt2gen.plugin import NOTICE, Files, Primitive, Request, Schema, tracks_names

_RUNTIME = "choice error fields floats reader scanner unions value writer"


@tracks_names("Rust", member_names, global_names)
def emit(request: Request) -> Files:
    schema = request.schema
    crate = crate_name(request.options.get("crate", request.name))
    refuse_wide_integers(schema, "Rust")
    spelling = Spelling(schema)
    declared = Declarations(spelling)
    types = [type_ for each in schema.definitions for type_ in each.types]
    has_base64 = any(Primitive("base64") in leaves(type_) for type_ in types)
    context = {
        "crate": crate,
        "schema": schema,
        "types": declared.types,
        "defaults": list(declared.defaults.values()),
        "long_tuples": spelling.long_tuples,
        "constants": _constants(schema),
        "has_base64": has_base64,
        "has_unions": any(each.kind == "union" for each in schema.definitions),
        "fields_struct": TYPES.free("Fields", spelling.names.values()),
        "earlier_keys": [
            list(map(string, (spelling.names[each.name], earlier, field.name)))
            for each in schema.definitions
            for field in each.fields
            for earlier in field.was
        ],
        **_imports(declared, spelling),
    }
    modules = ["lib", "json", "impls", "types", *["defaults"] * bool(declared.defaults)]
    files = {"Cargo.toml": request.render("rust/Cargo.toml.jinja", context)}
    for name in modules:
        files[f"src/{name}.rs"] = request.render(f"rust/{name}.rs.jinja", context)
    for name in [*_RUNTIME.split(), *["binary"] * has_base64]:
        source = request.read(f"rust/json/{name}.rs")
        files[f"src/json/{name}.rs"] = f"// {NOTICE}\n\n{source}"
    return files


def _constants(schema: Schema) -> list[dict[str, str]]:
    names = global_names(schema)
    return [
        {
            "name": names[name],
            "type": "&str" if isinstance(value, str) else "i64",
            "value": string(value) if isinstance(value, str) else str(value),
        }
        for name, value in schema.constants
    ]


def _imports(declared: Declarations, spelling: Spelling) -> dict[str, str]:
    """Only what types.rs uses, since anything more is a warning."""

    def group(wanted: dict[str, object]) -> str:
        names = [name for name, is_used in wanted.items() if is_used]
        return "{" + ", ".join(names) + "}" if len(names) > 1 else "".join(names)

    types, tuples = declared.types, spelling.long_tuples
    derived = [x for x in types if x.kind not in ("alias", "union")]
    parts = [part for each in types for part in each.parts]
    texts = [x.target for x in types] + [x.type + x.serde for x in parts]
    read_here = [x for x in derived if not x.extra]
    attributes = [part.serde for each in read_here for part in each.parts]
    uses_json = any(x.kind == "union" or x.extra for x in types)
    return {
        "serde_imports": group(
            {"Deserialize": read_here or tuples, "Serialize": derived or tuples}
        ),
        "crate_imports": group(
            {
                "defaults": any(' = "defaults::' in x for x in attributes),
                "json": uses_json or any("json::" in x for x in texts),
            }
        ),
    }
