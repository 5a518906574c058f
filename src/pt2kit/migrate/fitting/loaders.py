"""What a schema can say, but the loader of its release does not take."""

import pt2schema as s
from pt2kit.migrate.fitting.parts import names_in, place_of
from pt2kit.migrate.releases import EXECUTORCH_RELEASES, parse_release
from pt2kit.migrate.report import Report

# A variant, how a refusal names it, and the first release whose loader takes it there.
_GRAPH_INPUTS = {"as_sym_int": ("a symbolic int as an input", "2.7")}
_GRAPH_OUTPUTS = {
    "as_int": ("a constant int as an output", "2.4"),
    "as_none": ("None as an output", "2.4"),
    "as_float": ("a constant float as an output", "2.6"),
    "as_bool": ("a constant bool as an output", "2.7"),
}
_ONLY_RESULTS = {"as_none": ("None as a node's only result", "2.7")}
_EXECUTORCH_DIALECTS = {"EDGE", "OLD_EXIR_ATEN", "OLD_EXIR_ATEN_DISABLED"}


def check_loadable(
    program: s.ExportedProgram, graphs: list[s.Graph], report: Report
) -> None:
    for graph in graphs:
        for side, arguments, limits in (
            ("input", graph.inputs, _GRAPH_INPUTS),
            ("output", graph.outputs, _GRAPH_OUTPUTS),
        ):
            for position, argument in enumerate(arguments):
                if argument.type in limits:
                    place = f"{side} {next(names_in(argument), position)!r}"
                    _require(place, *limits[argument.type], report)
        for node in graph.nodes:
            if len(node.outputs) == 1 and node.outputs[0].type in _ONLY_RESULTS:
                _require(place_of(node), *_ONLY_RESULTS[node.outputs[0].type], report)
    if report.target.family == "torch":
        for dialect in _EXECUTORCH_DIALECTS.intersection(program.verifiers):
            feature = f"the dialect {dialect}"
            report.too_new("the program", feature, EXECUTORCH_RELEASES[0])


def _require(place: str, feature: str, first: str, report: Report) -> None:
    release = parse_release(first)
    if report.target.base < release.base:
        report.too_new(place, feature, release)
