"""The schema's names as C++ identifiers."""

import re
from pathlib import Path

from pt2gen.diagnostics import quoted
from pt2gen.plugin import (
    Definition,
    EmitError,
    Namer,
    Problem,
    Schema,
    ascii_identifier,
)

_KEYWORDS = """alignas alignof and and_eq asm auto bitand bitor bool break case catch
    char char8_t char16_t char32_t class co_await co_return co_yield compl concept const
    const_cast consteval constexpr constinit continue contract_assert decltype default
    delete do double dynamic_cast else enum explicit export extern false float for friend
    goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or
    or_eq private protected public register reinterpret_cast requires return short signed
    sizeof static static_assert static_cast struct switch template this thread_local
    throw true try typedef typeid typename typeof union unsigned using virtual void
    volatile wchar_t while xor xor_eq"""
_MACROS = re.sub("#.*", "", Path(__file__).with_name("macros.txt").read_text("ascii"))
_LIBRARY = """Error Unknown Dict Box Bytes Binary Integer Number Json UnknownVariant
    loads dumps name_of detail std SCHEMA_VERSION CHECKSUM"""

UNION_MEMBERS = frozenset({"Kind", "kind", "unknown", "UnknownVariant", "slot_"})


def _spell(name: str) -> str:
    """`__x` and `_X` belong to the compiler."""
    return re.sub("_+", "_", re.sub("^_+(?=[A-Z])", "", ascii_identifier(name)))


def _escape(name: str, attempt: int) -> str:
    """`class_`, `class_2`, and so on."""
    return f"{name.rstrip('_')}_{attempt if attempt > 1 else ''}"


NAMER = Namer(
    reserved=frozenset(f"{_KEYWORDS} {_MACROS}".split()), spell=_spell, escape=_escape
)


def global_names(schema: Schema) -> dict[str, str]:
    """For the types and the constants."""
    taken = {*_LIBRARY.split(), *UNION_MEMBERS} - {"Kind"}
    # A union has a nested `Kind`, which may not be its own name too.
    if "Kind" in schema.by_name and schema.by_name["Kind"].kind == "union":
        taken.add("Kind")
    return NAMER.assign([*schema.by_name, *dict(schema.constants)], taken)


def part_names(definition: Definition, type_name: str | None = None) -> dict[str, str]:
    """`A::A` would name a constructor, so no field or variant has its owner's name."""
    own = type_name or definition.name
    taken = {"union": {*UNION_MEMBERS, own}, "struct": {own}}
    return NAMER.parts(definition, taken.get(definition.kind, ()))


def helper_names(definition: Definition, type_name: str) -> dict[str | None, str]:
    """Each part's static function, and under None the name of a struct's `extra`."""
    parts = part_names(definition, type_name)
    verb = "make" if definition.kind == "union" else "default"
    wishes = ["extra", *(f"{verb}_{x}" for x in parts.values())]
    names = NAMER.assign(wishes, {*parts.values(), type_name})
    return dict(zip([None, *parts], names.values(), strict=True))


def member_names(definition: Definition) -> dict[str, str]:
    """All that a program may name inside a type."""
    names, helpers = part_names(definition), helper_names(definition, definition.name)
    if definition.kind == "union":
        return names | {f"(make {key})": helpers[key] for key in names}
    return names | ({"(extra)": helpers[None]} if definition.extra else {})


def namespace_of(folder: str, option: str) -> str:
    if not re.fullmatch(r"[\w .+-]+", folder):
        message = f"{quoted(folder)} cannot be the name of a C++ header"
        raise EmitError(Problem(message, fix="choose another output folder"))
    if not option:
        return NAMER.free(folder, {"std", "main"})
    if any(NAMER.free(part, {"std"}) != part for part in option.split("::")):
        message = f"{quoted(option)} cannot be a C++ namespace"
        raise EmitError(Problem(message, fix="write a name such as `acme::model`"))
    return option
