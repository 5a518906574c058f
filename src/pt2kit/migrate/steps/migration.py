from collections.abc import Callable
from dataclasses import dataclass

from pt2kit.migrate.json_program import JsonProgram
from pt2kit.migrate.releases import Version
from pt2kit.migrate.report import Report


@dataclass(frozen=True, slots=True)
class Migration:
    """What changed on the way to a schema, beyond additions.

    Nightly builds write versions between two releases, so `up` leaves alone whatever
    already has the newer form. `covers` names the breaking changes of the schema diff
    that the step deals with. Nothing is written in the formats before 2.3.
    """

    newer: Version
    up: Callable[[JsonProgram], None]
    down: Callable[[JsonProgram, Report], None] | None = None
    covers: frozenset[str] = frozenset()
