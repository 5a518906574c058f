"""The change that only Python's names show."""

from collections.abc import Iterator

from pt2gen.compat.languages import moved_names
from pt2gen.compat.pairing import Pairing
from pt2gen.compat.rules import Change
from pt2gen.emit.python.names import Names, alias_names, extra_name, part_names
from pt2gen.model import Definition, Schema


def python_names(pairing: Pairing) -> Iterator[Change]:
    moved = [*moved_names(pairing, _attributes, _globals), *_moved_members(pairing)]
    for path, old, new in moved:
        message = f"in Python it was {old}, and is now {new}"
        yield Change("python-name-changed", path, message)


def _globals(schema: Schema) -> dict[str, str]:
    names = Names(schema)
    return (
        names.types | names.constants | {f"({k})": x for k, x in names.exports.items()}
    )


def _attributes(definition: Definition) -> dict[str, str]:
    own = {"(extra)": extra_name(definition)} if definition.extra else {}
    return own if definition.members else own | part_names(definition, definition.name)


def _moved_members(pairing: Pairing) -> Iterator[tuple[str, str, str]]:
    """A member's earlier name stays as an alias, which may keep code working."""
    for old, new in (pair for pair in pairing.edited() if pair[1].members):
        after, aliases = part_names(new, new.name), alias_names(new, new.name)
        successors = pairing.parts(old, new).every
        for name, python in part_names(old, old.name).items():
            heir = successors.get(name)
            # Any other rename has a rule of its own that says it breaks code.
            is_kept = heir and name in (heir, *new.members_by_name[heir].was)
            if heir and is_kept and python not in (after[heir], *aliases):
                yield f"{new.name}.{name}", python, after[heir]
