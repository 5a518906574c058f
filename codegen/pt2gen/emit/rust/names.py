"""The schema's names as Rust identifiers."""

import re

from pt2gen.diagnostics import quoted
from pt2gen.plugin import (
    Definition,
    EmitError,
    Namer,
    Problem,
    Schema,
    pascal_case,
    snake_case,
    upper_snake_case,
)

_KEYWORDS = """abstract as async await become box break const continue do dyn else enum
    extern false final fn for gen if impl in let loop macro match mod move mut override
    priv pub ref return static struct trait true try type typeof unsafe unsized use
    virtual where while yield"""
_RAW = frozenset(_KEYWORDS.split())
_NEVER_RAW = frozenset({"self", "super", "crate"})
_IN_SCOPE = """Self Error Box Option Some None Result Ok Err String Vec Default
    Serialize Deserialize"""
_NEEDED_CRATES = {"std", "core", "alloc", "test", "proc_macro"}
_NEEDED_CRATES |= {"serde", "serde_json", "indexmap", "base64"}


def _field(name: str) -> str:
    is_snake = re.fullmatch(r"_?[a-z][a-z0-9]*(_[a-z0-9]+)*_?", name)
    spelled = name if is_snake else snake_case(name)
    return f"r#{spelled}" if spelled in _RAW else spelled


def _camel(name: str) -> str:
    is_camel = re.fullmatch(r"[A-Z][A-Za-z0-9]*", name) and not name.isupper()
    return name if is_camel else pascal_case(name)


def _numbered(separator: str, name: str, attempt: int) -> str:
    """`self_`, `self_2`, and so on. Rust's style has no two underscores in a row."""
    stem = name.removeprefix("r#").rstrip("_")
    return f"{stem}_" if attempt == 1 else f"{stem}{separator}{attempt}"


def _snake_escape(name: str, attempt: int) -> str:
    return _numbered("_", name, attempt)


def _camel_escape(name: str, attempt: int) -> str:
    return _numbered("", name, attempt)


FIELDS = Namer(reserved=_NEVER_RAW, spell=_field, escape=_snake_escape)
VARIANTS = Namer(reserved={"Self"}, spell=_camel, escape=_camel_escape)
TYPES = Namer(reserved=_IN_SCOPE.split(), spell=_camel, escape=_camel_escape)
CONSTANTS = Namer(
    reserved={"SCHEMA_VERSION", "CHECKSUM"},
    spell=upper_snake_case,
    escape=_snake_escape,
)


def part_names(definition: Definition) -> dict[str, str]:
    return (FIELDS if definition.kind == "struct" else VARIANTS).parts(definition)


def rest_name(definition: Definition) -> str:
    """A struct's field for extra keys, or a union's variant for unknown ones."""
    taken = part_names(definition).values()
    if definition.kind == "struct":
        return FIELDS.free("extra", taken)
    return VARIANTS.free("Unknown", taken)


def member_names(definition: Definition) -> dict[str, str]:
    """All that a program may name inside a type."""
    names = part_names(definition)
    if definition.extra or definition.kind == "union":
        names["(extra)" if definition.extra else "(unknown)"] = rest_name(definition)
    return names


def global_names(schema: Schema) -> dict[str, str]:
    return TYPES.types(schema) | CONSTANTS.assign(dict(schema.constants))


def crate_name(name: str) -> str:
    is_taken = name.replace("-", "_") in _RAW | _NEVER_RAW | _NEEDED_CRATES
    if is_taken or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]*", name):
        fix = "choose another output folder, or set the option `crate`"
        message = f"{quoted(name)} cannot be the name of a Rust crate"
        raise EmitError(Problem(message, fix=fix))
    return name
