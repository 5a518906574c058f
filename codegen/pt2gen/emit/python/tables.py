"""The rows of `_tables.py`."""

from dataclasses import dataclass

from pt2gen.emit.literals import literal, string
from pt2gen.emit.python.names import Names
from pt2gen.model import Field, Kind, Named, Schema, Type, Wrapped


@dataclass(frozen=True)
class Table:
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
        Table(
            names.types[each.name], each.kind, [row(each.name, x) for x in each.fields]
        )
        for each in schema.definitions
    ]
    return {"tables": tables}
