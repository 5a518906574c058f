"""The one namer: from a schema's names to distinct identifiers of any language."""

import re
import unicodedata
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass

from pt2gen.model import Definition, Schema

_WORD = re.compile(r"[A-Z]+[0-9]*(?![a-z])|[A-Z]?[a-z]+[0-9]*|[0-9]+[a-z]*")


def ascii_identifier(name: str) -> str:
    """The name in ASCII letters, digits and underscores, with no digit first."""
    text = re.sub(r"[^A-Za-z0-9_]", "_", _unaccented(name))
    return text if text.isidentifier() else f"_{text}"


def words(name: str) -> list[str]:
    """`HTTPServer_v2` has HTTP, Server and v2. Only ASCII letters and digits count."""
    return _WORD.findall(_unaccented(name))


def snake_case(name: str) -> str:
    return _starting_with_letter("_".join(words(name)).lower(), "x")


def upper_snake_case(name: str) -> str:
    return snake_case(name).upper()


def pascal_case(name: str) -> str:
    return _starting_with_letter("".join(map(str.capitalize, words(name))), "X")


def camel_case(name: str) -> str:
    text = pascal_case(name)
    return text[0].lower() + text[1:]


def underscores(name: str, attempt: int) -> str:
    """`class_`, `class__`, and so on."""
    return name + "_" * attempt


@dataclass(frozen=True, kw_only=True)
class Namer:
    """One language's rules for one kind of name.

    A name that the language can use as it is keeps it. The others take, in order, the
    first that is free of `spell(name)`, `escape(spell(name), 1)`, `escape(..., 2)`, ...
    """

    reserved: Container[str] = ()
    is_reserved: Callable[[str], object] = lambda name: False
    spell: Callable[[str], str] = ascii_identifier
    escape: Callable[[str, int], str] = underscores

    def assign(
        self, names: Iterable[str], taken: Container[str] = ()
    ) -> dict[str, str]:
        """An identifier for each name, distinct from the others and from `taken`."""

        def is_usable(name: str) -> bool:
            is_kept = name in self.reserved or name in taken
            return not (is_kept or self.is_reserved(name))

        assigned = {name: self.spell(name) for name in names}
        used = {x for x, spelled in assigned.items() if x == spelled and is_usable(x)}
        attempts: dict[str, int] = {}
        for name in [x for x in assigned if x not in used]:
            spelled = candidate = assigned[name]
            while candidate in used or not is_usable(candidate):
                attempts[spelled] = attempts.get(spelled, 0) + 1
                candidate = self.escape(spelled, attempts[spelled])
            assigned[name] = candidate
            used.add(candidate)
        return assigned

    def types(self, schema: Schema, taken: Container[str] = ()) -> dict[str, str]:
        return self.assign(schema.by_name, taken)

    def parts(
        self, definition: Definition, taken: Container[str] = ()
    ) -> dict[str, str]:
        """For each field, variant or member, by its key. It starts from any `name:`."""
        wishes = {x.name: x.code_name or x.name for x in definition.parts}
        assigned = self.assign(wishes.values(), taken)
        return {name: assigned[wish] for name, wish in wishes.items()}

    def free(self, name: str, taken: Container[str]) -> str:
        """For something of the emitter's own, which yields to the schema's names."""
        return self.assign([name], taken)[name]


def _unaccented(name: str) -> str:
    if name.isascii():
        return name
    decomposed = unicodedata.normalize("NFKD", name)
    return "".join(c for c in decomposed if not unicodedata.combining(c))


def _starting_with_letter(text: str, letter: str) -> str:
    return text if text[:1].isalpha() else letter + text
