"""What the current schema has gained since the toolkit's hand-written parts were made.

Each tool that cannot know what an addition means asks here which ones a program uses.
"""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import pt2schema as s
from pt2kit import records
from pt2kit.ir.unknown import struct_type

# Hash method 2 counts each field that came later, so this never moves.
KNOWN_VERSION = (8, 20)

# Fields that cannot change a result, and how a note names them. A conversion may drop
# them, and `hash` and `diff` leave them out.
METADATA = {
    "ExportedProgram.torch_version": "the version of torch that wrote the program",
    "GraphModule.metadata": "the module's custom metadata",
    "GraphModule.treespec_namedtuple_fields": "the field names of named tuples",
    "ModuleCallSignature.forward_arg_names": "the names of forward's arguments",
    "NamedArgument.kind": "whether each argument was positional or a keyword",
    "Node.name": "node names (values keep theirs)",
}


class Addition(NamedTuple):
    owner: type
    name: str
    kind: Literal["field", "variant", "member"]

    def __str__(self) -> str:
        return f"{self.owner.__name__}.{self.name}"

    @property
    def is_metadata(self) -> bool:
        return str(self) in METADATA


def _find_additions() -> Iterator[Addition]:
    if s.SCHEMA_VERSION == KNOWN_VERSION:
        return
    from pt2schema._history import types

    for type_name, known in types(KNOWN_VERSION).items():
        cls: Any = getattr(s, type_name, None)
        for name in getattr(cls, "__members__", ()):
            if name not in known.members:
                yield Addition(cls, name, "member")
        for name in getattr(cls, "__variants__", ()):
            if name not in known.fields:
                yield Addition(cls, name, "variant")
        for name in getattr(cls, "__dataclass_fields__", ()):
            if name not in known.fields:
                yield Addition(cls, name, "field")


ADDITIONS = tuple(_find_additions())
_BY_OWNER = {
    owner: {each.name: each for each in ADDITIONS if each.owner is owner}
    for owner in dict.fromkeys(each.owner for each in ADDITIONS)
}


def added_fields(struct: object) -> dict[str, Any]:
    """Those fields that one object has gained, and that differ from their defaults."""
    added = _BY_OWNER and _BY_OWNER.get(struct_type(struct))
    if not added or not records.is_dataclass(struct):
        return {}
    return {
        field.name: getattr(struct, field.name)
        for field in records.fields(struct)
        if field.name in added and not has_default(struct, field)
    }


def has_default(struct: object, field: Any) -> bool:
    make, value = field.default_factory, getattr(struct, field.name)
    default = make() if callable(make) else field.default
    if value is default:
        return True
    if isinstance(default, float) and isinstance(value, int | float):
        return repr(float(value)) == repr(default)
    # Equal is not enough: -0.0 equals 0.0, and 1 equals True.
    return bool(value == default) and repr(value) == repr(default)


def used_additions(
    value: object, skip: tuple[type, ...] = ()
) -> Iterator[tuple[str, Addition, Any]]:
    """Each use inside `value`, and outside the types of `skip`: its path and value."""
    owners = tuple(_BY_OWNER)
    for path, found in s.walk_paths(value, owners, skip=skip) if owners else ():
        if found is not value and struct_type(found) in skip:
            continue
        added = _BY_OWNER[struct_type(found)]
        if records.is_dataclass(found):
            for name, held in added_fields(found).items():
                yield f"{path}.{name}", added[name], held
        elif isinstance(found, int):
            if addition := added.get(found.name):  # type: ignore[attr-defined]
                yield path, addition, found
        elif addition := added.get(found.type):
            yield f"{path}.{found.type}", addition, found.value
