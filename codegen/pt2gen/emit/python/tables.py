"""The rows of `_tables.py`."""

from dataclasses import dataclass

from pt2gen.emit.literals import literal, string
from pt2gen.model import Field, Kind, Named, Primitive, Schema, Type, Wrapped, leaf
from pt2gen.names import Names
from pt2gen.ordering import bottom_up


@dataclass(frozen=True)
class TypeTable:
    name: str
    kind: Kind
    rows: list[str]


def tables_context(schema: Schema, names: Names) -> dict[str, object]:
    def shape(type_: Type) -> str:
        if isinstance(type_, Wrapped):
            return f'("{type_.wrapper}", {shape(type_.inner)})'
        if isinstance(type_, Named):
            return f"_types.{names.types[type_.name]}"
        return string(type_.name)

    def row(owner: str, field: Field) -> str:
        attribute = names.part(owner, field.name)
        return f'({string(field.name)}, "{attribute}", {shape(field.type)}, {literal(field.default)})'

    tables = [
        TypeTable(
            names.types[each.name], each.kind, [row(each.name, x) for x in each.fields]
        )
        for each in schema.definitions
    ]
    return {"tables": tables, "cyclic": [names.types[x] for x in _cyclic_types(schema)]}


def _cyclic_types(schema: Schema) -> list[str]:
    """No object of the other types can join a reference cycle and still fit the schema."""
    needs = {each.name: each.references for each in schema.definitions}
    for each in schema.definitions:
        if any(leaf(field.type) == Primitive("json") for field in each.fields):
            needs[each.name] = (each.name,)
    acyclic = set(bottom_up(needs))
    return [name for name in needs if name not in acyclic]
