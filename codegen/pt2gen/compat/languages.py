"""Changes that only the code of one output language shows."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from pt2gen.compat.rules import Change
from pt2gen.model import Definition
from pt2gen.names import part_names

Concern = Callable[[Definition, Definition, Mapping[str, str]], Iterable[Change]]
"""From a type before and after, and the new name of each part, to further changes."""


def python_names(
    old: Definition, new: Definition, successors: Mapping[str, str]
) -> Iterator[Change]:
    before, after = part_names(old, old.name), part_names(new, new.name)
    for name, python in before.items():
        if successors.get(name) == name and after[name] != python:
            message = f"in Python it was {python}, and is now {after[name]}"
            yield Change("python-name-changed", f"{new.name}.{name}", message)


DEFAULT_CONCERNS: tuple[Concern, ...] = (python_names,)
