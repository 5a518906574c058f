"""A second file with the docs, ids and other notes of a schema that must stay as it is."""

import keyword
from collections.abc import Iterator, Mapping
from dataclasses import replace

from pt2gen.diagnostics import did_you_mean, quoted
from pt2gen.frontend.consistency import check_consistency
from pt2gen.frontend.document import read_mapping
from pt2gen.frontend.findings import Findings
from pt2gen.frontend.keys import FIELD_NOTES, MEMBER_NOTES, TYPE_NOTES, KeyReader
from pt2gen.frontend.nodes import Node, Table, describe, is_null
from pt2gen.frontend.source import Source
from pt2gen.model import Definition, Schema


def annotate(schema: Schema, own: Source, annotations: Source) -> Schema:
    """The schema with those notes over its own. Its checksum stays."""
    findings = Findings(annotations)
    content, _ = read_mapping(annotations, findings, "an annotations file")
    keys, definitions = KeyReader(findings), dict(schema.by_name)
    for name, body in _entries(
        content, definitions, "the schema has no type", findings
    ):
        keys.allow(body, ("fields", "mixin", *TYPE_NOTES))
        noted = _with_mixin(keys.noted(definitions[name], body), body, keys)
        definitions[name] = _annotated(noted, body, keys)
    findings.raise_if_any()
    clashes = Findings(own)  # the model's positions are in the schema
    check_consistency(definitions, clashes)
    clashes.raise_if_any(f"with the annotations of {annotations.name}")
    return replace(schema, definitions=tuple(definitions.values()))


def _with_mixin(definition: Definition, body: Table, keys: KeyReader) -> Definition:
    """Not a key of the schema itself, which may be a stranger's: it names code to run."""
    if (mixin := keys.text(body, "mixin")) is None:
        return definition
    at, parts = body.entries["mixin"].value.at, mixin.split(".")
    if definition.kind == "alias":
        keys.findings.error(at, "an alias has no class for a mixin", "remove it")
    elif len(parts) < 2 or not all(
        x.isidentifier() and not keyword.iskeyword(x) for x in parts
    ):
        message = f"a mixin is a class with its module, found {quoted(mixin)}"
        keys.findings.error(
            at, message, "write, for example, `mixin: app.methods.Node`"
        )
    return replace(definition, mixin=mixin)


def _annotated(definition: Definition, body: Table, keys: KeyReader) -> Definition:
    fields, members = dict(definition.fields_by_name), dict(definition.members_by_name)
    lack = f"{definition.name} has no {'member' if members else 'field'}"
    for name, notes in _entries(
        body.get("fields"), members or fields, lack, keys.findings
    ):
        keys.allow(notes, MEMBER_NOTES if members else FIELD_NOTES)
        if members:
            members[name] = keys.noted(members[name], notes)
        else:
            fields[name] = keys.noted(fields[name], notes)
    return replace(
        definition, fields=tuple(fields.values()), members=tuple(members.values())
    )


def _entries(
    node: Node | None, known: Mapping[str, object], lack: str, findings: Findings
) -> Iterator[tuple[str, Table]]:
    if node is not None and not isinstance(node, Table) and not is_null(node):
        findings.error(node.at, f"expected a mapping of names, found {describe(node)}")
    for name, (key, body) in node.entries.items() if isinstance(node, Table) else ():
        if name not in known:
            fix = did_you_mean(name, known) or "remove the entry"
            findings.error(key.at, f"{lack} {quoted(name)}", fix)
        elif isinstance(body, Table):
            yield name, body
        elif not is_null(body):
            message = f"expected a mapping of notes, found {describe(body)}"
            findings.error(body.at, message, "write, for example, `{doc: TEXT}`")
