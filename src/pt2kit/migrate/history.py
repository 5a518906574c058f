"""The frozen schema of each release, from the generated tables."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import TYPE_CHECKING

from pt2kit.migrate.releases import RELEASES, Release

if TYPE_CHECKING:
    from _pt2history_torch import TypeDef

Schema = Mapping[str, "TypeDef"]


@cache
def schema_of(release: Release) -> Schema:
    """The tables are imported on first use: most reads need none."""
    if release.family == "torch":
        import _pt2history_torch

        return _pt2history_torch.types(release.schema_version)
    import _pt2history_executorch

    return _pt2history_executorch.types(release.schema_version)


def first_release(type_name: str, has: Callable[["TypeDef"], bool]) -> Release | None:
    """The oldest release in which a type `has` something; torch's come first."""
    for release in RELEASES:
        if release.writable and (found := schema_of(release).get(type_name)):
            if has(found):
                return release
    return None
