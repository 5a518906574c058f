"""The hand-written steps between neighbouring schemas, one module for each.

Additions need no step: old data reads as it is, and `conformance` takes them out again
by the tables of the frozen schemas.
"""

from pt2kit.migrate.releases import Version
from pt2kit.migrate.steps import (
    executorch,
    torch_2_2,
    torch_2_3,
    torch_2_4,
    torch_2_5,
    torch_2_6,
    torch_2_7,
)
from pt2kit.migrate.steps.migration import Migration

__all__ = ["EXECUTORCH_STEPS", "TORCH_STEPS", "Migration", "steps_above"]

TORCH_STEPS = (
    torch_2_2.STEP,
    torch_2_3.STEP,
    torch_2_4.STEP,
    torch_2_5.STEP,
    torch_2_6.STEP,
    torch_2_7.STEP,
)
# Steps within ExecuTorch's own history. It has only added so far.
EXECUTORCH_STEPS: tuple[Migration, ...] = ()


def steps_above(version: Version, is_executorch: bool) -> list[Migration]:
    """The way from a schema to the current one, oldest step first."""
    if not is_executorch:
        return [step for step in TORCH_STEPS if step.newer > version]
    own = [step for step in EXECUTORCH_STEPS if step.newer > version]
    return [*own, executorch.STEP, *steps_above(executorch.STEP.newer, False)]
