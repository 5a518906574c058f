"""What a schema can say, but the loader of its release does not take."""

import pt2schema as s
from pt2kit.ir.arguments import value_names
from pt2kit.ir.operators import is_higher_order
from pt2kit.migrate.releases import EXECUTORCH_RELEASES, NEEDS_IMPORT, Feature
from pt2kit.migrate.report import Report, place_of

_GRAPH_INPUTS = {"as_sym_int": Feature.SYM_INT_INPUTS}
_GRAPH_OUTPUTS = {
    "as_int": Feature.INT_OUTPUTS,
    "as_none": Feature.NONE_OUTPUTS,
    "as_float": Feature.FLOAT_OUTPUTS,
    "as_bool": Feature.BOOL_OUTPUTS,
}
# Earlier releases have these operators, and fail on them as they are now saved.
_RUN_ONCE_LOADED = {
    "while_loop": Feature.WHILE_LOOPS,
    "scan": Feature.SCANS,
    "associative_scan": Feature.SCANS,
}
_SCALAR_RESULTS = "as_sym_int", "as_sym_bool", "as_sym_float"
_EXECUTORCH_DIALECTS = {"EDGE", "OLD_EXIR_ATEN", "OLD_EXIR_ATEN_DISABLED"}


def check_loadable(
    program: s.ExportedProgram, graphs: list[s.Graph], report: Report
) -> None:
    takes_none = report.target.has(Feature.NONE_RESULTS)
    for graph in graphs:
        for side, arguments, limits in (
            ("input", graph.inputs, _GRAPH_INPUTS),
            ("output", graph.outputs, _GRAPH_OUTPUTS),
        ):
            for position, argument in enumerate(arguments):
                if argument.type in limits:
                    place = f"{side} {next(iter(value_names(argument)), position)!r}"
                    report.require(place, limits[argument.type])
        for node in graph.nodes:
            if is_higher_order(node):
                _check_higher_order(node, report)
            if not takes_none and [x.type for x in node.outputs] == ["as_none"]:
                report.require(place_of(node), Feature.NONE_RESULTS)
    if report.target.family == "executorch":
        _drop_inner_signatures(program, report)
    else:
        for dialect in _EXECUTORCH_DIALECTS.intersection(program.verifiers):
            feature = f"the dialect {dialect}"
            report.too_new("the program", feature, EXECUTORCH_RELEASES[0])


def _drop_inner_signatures(program: s.ExportedProgram, report: Report) -> None:
    """`exir.load` checks them against an empty graph. Only `unflatten` reads them."""
    for entry in program.graph_module.module_call_graph:
        if entry.fqn and entry.signature:
            entry.signature = None
            report.note("dropped the preserved call signatures of submodules")


def _drop_none_result(node: s.Node, report: Report) -> None:
    """`module()` fails on it there. Decomposing `linalg.inv` or a print gives one."""
    if [output.type for output in node.outputs] == ["as_tensor", "as_none"]:
        del node.outputs[1]
        node.is_hop_single_tensor_return = False
        report.note("dropped the result None of with_effects")


def _check_higher_order(node: s.Node, report: Report) -> None:
    is_tuple_of_one = len(node.outputs) == 1 and not node.is_hop_single_tensor_return
    if is_tuple_of_one and node.outputs[0].type in _SCALAR_RESULTS:
        report.require(place_of(node), Feature.SCALAR_TUPLE_RESULTS)
    operator = node.target.rpartition(".")[2]
    if operator in _RUN_ONCE_LOADED:
        report.require(place_of(node), _RUN_ONCE_LOADED[operator])
    if operator == "with_effects" and not report.target.has(Feature.EFFECTS_WITH_NONE):
        _drop_none_result(node, report)
    module, releases = NEEDS_IMPORT.get(operator, ("", ()))
    if report.target in releases:
        report.note(
            f"{report.target.title} loads {operator} only after `import {module}`"
        )
