"""Two schemas side by side: which type is which, and whose values each one reads."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from pt2gen.acceptance import Acceptance
from pt2gen.compat.renames import find_renames, renamed
from pt2gen.compat.successors import Successors, find_successors
from pt2gen.model import Definition, Schema, Type


def written_out(schema: Schema) -> Schema:
    """With no type that mentions an alias, since data never shows one."""
    if all(each.kind != "alias" for each in schema.definitions):
        return schema
    definitions = (each.with_types(schema.expand) for each in schema.definitions)
    return replace(schema, definitions=tuple(definitions))


class Pairing:
    def __init__(self, old: Schema, new: Schema) -> None:
        self.old, self.new = written_out(old), written_out(new)
        self.renames = find_renames(self.old, self.new)

    def successor(self, before: Definition) -> Definition | None:
        return self.new.by_name.get(self.renames.get(before.name, before.name))

    def survivors(self) -> Iterator[tuple[Definition, Definition]]:
        for before in self.old.definitions:
            if after := self.successor(before):
                yield before, after

    def edited(self) -> Iterator[tuple[Definition, Definition]]:
        """The survivors that differ, and are still of their kind."""
        return ((x, y) for x, y in self.survivors() if x != y and x.kind == y.kind)

    def parts(self, before: Definition, after: Definition) -> Successors:
        return find_successors(before, after, self.renames)

    def renamed(self, type_: Type) -> Type:
        return renamed(type_, self.renames)

    @cached_property
    def definitions(self) -> dict[str, Definition]:
        """The new schema's types, and those that it removed."""
        removed = (x for x in self.old.definitions if not self.successor(x))
        return {x.name: x.with_types(self.renamed) for x in removed} | {
            **self.new.by_name
        }

    def covers(self, reader: Type, written: Type) -> bool:
        """Whether one type keeps every value of another, both in the new names.

        A type counts as the same in both schemas: its own changes are reported for it.
        """
        return self._acceptance.covers([reader], written)

    @cached_property
    def _acceptance(self) -> Acceptance:
        return Acceptance(self.definitions, self.definitions, rounds=False)
