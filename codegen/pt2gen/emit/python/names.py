"""The Python name of each type, field, variant and member."""

import builtins
import keyword
import re
import sys
import unicodedata
from collections.abc import Callable, Container, Iterable
from dataclasses import replace
from functools import cached_property

from pt2gen.diagnostics import quoted
from pt2gen.plugin import Definition, Namer, Schema

EXPORTS = (
    "CHECKSUM",
    "ENGINE",
    "MAX_DEPTH",
    "SCHEMA_VERSION",
    "TREESPEC_VERSION",
    "DecodeError",
    "dumps",
    "from_dict",
    "loads",
    "parse",
    "to_dict",
    "validate",
)
# Fixed for good, since a type's name is public. `__init__` imports the types after every
# module, so a type wins over a module that is not listed.
_RESERVED_TYPE_NAMES = {
    *("_api", "_base", "_careful", "_codec", "_decoders", "_encoders", "_engine"),
    *("_errors", "_output", "_pieces", "_quick", "_stamp", "_tables", "_text"),
    *("_types", "annotations"),
}
# A type of such a name keeps it, and the export gets an underscore.
YIELDING_EXPORTS = {
    "._api": ("transform", "walk", "walk_paths", "walk_unknown"),
    "._base": ("ABSENT", "Absent", "Base64"),
    "._unknown": ("UnknownMember", "UnknownVariant", "unknown_fields"),
}
# With those that only some Pythons have, so that all of them generate the same.
BUILTINS = {
    *dir(builtins),
    *("BaseExceptionGroup", "ExceptionGroup", "PythonFinalizationError"),
    *("WindowsError", "_", "copyright", "credits", "exit", "help", "license", "quit"),
}
UNION_NAMES = {"type", "value", "create"}
# Spelled out, not read off `int`, so that every Python version generates the same.
_ENUM_NAMES = {
    *("name", "value", "mro", "real", "imag", "numerator", "denominator", "conjugate"),
    *(
        "bit_length",
        "bit_count",
        "to_bytes",
        "from_bytes",
        "as_integer_ratio",
        "is_integer",
    ),
}
_STRING_ENUM_NAMES = {
    *("name", "value", "mro", "capitalize", "casefold", "center", "count", "encode"),
    *("endswith", "expandtabs", "find", "format", "format_map", "index", "isalnum"),
    *("isalpha", "isascii", "isdecimal", "isdigit", "isidentifier", "islower"),
    *("isnumeric", "isprintable", "isspace", "istitle", "isupper", "join", "ljust"),
    *("lower", "lstrip", "maketrans", "partition", "removeprefix", "removesuffix"),
    *("replace", "rfind", "rindex", "rjust", "rpartition", "rsplit", "rstrip", "split"),
    *("splitlines", "startswith", "strip", "swapcase", "title", "translate", "upper"),
    "zfill",
}
_ENUM_OWN = re.compile(r"_[^_](.*[^_])?_")


class Names:
    def __init__(self, schema: Schema) -> None:
        reserved = {*EXPORTS, *_RESERVED_TYPE_NAMES}
        self.types = _namer(reserved.__contains__).types(schema)
        taken = set(self.types.values())
        constants = [x for x, _ in schema.constants if x != "TREESPEC_VERSION"]
        self.constants = _namer(reserved.__contains__).assign(constants, taken)
        taken |= {*self.constants.values()}
        self.exports = {
            x: free_name(x, taken) for each in YIELDING_EXPORTS.values() for x in each
        }
        self._definitions = schema.definitions

    @cached_property
    def _parts(self) -> dict[str, dict[str, str]]:
        return {x.name: part_names(x, self.types[x.name]) for x in self._definitions}

    def part(self, owner: str, name: str) -> str:
        """The name of a field, variant or member."""
        return self._parts[owner][name]

    def parts(self, owner: str) -> Iterable[str]:
        return self._parts[owner].values()


def part_names(definition: Definition, class_name: str) -> dict[str, str]:
    """The Python name of each field, variant or member, by its name in the schema."""

    def is_reserved(name: str) -> bool:
        if definition.kind != "enum":
            return definition.kind == "union" and name in UNION_NAMES
        is_private = name.startswith(f"_{class_name}__") and not name.endswith("__")
        taken = _ENUM_NAMES if definition.base == "int" else _STRING_ENUM_NAMES
        return name in taken or is_private or bool(_ENUM_OWN.fullmatch(name))

    return _namer(is_reserved).parts(definition)


def alias_names(enum: Definition, class_name: str) -> dict[str, int | str]:
    """The value behind the Python name of each member's `was`, where that name is free."""
    earlier = [
        replace(x, name=old, code_name=None) for x in enum.members for old in x.was
    ]
    names = part_names(replace(enum, members=tuple(earlier)), class_name)
    taken = set(part_names(enum, class_name).values()) if earlier else set()
    return {names[x.name]: x.value for x in earlier if names[x.name] not in taken}


def extra_name(struct: Definition) -> str:
    """The attribute that holds a struct's further keys."""
    return free_name("extra", part_names(struct, struct.name).values())


def package_name_problem(name: str, *, may_be_dotted: bool = False) -> str:
    """Why `import NAME` would not give the package; empty if it would."""
    parts = name.split(".") if may_be_dotted else [name]
    if not all(x.isidentifier() and not keyword.iskeyword(x) for x in parts):
        return f"{quoted(name)} is not a name that Python can import"
    if parts[0] in sys.stdlib_module_names:
        return f"{quoted(parts[0])} is also the name of a standard module"
    return ""


def free_name(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _namer(is_reserved: Callable[[str], bool]) -> Namer:
    def is_unusable(name: str) -> bool:
        # Python mangles `__x` inside a class, and gives `__x__` meanings of its own.
        is_special = name.startswith("__") and not name.endswith("___")
        return keyword.iskeyword(name) or is_special or is_reserved(name)

    return Namer(is_reserved=is_unusable, spell=_identifier)


def _identifier(name: str) -> str:
    if name.isascii() and name.isidentifier():
        return name
    # Python reads identifiers in this normal form.
    normal = unicodedata.normalize("NFKC", name)
    text = "".join(c if f"_{c}".isidentifier() else "_" for c in normal)
    return text if text.isidentifier() else f"_{text}"
