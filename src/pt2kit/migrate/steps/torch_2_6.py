"""Between torch 2.5 (schema 7.3) and 2.6 (schema 8.2)."""

import math

from pt2kit.errors import FormatError
from pt2kit.migrate.json_program import Json, JsonProgram
from pt2kit.migrate.report import Report
from pt2kit.syntax.expressions import parse_expression, to_infix, to_srepr

_OPEN = {"min_val": -math.inf, "max_val": math.inf}


def none_as_true(union: Json) -> Json:
    if "as_none" in union:
        union["as_none"] = True
    return union


def bool_as_bool(constant_input: Json) -> Json:
    if type((value := constant_input["value"]).get("as_int")) is bool:
        value["as_bool"] = value.pop("as_int")
    return constant_input


def up(program: JsonProgram) -> None:
    for union in _nones(program):
        none_as_true(union)
    for spec in _constant_inputs(program):
        bool_as_bool(spec)
    for bounds in program.tree["range_constraints"].values():
        bounds |= {side: None for side in _OPEN if bounds[side] == _OPEN[side]}
    program.respell_expressions(_as_srepr)


def down(program: JsonProgram, report: Report) -> None:
    for union in _nones(program):
        union["as_none"] = []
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
    return [x for spec in program.input_specs if (x := spec.get("constant_input"))]


def _nones(program: JsonProgram) -> list[Json]:
    constants = (spec["value"] for spec in _constant_inputs(program))
    unions = *program.arguments, *program.optional_tensors(), *constants
    return [union for union in unions if "as_none" in union]
