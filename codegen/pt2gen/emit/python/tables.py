"""The rows of `_tables.py`."""

from dataclasses import dataclass

from pt2gen.emit.python.names import Names
from pt2gen.emit.python.table_rows import table_options, table_rows
from pt2gen.model import Kind, Primitive, Schema, leaves
from pt2gen.ordering import bottom_up


@dataclass(frozen=True)
class TypeTable:
    name: str
    kind: Kind
    rows: list[str]
    options: str


def tables_context(schema: Schema, names: Names) -> dict[str, object]:
    def key_of(name: str) -> str:
        return f"_types.{names.types[name]}"

    tables = [
        TypeTable(
            names.types[each.name],
            each.kind,
            table_rows(each, names.types[each.name], key_of),
            table_options(each, key_of),
        )
        for each in schema.definitions
    ]
    return {"tables": tables, "cyclic": [names.types[x] for x in _cyclic_types(schema)]}


def _cyclic_types(schema: Schema) -> list[str]:
    """No object of the other types can join a reference cycle and still fit the schema."""
    needs = {each.name: each.references for each in schema.definitions}
    for each in schema.definitions:
        if any(Primitive("json") in leaves(type_) for type_ in each.types):
            needs[each.name] = (each.name,)
    acyclic = set(bottom_up(needs))
    return [name for name in needs if name not in acyclic]
