"""What a schema can say, but the loader of its release does not take."""

import pt2schema as s
from pt2kit.migrate.releases import EXECUTORCH_RELEASES, parse_release
from pt2kit.migrate.report import Report
from pt2kit.migrate.steps.torch_2_7 import HIGHER_ORDER
from pt2kit.migrate.target_checks.parts import names_in, place_of

# A variant, how a refusal names it, and the first release whose loader takes it there.
_GRAPH_INPUTS = {"as_sym_int": ("a symbolic int as an input", "2.7")}
_GRAPH_OUTPUTS = {
    "as_int": ("a constant int as an output", "2.4"),
    "as_none": ("None as an output", "2.4"),
    "as_float": ("a constant float as an output", "2.6"),
    "as_bool": ("a constant bool as an output", "2.7"),
}
_SCALAR_RESULTS = "as_sym_int", "as_sym_bool", "as_sym_float"
# A fresh process has not registered these: the module that does, and the releases.
_NEEDS_IMPORT = {
    "map_impl": ("torch._higher_order_ops.map", ("2.5", "2.6")),
    "while_loop": ("torch._higher_order_ops.while_loop", ("2.3",)),
    "wrap_with_autocast": ("torch._higher_order_ops.wrap", ("2.5", "2.6")),
    "wrap_with_set_grad_enabled": (
        "torch._higher_order_ops.wrap",
        ("2.3", "2.4", "2.5", "2.6"),
    ),
}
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
            _note_import(node, report)
            if len(node.outputs) == 1:
                _check_only_result(node, report)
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


def _check_only_result(node: s.Node, report: Report) -> None:
    variant = node.outputs[0].type
    if variant == "as_none":
        _require(place_of(node), "None as its only result", "2.7", report)
    elif (
        variant in _SCALAR_RESULTS
        and node.target.startswith(HIGHER_ORDER)
        and not node.is_hop_single_tensor_return
    ):
        _require(place_of(node), "a tuple of one scalar as its result", "2.8", report)


def _note_import(node: s.Node, report: Report) -> None:
    operator = node.target.removeprefix(HIGHER_ORDER)
    module, releases = _NEEDS_IMPORT.get(operator, ("", ()))
    if report.target in releases:
        report.note(
            f"{report.target.title} loads {operator} only after `import {module}`"
        )


def _require(place: str, feature: str, first: str, report: Report) -> None:
    release = parse_release(first)
    if report.target.base < release.base:
        report.too_new(place, feature, release)
