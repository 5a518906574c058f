"""The names that a person would give to imported types, variants and members."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Sequence

from pt2gen.frontend.type_text import PRIMITIVES
from pt2gen.model import Fixed, Named, Primitive, Type, Wrapped

# Words of the schema language, of Python, and of each generated package.
_RESERVED = ("Any", "List", "Dict", "Optional", "Tuple", "Union", "None", "True")
RESERVED_TYPE_NAMES = (*_RESERVED, "False", "Absent", "DecodeError")
_LONGEST = 60
_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_PLURAL = re.compile(r"(?<=[^aeiou])ies$|(?:(?<=ss|ch|sh)|(?<=x))es$|(?<=[^siua])s$")
# The ends of plurals that the rule gets wrong, and of their singulars.
_IRREGULAR = {
    "statuses": "status",
    "aliases": "alias",
    "caches": "cache",
    "cookies": "cookie",
    "movies": "movie",
    "indices": "index",
    "matrices": "matrix",
    "vertices": "vertex",
    "children": "child",
    "people": "person",
    "schemas": "schema",
    "menus": "menu",
    "series": "series",
    "species": "species",
}
_VARIANTS = {"str": "text", "bool": "flag", "int": "integer", "float": "number"}


class Namer:
    """Gives each name once, whatever its case."""

    def __init__(self, taken: Iterable[str] = (), joint: str = "") -> None:
        self._taken = {name.lower() for name in taken}
        self._joint = joint
        self._numbers: dict[str, itertools.count[int]] = {}

    def take(self, *choices: str) -> str:
        """The first choice that is free, or else the last with a number."""
        name = next((x for x in choices if x.lower() not in self._taken), choices[-1])
        numbers = self._numbers.setdefault(choices[-1], itertools.count(2))
        while name.lower() in self._taken:
            name = f"{choices[-1]}{self._joint}{next(numbers)}"
        self._taken.add(name.lower())
        return name


def is_type_name(name: str) -> bool:
    """Whether an imported type can have it, and hide nothing that the schema needs."""
    needed = (
        *PRIMITIVES,
        "Any",
        "integer",
        "number",
        "None",
        "SCHEMA_VERSION",
        "TREESPEC_VERSION",
    )
    return name.isidentifier() and name not in needed


def words(text: str) -> list[str]:
    normal = unicodedata.normalize("NFKC", text[:_LONGEST])
    spaced = "".join(c if c != "_" and f"_{c}".isidentifier() else " " for c in normal)
    return _WORD_START.sub(" ", spaced).split()


def type_name(text: str) -> str:
    """Empty if the text has no words."""
    name = "".join(
        x[0].upper() + (x.lower() if x.isupper() else x)[1:] for x in words(text)
    )
    return name if name.isidentifier() or not name else f"Type{name}"


def snake_name(text: str, fallback: str) -> str:
    name = "_".join(words(text)).lower()
    return name if name.isidentifier() else f"{fallback}_{name}".rstrip("_")


def only_repeats(doc: str, name: str) -> bool:
    """As a title does that a tool made from the name."""
    return len(doc) <= _LONGEST and snake_name(doc, "") == snake_name(name, "")


def member_names(labels: Iterable[str]) -> list[str]:
    namer = Namer(joint="_")
    signless = (re.sub(r"^-(?=\d)", "minus ", x) or "empty" for x in labels)
    return [namer.take(snake_name(x, "value").upper()) for x in signless]


def item_name(name: str) -> str:
    """What one of `name` is called."""
    single = _PLURAL.sub(lambda found: "y" * (found[0] == "ies"), name)
    if plural := next((x for x in _IRREGULAR if name.lower().endswith(x)), None):
        single = name[: 1 - len(plural)] + _IRREGULAR[plural][1:]
    return single if single != name else f"{name}Item"


def variant_names(types: Sequence[Type]) -> list[str]:
    namer = Namer(joint="_")
    return [namer.take(*_variant_choices(each)) for each in types]


def _variant_choices(type_: Type) -> list[str]:
    match type_:
        case Named(name):
            return [snake_name(name, "variant")]
        case Wrapped("optional", inner):
            return _variant_choices(inner)
        case Wrapped(wrapper, inner):
            noun = "items" if wrapper == "list" else "entries"
            return [noun, f"{_variant_choices(inner)[0]}_{noun}"]
        case Fixed() | Primitive("unit"):
            return ["items"]
    return [_VARIANTS.get(type_.name, type_.name)]
