"""The emitter of a Thrift file."""

import re
from collections.abc import Iterator, Mapping

from pt2gen.diagnostics import quoted
from pt2gen.emit.thrift.declarations import Declarations
from pt2gen.emit.thrift.names import NAMER, global_names, member_names
from pt2gen.plugin import EmitError, Files, Problem, Request, Schema, tracks_names

_DOTTED = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*", re.ASCII)
_MISSING_SHOWN = 20


@tracks_names("Thrift", member_names, global_names)
def emit(request: Request) -> Files:
    default: dict[str, object] = {"*": NAMER.free(request.name, ())}
    namespaces = request.options.get("namespaces", default)
    declarations = Declarations(request.schema)
    if problems := [
        *_bad_namespaces(namespaces),
        *declarations.problems,
        *_missing_ids(request.schema),
    ]:
        raise EmitError(*problems)
    context = {
        "namespaces": namespaces,
        "constants": declarations.constants,
        "declarations": declarations.types,
    }
    text = request.render("thrift/schema.thrift.jinja", context)
    return {f"{request.name}.thrift": text}


def _bad_namespaces(namespaces: Mapping[str, object]) -> Iterator[Problem]:
    for scope, name in namespaces.items():
        is_scope = scope == "*" or _DOTTED.fullmatch(scope)
        if not (is_scope and isinstance(name, str) and _DOTTED.fullmatch(name)):
            message = f"the option 'namespaces' has a bad entry for {quoted(scope)}"
            yield Problem(message, fix='write, for example, `{ py = "app.schema" }`')


def _missing_ids(schema: Schema) -> Iterator[Problem]:
    fix = "give it an `id`; in an `annotations` file, `pt2gen generate` does so for new fields with --restamp, and for all with --assign-ids"
    missing = [(x, y) for x in schema.definitions for y in x.fields if y.id is None]
    for owner, field in missing[:_MISSING_SHOWN]:
        message = f"{owner.name}.{field.name} has no id, which Thrift needs"
        yield Problem(message, field.at, fix)
    if rest := missing[_MISSING_SHOWN:]:
        yield Problem(f"{len(rest)} more have no id", rest[0][1].at, fix)
