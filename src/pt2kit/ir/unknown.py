"""The parts of a newer release's data that pt2kit carries without knowing them."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

import pt2schema as s
from pt2kit.errors import Error, FormatError
from pt2kit.messages import quoted

_T = TypeVar("_T")
_MOST_NAMED = 5


class UnknownPart(NamedTuple):
    path: str
    held: Any  # an `UnknownVariant`, an `UnknownMember`, or a field's JSON values

    def __str__(self) -> str:
        return f"the {self.what} at {self.path}"

    @property
    def what(self) -> str:
        if isinstance(self.held, s.UnknownVariant):
            return f"variant {quoted(str(self.held.name))}"
        return "field" if self.is_field else f"enum value {self.held.value}"

    @property
    def is_field(self) -> bool:
        """A field can be left out. A variant or an enum value would leave a hole."""
        return not isinstance(self.held, s.UnknownVariant | s.UnknownMember)

    @property
    def texts(self) -> set[str]:
        """Its strings and keys, any of which may name a value or a device."""
        return set(_texts(self.held if self.is_field else self.held.value))


def _texts(tree: Any) -> Iterator[str]:
    if isinstance(tree, str):
        yield tree
    elif isinstance(tree, list | dict):
        for item in [*tree, *tree.values()] if isinstance(tree, dict) else tree:
            yield from _texts(item)


def struct_type(value: object) -> type:
    """The schema's class. A struct that keeps unknown fields is of a subclass."""
    return getattr(type(value), "__struct__", type(value))


def unknown_parts(value: object) -> list[UnknownPart]:
    try:
        return [UnknownPart(*found) for found in s.walk_unknown(value)]
    except s.DecodeError as error:
        raise FormatError(str(error)) from None


def field_paths(paths: Iterable[str]) -> tuple[str, ...]:
    """Each path once, with `[*]` for any place in a list."""
    return tuple(dict.fromkeys(re.sub(r"\[\d+\]", "[*]", path) for path in paths))


def unknown_fields(parts: Iterable[UnknownPart]) -> tuple[str, ...]:
    return field_paths(part.path for part in parts if part.is_field)


def named(parts: list[UnknownPart]) -> str:
    more = len(parts) - _MOST_NAMED
    return ", ".join(map(str, parts[:_MOST_NAMED])) + f" and {more:,} more" * (more > 0)


def refuse_unknown(
    parts: Iterable[UnknownPart], work: str, error: type[Error] = FormatError
) -> None:
    if found := list(parts):
        raise error(
            f"{work} depends on what a newer release added, and this pt2kit does not "
            f"know: {named(found)}. Upgrade pt2kit"
        )


def without_unknown(value: _T, work: str, error: type[Error] = FormatError) -> _T:
    """`value`, or a copy without its unknown fields. Other unknown parts are refused."""
    if not (parts := unknown_parts(value)):
        return value
    refuse_unknown((part for part in parts if not part.is_field), work, error)
    known: Any = s.loads(s.dumps(value), struct_type(value), unknown="ignore")
    if isinstance(known, s.ExportedProgram):
        known.schema_version.major, known.schema_version.minor = s.SCHEMA_VERSION
    return known  # type: ignore[no-any-return]


def member_name(member: Any) -> str:
    """An enum member's name, or such as "unknown(99)"."""
    is_known = not isinstance(member, s.UnknownMember)
    return str(member.name) if is_known else f"unknown({member.value})"
