"""Gate 4: every frozen version has a way up, and its samples still read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pt2gen.diagnostics import Diagnostic
from pt2gen.evolution.places import find_module
from pt2gen.evolution.plans import Plan, plans_between
from pt2gen.evolution.samples import Sample, unreadable
from pt2gen.evolution.steps import StepsModule
from pt2gen.files import Edits, shown
from pt2gen.model import Schema, lineage


@dataclass(frozen=True)
class MigrationGate:
    schema: Schema
    history: Sequence[Schema]
    module: str | None  # without one, only samples are checked
    package: Path | None  # the schema's whole Python package
    beside: Path  # stands in for that when the module is looked for

    @cached_property
    def plans(self) -> list[Plan]:
        return plans_between(lineage(self.schema, self.history))

    def step_problems(self, command: str) -> list[Diagnostic]:
        return list(self._steps().problems(self.plans, command))

    def skeletons(self) -> Edits:
        return self._steps().edits_to_start(self.plans)

    def sample_problems(self, samples: Sequence[Sample]) -> list[Diagnostic]:
        if not samples:
            return []
        if self.package is None:
            message = (
                "samples are read with the schema's Python package, and it has none"
            )
            fix = "add an output with `out` and without `only` to [tool.pt2gen]"
            return [Diagnostic(message, shown(samples[0].file), fix=fix)]
        found = unreadable(samples, self.schema, self.plans, self.package, self.module)
        return list(found)

    def _steps(self) -> StepsModule:
        assert self.module
        _, file = find_module(self.module, self.package or self.beside, self.beside)
        return StepsModule(file)
