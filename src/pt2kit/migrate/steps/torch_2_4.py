"""Between torch 2.3 (schema 5.1) and 2.4 (schema 5.3)."""

from collections.abc import Callable
from typing import Any

from pt2kit.ir.building import fresh_name
from pt2kit.migrate.json_program import Json, JsonProgram, value_names
from pt2kit.migrate.releases import Feature
from pt2kit.migrate.report import Report
from pt2kit.syntax.treespec import TreeSpec, dump_treespec, parse_treespec

_NAMED_TUPLE = "collections.namedtuple"
_LITERALS = {"as_none", "as_int", "as_float", "as_string", "as_bool"}


def wrap_name(optional: Json) -> Json:
    if isinstance(optional.get("as_tensor"), str):
        optional["as_tensor"] = {"name": optional["as_tensor"]}
    return optional


def up(program: JsonProgram) -> None:
    for optional in program.optional_tensors():
        wrap_name(optional)
    _name_constant_inputs(program)
    _respell_named_tuples(program, lambda context: _type_name(context, program))


def down(program: JsonProgram, report: Report) -> None:
    for optional in program.optional_tensors():
        if "as_tensor" in optional:
            optional["as_tensor"] = optional["as_tensor"]["name"]
    _unname_constant_inputs(program, report)
    _respell_named_tuples(program, lambda name: _definition(name, program, report))


def _name_constant_inputs(program: JsonProgram) -> None:
    taken = value_names(program)
    for position, spec in enumerate(program.input_specs):
        if "user_input" in spec and spec["user_input"]["arg"].keys() <= _LITERALS:
            name = fresh_name(f"arg{position}", taken)
            value = spec.pop("user_input")["arg"]
            spec["constant_input"] = {"name": name, "value": value}


def _unname_constant_inputs(program: JsonProgram, report: Report) -> None:
    for position, spec in enumerate(program.input_specs):
        if constant := spec.pop("constant_input", None):
            spec["user_input"] = {"arg": constant["value"]}
            if constant["name"] != f"arg{position}":
                report.note("dropped the names of constant inputs")


def _respell_named_tuples(program: JsonProgram, respell: Callable[[Any], Any]) -> None:
    """Up to 2.3 a tree spec defines a named tuple; later it names a registered one."""
    for entry in program.module["module_call_graph"]:
        call = entry.get("signature") or {}
        for field in "in_spec", "out_spec":
            if _NAMED_TUPLE in call.get(field, ""):
                spec = _respelled(parse_treespec(call[field]), respell)
                call[field] = dump_treespec(spec)


def _respelled(spec: TreeSpec, respell: Callable[[Any], Any]) -> TreeSpec:
    context = respell(spec.context) if spec.type == _NAMED_TUPLE else spec.context
    children = tuple(_respelled(child, respell) for child in spec.children)
    return TreeSpec(spec.type, context, children)


def _type_name(context: Any, program: JsonProgram) -> Any:
    if not isinstance(context, dict):
        return context
    known = program.module.setdefault("treespec_namedtuple_fields", {})
    known[context["class_name"]] = {"field_names": context["fields"]}
    return context["class_name"]


def _definition(name: Any, program: JsonProgram, report: Report) -> Any:
    if known := program.module["treespec_namedtuple_fields"].get(str(name)):
        return {"class_name": name.rpartition(".")[2], "fields": known["field_names"]}
    feature = f"the registered named tuple {name!r}"
    report.too_new("the signature", feature, Feature.REGISTERED_NAMED_TUPLES.first)
    return name
