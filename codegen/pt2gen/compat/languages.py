"""Changes that only the code of one output language shows. Its emitter brings the rule."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeVar

from pt2gen.compat.rules import Change
from pt2gen.model import Definition

Function = TypeVar("Function", bound=Callable[..., object])

Concern = Callable[[Definition, Definition, Mapping[str, str]], Iterable[Change]]
"""From a type before and after, and the new name of each part, to further changes."""


def with_concern(concern: Concern) -> Callable[[Function], Function]:
    def attach(emit: Function) -> Function:
        vars(emit)["concerns"] = (*vars(emit).get("concerns", ()), concern)
        return emit

    return attach


def tracks_names(
    language: str, part_names: Callable[[Definition], Mapping[str, str]]
) -> Callable[[Function], Function]:
    """Decorates an emitter, so that an edit which moves one of its names needs a bump.

    `part_names` gives the identifier of each field, variant or member, by its key.
    """

    def concern(
        old: Definition, new: Definition, successors: Mapping[str, str]
    ) -> Iterator[Change]:
        after = part_names(new)
        for key, name in part_names(old).items():
            if successors.get(key) == key and after[key] != name:
                message = f"in {language} it was {name}, and is now {after[key]}"
                yield Change("code-name-changed", f"{new.name}.{key}", message)

    return with_concern(concern)
