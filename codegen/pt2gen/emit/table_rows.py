"""The rows of a type's table, which a package's `_tables.py` and a history share."""

from collections.abc import Callable

from pt2gen.emit.literals import literal, string
from pt2gen.model import Definition, Named, Type, Wrapped
from pt2gen.names import part_names


def table_rows(
    definition: Definition, class_name: str, key_of: Callable[[str], str]
) -> list[str]:
    """`key_of` gives the expression that stands for a type of the schema."""

    def shape(type_: Type) -> str:
        if isinstance(type_, Wrapped):
            return f'("{type_.wrapper}", {shape(type_.inner)})'
        return key_of(type_.name) if isinstance(type_, Named) else string(type_.name)

    rests = [f"{shape(x.type)}, {literal(x.default)}" for x in definition.fields]
    rests += [f"{x.value}, None" for x in definition.members]
    names = part_names(definition, class_name).items()
    return [
        f'({string(name)}, "{attribute}", {rest})'
        for (name, attribute), rest in zip(names, rests, strict=True)
    ]
