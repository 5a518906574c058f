"""The entry of a type's table, which a package's `_tables.py` and a history share."""

from collections.abc import Callable

from pt2gen.emit.python.literals import literal, string, tuple_text
from pt2gen.emit.python.names import extra_name, part_names
from pt2gen.model import Definition, Fixed, Named, Type, Wrapped, earlier_names

KeyOf = Callable[[str], str]
"""Gives the expression that stands for a type of the schema."""


def shape(type_: Type, key_of: KeyOf) -> str:
    if isinstance(type_, Wrapped):
        return f'("{type_.wrapper}", {shape(type_.inner, key_of)})'
    if isinstance(type_, Fixed):
        return f'("tuple", {tuple_text([shape(x, key_of) for x in type_.items])})'
    return key_of(type_.name) if isinstance(type_, Named) else string(type_.name)


def table_rows(definition: Definition, class_name: str, key_of: KeyOf) -> list[str]:
    """Of a type whose aliases are written out."""
    rests = [
        f"{shape(x.type, key_of)}, {literal('' if x.may_be_absent else x.default)}"
        for x in definition.fields
    ]
    rests += [f"{literal(x.value)}, None" for x in definition.members]
    names = part_names(definition, class_name).items()
    return [
        f'({string(name)}, "{attribute}", {rest})'
        for (name, attribute), rest in zip(names, rests, strict=True)
    ]


def table_options(definition: Definition, key_of: KeyOf) -> str:
    """Nothing for a type that has none."""
    options = {}
    if definition.extra:
        extra = shape(definition.extra, key_of)
        options["extra"] = f'("{extra_name(definition)}", {extra})'
    if definition.tag is not None:
        options["tag"] = string(definition.tag)
    if definition.untagged:
        options["untagged"] = "True"
    if definition.base == "str":
        options["base"] = '"str"'
    if earlier := earlier_names(definition):
        options["was"] = literal(earlier)
    entries = ", ".join(f'"{name}": {text}' for name, text in options.items())
    return entries and f"{{{entries}}}"
