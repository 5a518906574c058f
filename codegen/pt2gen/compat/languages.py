"""Changes that only the code of one output language shows. Its emitter brings the rule."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeVar

from pt2gen.compat.pairing import Pairing
from pt2gen.compat.rules import Change
from pt2gen.model import Definition, Schema

Function = TypeVar("Function", bound=Callable[..., object])
Concern = Callable[[Pairing], Iterable[Change]]
Identifiers = Mapping[str, str]


def with_concern(concern: Concern) -> Callable[[Function], Function]:
    def attach(emit: Function) -> Function:
        vars(emit)["concerns"] = (*vars(emit).get("concerns", ()), concern)
        return emit

    return attach


def tracks_names(
    language: str,
    part_names: Callable[[Definition], Identifiers],
    type_names: Callable[[Schema], Identifiers] = lambda schema: {},
) -> Callable[[Function], Function]:
    """Decorates an emitter, so that an edit which moves one of its names breaks code.

    `part_names` gives the identifier of each field, variant or member, by its key, and
    `type_names` that of each type and constant. Both may list names of the emitter's own.
    """

    def concern(pairing: Pairing) -> Iterator[Change]:
        for path, old, new in moved_names(pairing, part_names, type_names):
            message = f"in {language} it was {old}, and is now {new}"
            yield Change("code-name-changed", path, message)

    return with_concern(concern)


def moved_names(
    pairing: Pairing,
    part_names: Callable[[Definition], Identifiers],
    type_names: Callable[[Schema], Identifiers],
) -> Iterator[tuple[str, str, str]]:
    """The path and both identifiers of all that kept its name only in the schema."""

    def moved(
        prefix: str, before: Identifiers, after: Identifiers
    ) -> Iterator[tuple[str, str, str]]:
        for key, name in before.items():
            if after.get(key, name) != name:
                yield prefix + key, name, after[key]

    yield from moved("", type_names(pairing.old), type_names(pairing.new))
    for old, new in pairing.edited():
        yield from moved(f"{new.name}.", part_names(old), part_names(new))
