"""The hand-written steps between neighbouring schemas, one module for each.

Additions need no step: old data reads as it is, and `conformance` takes them out again
by the tables of the frozen schemas.
"""

from collections.abc import Callable, Set
from dataclasses import dataclass

from pt2kit.migrate.json_program import JsonProgram
from pt2kit.migrate.releases import Version
from pt2kit.migrate.report import Report
from pt2kit.migrate.steps import (
    executorch,
    torch_2_2,
    torch_2_3,
    torch_2_4,
    torch_2_5,
    torch_2_6,
    torch_2_7,
)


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
    covers: Set[str] = frozenset()


_NONE_HOLDERS = "Argument", "ConstantValue", "OptionalTensorArgument"
TORCH_STEPS = (
    Migration((2, 0), torch_2_2.up),
    Migration((5, 1), torch_2_3.up),
    Migration(
        (5, 3), torch_2_4.up, torch_2_4.down, {"OptionalTensorArgument.as_tensor"}
    ),
    Migration((7, 3), torch_2_5.up, torch_2_5.down, {"ExportedProgram.dialect"}),
    Migration(
        (8, 2), torch_2_6.up, torch_2_6.down, {f"{n}.as_none" for n in _NONE_HOLDERS}
    ),
    Migration((8, 7), torch_2_7.up, torch_2_7.down),
)
_FROM_FORK = Migration((7, 3), executorch.up, executorch.down)
# Steps within ExecuTorch's own history. It has only added so far.
EXECUTORCH_STEPS: tuple[Migration, ...] = ()


def steps_above(version: Version, is_executorch: bool) -> list[Migration]:
    """The way from a schema to the current one, oldest step first."""
    if not is_executorch:
        return [step for step in TORCH_STEPS if step.newer > version]
    own = [step for step in EXECUTORCH_STEPS if step.newer > version]
    return [*own, _FROM_FORK, *steps_above(_FROM_FORK.newer, False)]
