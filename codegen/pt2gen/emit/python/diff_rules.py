"""The change that only Python's names show."""

from collections.abc import Iterator, Mapping

from pt2gen.compat.rules import Change
from pt2gen.emit.python.names import alias_names, part_names
from pt2gen.model import Definition


def python_names(
    old: Definition, new: Definition, successors: Mapping[str, str]
) -> Iterator[Change]:
    before, after = part_names(old, old.name), part_names(new, new.name)
    aliases = alias_names(new, new.name) if new.members else {}
    for name, python in before.items():
        heir = successors.get(name)
        # Any other rename has a rule of its own that says it breaks code.
        is_aliased = (
            member := new.members_by_name.get(heir or "")
        ) and name in member.was
        if (
            heir
            and (heir == name or is_aliased)
            and python not in (after[heir], *aliases)
        ):
            message = f"in Python it was {python}, and is now {after[heir]}"
            yield Change("python-name-changed", f"{new.name}.{name}", message)
