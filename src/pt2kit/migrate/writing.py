"""Writing a program as the JSON of a release."""

import json
from typing import NamedTuple

import pt2schema
from pt2kit.collector import collector_paused
from pt2kit.errors import ConversionError, FormatError
from pt2kit.migrate.conformance import conform
from pt2kit.migrate.detection import Stamp, nearest_release, release_number
from pt2kit.migrate.json_program import JsonProgram
from pt2kit.migrate.releases import Feature, Release
from pt2kit.migrate.report import Report
from pt2kit.migrate.steps import steps_above
from pt2kit.migrate.target_checks import fit
from pt2kit.migrate.target_checks.input_checks import carry_input_checks


class Written(NamedTuple):
    data: bytes
    notes: list[str]  # what was dropped or rewritten
    omit_sample_inputs: bool  # with them, the target would check inputs less


def write_program(
    program: pt2schema.ExportedProgram,
    target: Release,
    source: Release,
    *,
    has_sample_inputs: bool = True,
) -> Written:
    """The JSON that `target` loads. Raises ConversionError if it cannot say the same.

    `program` is changed on the way, so pass one that is not needed afterwards.
    """
    if not target.writable:
        raise ConversionError(
            f"nothing writes the format of {target.title}: name a release from 2.3 on"
        )
    report = Report(target)
    try:
        fit(program, source, report)
        keeps_samples = carry_input_checks(program, source, report, has_sample_inputs)
        _stamp(program, source, report)
        with collector_paused():
            data = _encoded(program, report)
    except pt2schema.DecodeError as error:
        raise FormatError(str(error)) from None
    report.raise_refusals()
    return Written(data, report.notes, has_sample_inputs and not keeps_samples)


def _stamp(program: pt2schema.ExportedProgram, source: Release, report: Report) -> None:
    """Releases that share a schema are told apart by `torch_version`."""
    target = report.target
    major, minor = target.schema_version
    program.schema_version = pt2schema.SchemaVersion(major=major, minor=minor)
    number = release_number(program.torch_version)
    reads_as = nearest_release(Stamp(target.schema_version, False, number))
    stays = number == target.number or source == target == reads_as
    if target.has(Feature.TORCH_VERSION) and not stays:
        report.note(f"changed torch_version from {program.torch_version} to {target}.0")
        program.torch_version = f"{target}.0"


def _encoded(program: pt2schema.ExportedProgram, report: Report) -> bytes:
    target = report.target
    if target.schema_version == pt2schema.SCHEMA_VERSION:
        return pt2schema.dumps(program)
    converted = JsonProgram(pt2schema.to_dict(program))
    steps = steps_above(target.schema_version, target.family == "executorch")
    for step in reversed(steps):
        assert step.down, "only the formats that nothing writes have no way down"
        step.down(converted, report)
    return json.dumps(conform(converted.tree, report), check_circular=False).encode()
