"""A part of a schema, for an output that needs only some of its types."""

from collections.abc import Collection
from dataclasses import replace

from pt2gen.diagnostics import Diagnostic, Refusal, did_you_mean, quoted
from pt2gen.model import Named, Primitive, Schema, Type, replace_named


def select(schema: Schema, names: Collection[str]) -> Schema:
    """Keep the named types. A field that holds any other keeps its plain JSON values."""
    for name in names:
        if name not in schema.by_name:
            message = f"`only` names {quoted(name)}, which the schema does not have"
            raise Refusal(Diagnostic(message, fix=did_you_mean(name, schema.by_name)))

    def kept(named: Named) -> Type:
        return named if named.name in names else Primitive("json")

    definitions = (
        each.with_types(lambda type_: replace_named(type_, kept))
        for each in schema.definitions
        if each.name in names
    )
    return replace(schema, definitions=tuple(definitions))
