"""The final names of the types, their variants and their fields."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

from pt2gen.importers.json_schema.documents import Node
from pt2gen.importers.naming import (
    RESERVED_TYPE_NAMES,
    Namer,
    only_repeats,
    snake_name,
    variant_names,
)
from pt2gen.model import Definition, Field, Named, replace_named


@dataclass(frozen=True)
class Hint:
    word: str
    owner: str = ""  # the struct that holds the type
    node: Node | None = None  # has its description
    is_declared: bool = False  # the word is the author's name for it
    is_part: bool = False  # a variant of the type that `node` describes

    def part(self, noun: str) -> Hint:
        return Hint(self.word + noun, self.owner, self.node, is_part=True)


def with_names(
    definitions: Mapping[str, Definition],
    hints: Mapping[str, Hint],
    given: Mapping[str, str],
) -> list[Definition]:
    """A word that several types want goes to the one declared so; others add their owner's."""
    names = dict(given)
    namer = Namer([*RESERVED_TYPE_NAMES, *names.values()])
    wanted = Counter(hints[x].word for x in definitions)
    for key in sorted(definitions, key=lambda x: not hints[x].is_declared):
        if key not in names:
            hint = hints[key]
            owner = hints[hint.owner].word if hint.owner else ""
            near = given.get(hint.owner, owner) + hint.word
            far = names.get(hint.owner, owner)[-40:] + hint.word
            is_clear = hint.is_declared or wanted[hint.word] == 1
            names[key] = namer.take(*[hint.word] * is_clear, near, far)
    return [_renamed(each, names) for each in definitions.values()]


def _renamed(definition: Definition, names: Mapping[str, str]) -> Definition:
    found = definition.with_types(
        lambda x: replace_named(x, lambda y: Named(names[y.name]))
    )
    name, fields = names[definition.name], found.fields
    if found.untagged:
        own = snake_name(name, "")
        short = [x.removeprefix(f"{own}_") for x in variant_names(found.types)]
        namer = Namer(("type", "value", "create"), "_")
        fields = tuple(
            replace(
                field,
                name=namer.take(x if x.isidentifier() else f"{own}_{x}", f"as_{x}"),
            )
            for field, x in zip(fields, short, strict=True)
        )
    else:
        namer = Namer((x.name for x in fields), "_")
        fields = tuple(_with_code_name(x, namer) for x in fields)
    doc = "" if only_repeats(found.doc, name) else found.doc
    return replace(found, name=name, doc=doc, fields=fields)


def _with_code_name(field: Field, namer: Namer) -> Field:
    """`$schema` would be `_schema` in code, which looks private."""
    if field.name[:1].isidentifier():
        return field
    return replace(field, code_name=namer.take(snake_name(field.name, "key")))
