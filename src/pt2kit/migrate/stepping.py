"""Taking a program's JSON through the generated migrations of both histories."""

from pt2kit.migrate.history import ROOT, history_of, migrations_of
from pt2kit.migrate.json_program import JsonProgram
from pt2kit.migrate.releases import Family, Version
from pt2kit.migrate.report import Report
from pt2kit.migrate.steps import executorch, torch_2_2, torch_2_3

_UNPUBLISHED = {(2, 0): torch_2_2.up, (5, 1): torch_2_3.up}  # no history has these


def _steps_above(version: Version, family: Family) -> list[Version]:
    """The later versions of a history, without those that only add."""
    history, ups = history_of(family), migrations_of(family).functions[True]
    breaking = {
        v for v, found in history.CHANGES.items() for x in found if x.bump != "minor"
    }
    renaming = {newer for newer, plan in history.PLANS.items() if plan.parts}
    return sorted(
        v for v in {*breaking, *renaming, *(v for v, _ in ups)} if v > version
    )


def step_up(program: JsonProgram, version: Version, family: Family) -> None:
    for newer, up in _UNPUBLISHED.items():
        if newer > version:
            up(program)
    for newer in _steps_above(version, family):
        _take(program, family, newer)
    if family == "executorch":
        executorch.up(program)
        step_up(program, executorch.JOINS_AT, "torch")


def step_down(
    program: JsonProgram, version: Version, family: Family, report: Report
) -> None:
    """What the older schema lacks stays, for `conformance` to drop or refuse."""
    if family == "executorch":
        step_down(program, executorch.JOINS_AT, "torch", report)
        executorch.down(program)
    for newer in reversed(_steps_above(version, family)):
        _take(program, family, newer, report)


def _take(
    program: JsonProgram, family: Family, newer: Version, *report: Report
) -> None:
    migrations, is_up = migrations_of(family), not report
    function = migrations.functions[is_up].get((newer, ROOT[1]))
    if step := getattr(function, "__wrapped__", None):
        step(program, *report)
    conversion = migrations.conversion(newer, is_up, by_hand=not step, drops=is_up)
    program.tree = conversion.run(program.tree, ROOT)
    if conversion.functions or conversion.entered - {ROOT}:
        program.changed(*vars(program).keys() - {"tree", "_has_dicts"})
