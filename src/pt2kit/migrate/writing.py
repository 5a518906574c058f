"""Writing a program as the JSON of a release."""

import json
from collections.abc import Collection
from functools import cache
from typing import Any, NamedTuple

import pt2schema
from pt2kit.errors import ConversionError
from pt2kit.ir.additions import ADDITIONS, METADATA, Addition, used_additions
from pt2kit.migrate.conformance import conform
from pt2kit.migrate.detection import (
    Stamp,
    decoding,
    nearest_release,
    release_number,
    set_version,
)
from pt2kit.migrate.history import first_release
from pt2kit.migrate.json_program import JsonProgram
from pt2kit.migrate.releases import Feature, Release
from pt2kit.migrate.report import Report
from pt2kit.migrate.stepping import step_down
from pt2kit.migrate.target_checks import adapt_to_target
from pt2kit.migrate.target_checks.input_checks import carry_input_checks
from pt2schema._collector import collector_paused


class Written(NamedTuple):
    data: bytes
    notes: list[str]  # what was dropped or rewritten
    omit_sample_inputs: bool  # with them, the target would check inputs less
    warning: str | None  # of operators that may compute something else there


def write_program(
    program: pt2schema.ExportedProgram,
    target: Release,
    source: Release,
    *,
    has_sample_inputs: bool = True,
    overlapping: Collection[tuple[str, ...]] = (),
    is_bare: bool = False,
) -> Written:
    """The JSON that `target` loads. Raises ConversionError if it cannot say the same.

    `program` is changed on the way, so pass one that is not needed afterwards.
    `overlapping` holds each group of weights that share memory.
    """
    if not target.writable:
        raise ConversionError(
            f"nothing writes the format of {target.title}: name a release from "
            f"{Feature.PUBLISHED_SCHEMA.first} on"
        )
    report = Report(target, is_bare)
    with decoding():
        adapt_to_target(program, source, report, overlapping)
        keeps_samples = carry_input_checks(program, source, report, has_sample_inputs)
        _stamp(program, source, report)
        with collector_paused():
            data = _encoded(program, report)
    report.raise_refusals()
    omits_samples = has_sample_inputs and not keeps_samples
    return Written(data, report.notes, omits_samples, report.warning)


def write_config(config: pt2schema.PayloadConfig, target: Release) -> bytes:
    """A weights config, without the fields that the schema gained after `target`."""
    if not ADDITIONS or target.schema_version == pt2schema.SCHEMA_VERSION:
        return pt2schema.dumps(config)
    report = Report(target)
    tree = conform(pt2schema.to_dict(config), report, "PayloadConfig")
    report.raise_refusals()
    return json.dumps(tree).encode()


def check_additions(value: Any, report: Report, place: str = "") -> None:
    """Refuse what `value` uses of the schema's additions, or note dropped metadata.

    This comes before the steps down, which rebuild parts as the old schemas had them.
    """
    for path, addition, _ in used_additions(value):
        first = _first_with(addition)
        target = report.target
        if first and first.family == target.family and first.number <= target.number:
            continue
        if addition.is_metadata:
            report.note(f"dropped {METADATA[str(addition)]}")
        else:
            report.too_new(place + path, str(addition), first)


@cache
def _first_with(addition: Addition) -> Release | None:
    name, owner = addition.name, addition.owner.__name__
    return first_release(owner, lambda had: name in had.fields or name in had.members)


def _stamp(program: pt2schema.ExportedProgram, source: Release, report: Report) -> None:
    """Releases that share a schema are told apart by `torch_version`."""
    target = report.target
    set_version(program, target.schema_version)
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
    step_down(converted, target.schema_version, target.family, report)
    return json.dumps(conform(converted.tree, report), check_circular=False).encode()
