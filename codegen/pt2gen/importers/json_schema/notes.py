"""Docs and deprecations, from the keywords that only describe."""

import itertools
import json
from typing import Any

from pt2gen.importers.json_schema.containers import ObjectForm
from pt2gen.importers.json_schema.documents import REFERENCES, Documents, Node
from pt2gen.importers.naming import only_repeats


def field_notes(documents: Documents, form: ObjectForm, key: str) -> dict[str, Any]:
    """From the key's own subschemas, or else from what they refer to."""
    nodes = [
        x
        for x in (documents.child(*x) for x in form.sources.get(key, ()))
        if isinstance(x, Node)
    ]
    linked = [
        documents.follow(x, r) for x in nodes[:1] for r in REFERENCES if r in x.keywords
    ]
    nodes += [
        x for x in linked if isinstance(x, Node) and not x.keywords.get("properties")
    ]
    docs = (x for x in map(description, nodes) if x and not only_repeats(x, key))
    doc = next(docs, "").strip()
    defaults = (x.contents["default"] for x in nodes if "default" in x.contents)
    for default in itertools.islice(defaults, key not in form.required):
        if len(text := json.dumps(default, ensure_ascii=False)) <= 80:
            doc += "." * (doc[-1:] not in ".!?")
            doc = f"{doc} Absent means {text}.".lstrip()
    return {
        "doc": doc,
        "deprecated": next(filter(None, map(deprecation, nodes)), None),
    }


def description(node: Node) -> str:
    return node.text("description", "markdownDescription", "title")


def deprecation(node: Node) -> str | None:
    marked = (
        "No longer to be used." if node.contents.get("deprecated") is True else None
    )
    return node.text("deprecationMessage") or marked
