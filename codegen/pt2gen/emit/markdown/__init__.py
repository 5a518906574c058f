"""The emitter of a Markdown reference of the types."""

import json

from pt2gen.emit.markdown.sections import Reference
from pt2gen.emit.markdown.text import code, plain
from pt2gen.plugin import Files, Request


def emit(request: Request) -> Files:
    schema = request.schema
    reference = Reference(schema, request.history)
    context = {
        "title": plain(request.options.get("title", request.name)),
        "schema": schema,
        "oldest": reference.oldest,
        "roots": [reference.link(x) for x in schema.roots],
        "index": reference.index(),
        "constants": [(code(k), code(json.dumps(x))) for k, x in schema.constants],
        "sections": list(map(reference.section, schema.definitions)),
    }
    return {"README.md": request.render("markdown/README.md.jinja", context)}
