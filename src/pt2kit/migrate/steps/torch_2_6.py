"""Between torch 2.5 (schema 7.3) and 2.6 (schema 8.2)."""

import math
from typing import Any

from pt2kit.errors import FormatError
from pt2kit.migrate.json_program import Json, JsonProgram
from pt2kit.migrate.report import Report
from pt2kit.syntax.expressions import parse_expression, to_infix, to_srepr

_OPEN = {"min_val": -math.inf, "max_val": math.inf}


def up(program: JsonProgram) -> None:
    _spell_none(program, True)
    for value in _constant_inputs(program):
        if type(value.get("as_int")) is bool:
            value["as_bool"] = value.pop("as_int")
    for bounds in program.tree["range_constraints"].values():
        bounds |= {side: None for side in _OPEN if bounds[side] == _OPEN[side]}
    program.respell_expressions(_as_srepr)


def down(program: JsonProgram, report: Report) -> None:
    _spell_none(program, [])
    for bounds in program.tree["range_constraints"].values():
        bounds |= {side: _OPEN[side] for side in _OPEN if bounds[side] is None}
    program.respell_expressions(lambda text: to_infix(parse_expression(text)))


def _as_srepr(text: str) -> str:
    """Text that does not parse stays as it is, for validation to report."""
    try:
        return to_srepr(parse_expression(text))
    except FormatError:
        return text


def _constant_inputs(program: JsonProgram) -> list[Json]:
    specs = (spec.get("constant_input") for spec in program.input_specs)
    return [spec["value"] for spec in specs if spec]


def _spell_none(program: JsonProgram, spelling: Any) -> None:
    unions = *program.arguments, *program.optional_tensors(), *_constant_inputs(program)
    for union in unions:
        if "as_none" in union:
            union["as_none"] = spelling
