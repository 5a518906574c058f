"""A JSON Schema to a schema that reads all that it accepts."""

import re
from dataclasses import replace
from pathlib import Path

from pt2gen.diagnostics import Diagnostic
from pt2gen.files import shown
from pt2gen.importers.json_schema.cases import ANYTHING, Cases, declared_name
from pt2gen.importers.json_schema.containers import Containers
from pt2gen.importers.json_schema.documents import Documents, Node
from pt2gen.importers.json_schema.notes import deprecation, description
from pt2gen.importers.json_schema.overlaps import list_overlaps
from pt2gen.importers.json_schema.tidying import tidy
from pt2gen.importers.json_schema.translation import Translation
from pt2gen.importers.json_schema.type_names import Hint, with_names
from pt2gen.importers.naming import RESERVED_TYPE_NAMES, Namer, only_repeats, type_name
from pt2gen.importers.writer import Imported, stamped_schema
from pt2gen.model import Definition, Named, Primitive

_FILLER = re.compile(r"(?i)\b(an? )?(json[ -]?)?schemas?( for| of)?\b")


def import_json_schema(path: Path, root_name: str | None) -> Imported:
    documents = Documents(path)
    cases = Cases(documents)
    containers = Containers(cases)
    translation = Translation(cases, containers)
    hints = translation.hints
    root_name = root_name or _root_name(documents)
    roots = {translation.translate(documents.root, root_name): root_name}
    root = documents.root
    if isinstance(root, Node) and not root.keywords.keys() - {"type"}:
        # A file of nothing but definitions is there for them.
        namer = Namer([*RESERVED_TYPE_NAMES, root_name])
        for key, node in _definitions(documents, root).items():
            if cases.of(node) != ANYTHING:
                name = namer.take(type_name(key) or "Value")
                roots[translation.translate(node, name)] = name
    list_overlaps(cases, containers)

    def on_endless(name: str) -> None:
        message = "it must contain itself, so any value reads instead"
        documents.widened(hints[name].node or root, message)

    kept = tidy(
        translation.definitions, roots, lambda x: not hints[x].is_declared, on_endless
    )
    kept = {key: _described(each, hints[key]) for key, each in kept.items()}
    definitions = with_names(kept, hints, _without_root_aliases(kept, roots))
    schema = stamped_schema(shown(path), definitions, {"SCHEMA_VERSION": [1, 0]})
    notices = documents.widenings
    if [each.target for each in definitions] == [Primitive("json")]:
        message = "this file describes no type, so any value reads"
        fix = "give a JSON Schema, not an example of the data or an OpenAPI document"
        notices.append(Diagnostic(message, shown(path), fix=fix, severity="warning"))
    return Imported(schema, notices, root_name)


def _root_name(documents: Documents) -> str:
    root, path = documents.root, documents.place.file.absolute()
    texts = [path.name.partition(".")[0], path.parent.name]
    if isinstance(root, Node):
        titles = [_FILLER.sub("", root.text("title"))]
        if root.keywords.keys() == {"$ref"} and isinstance(
            held := documents.follow(root, "$ref"), Node
        ):
            titles.append(declared_name(held))
        texts = [x for x in titles if len(x.split()) <= 4] + texts
    names = (type_name(_FILLER.sub("", x)) for x in texts)
    return next((x for x in names if x and x not in RESERVED_TYPE_NAMES), "Root")


def _definitions(documents: Documents, root: Node) -> dict[str, Node | bool]:
    tables = (root.contents.get(x) for x in ("definitions", "$defs"))
    entries = (x for table in tables if isinstance(table, dict) for x in table.items())
    return {key: documents.child(root, contents) for key, contents in entries}


def _described(definition: Definition, hint: Hint) -> Definition:
    if hint.node is None or hint.is_part:
        return definition
    doc = description(hint.node)
    return replace(
        definition,
        doc="" if only_repeats(doc, hint.word) else doc,
        deprecated=deprecation(hint.node),
    )


def _without_root_aliases(
    definitions: dict[str, Definition], roots: dict[str, str]
) -> dict[str, str]:
    """A root that only names a type gives it its name. Returns the names so given."""
    names: dict[str, str] = {}
    for key, name in roots.items():
        root = definitions[key]
        if isinstance(root.target, Named) and root.target.name not in names:
            del definitions[key]
            key = root.target.name
            definitions[key] = replace(
                definitions[key], doc=root.doc or definitions[key].doc
            )
        names[key] = name
    return names
