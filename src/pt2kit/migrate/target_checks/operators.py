"""Operators, and arguments of them, that the target does not have.

A loader drops an argument that its operator lacks, and computes something else.
"""

from functools import lru_cache
from typing import Any

import pt2schema as s
from pt2kit.ir.arguments import python_value
from pt2kit.ir.operator_schemas import (
    REQUIRED,
    OperatorSchema,
    schema_history,
    surveyed_releases,
)
from pt2kit.ir.operators import (
    DELEGATE_CALL,
    GRAD_REGION,
    is_custom_operator,
    is_higher_order,
    short_target,
)
from pt2kit.messages import listed
from pt2kit.migrate.releases import (
    EXECUTORCH_RELEASES,
    Release,
    operator_provider,
    parse_release,
)
from pt2kit.migrate.report import Report, place_of

_EXECUTORCH_ONLY = {
    "executorch.exir.dialects.edge.": "an edge operator",
    "executorch.exir.dialects.backend.": "a backend operator",
    "executorch.exir.memory.": "planned memory",
    "memory.alloc": "planned memory",
    DELEGATE_CALL: "a delegate",
}
# Every `.to()` brings this assertion. Its last two parts restate where the tensor was
# traced; without leave to drop them, hardly a program would convert to before 2.6.
_TRACED_PLACEMENT = {
    ("torch.ops.aten._assert_tensor_metadata.default", "device"),
    ("torch.ops.aten._assert_tensor_metadata.default", "layout"),
}
# No library adds to these namespaces, so what the survey did not find there is nowhere.
_CLOSED = "torch.ops.aten.", "torch.ops.prims.", "torch.ops.export."
_EXECUTORCH_NAMESPACES = "torch.ops.dim_order_ops.", "torch.ops.executorch_prim."


def adapt_operators(graphs: list[s.Graph], source: Release, report: Report) -> None:
    custom: dict[str, None] = {}
    settled: set[str] = set()  # calls of these need no look; refusals count each one
    for graph in graphs:
        for node in graph.nodes:
            if node.target in settled:
                continue
            if node.target.startswith(tuple(_EXECUTORCH_ONLY)):
                _require_executorch(node, report)
            elif _is_surveyed(node.target):
                wanted = _target_schema(node.target, node, source, report)
                if wanted and _varies(node.target):
                    _adapt_call(node, wanted, source, report)
                elif not report.has_refusals and not is_higher_order(node):
                    settled.add(node.target)
            elif _needs_library(node.target, report.target):
                custom[short_target(node.target)] = None
            for named in node.inputs:  # such as what `auto_functionalized` calls
                if named.arg.type != "as_operator":
                    continue
                if _is_surveyed(callee := named.arg.as_operator):
                    _target_schema(callee, node, source, report)
                elif _needs_library(callee, report.target):
                    custom[short_target(callee)] = None
    if custom:
        report.note(
            f"{report.target.title} loads the program only with the libraries that "
            f"define these custom operators: {listed(list(custom), 1000)}"
        )


def _is_surveyed(operator: str) -> bool:
    if operator == GRAD_REGION:  # a step renames it
        return False
    is_torchs = not operator.startswith(tuple(_EXECUTORCH_ONLY))
    return is_torchs and (
        operator.startswith(_CLOSED) or bool(schema_history(operator))
    )


def _needs_library(operator: str, target: Release) -> bool:
    if operator == GRAD_REGION:
        return False
    if operator.startswith((*_EXECUTORCH_NAMESPACES, *_EXECUTORCH_ONLY)):
        return target.family != "executorch"
    return operator.startswith("torch.ops.") or is_custom_operator(operator)


def _require_executorch(node: s.Node, report: Report) -> None:
    if report.target.family != "executorch":
        prefix = next(filter(node.target.startswith, _EXECUTORCH_ONLY))
        report.too_new(place_of(node), _EXECUTORCH_ONLY[prefix], EXECUTORCH_RELEASES[0])


def _target_schema(
    operator: str, node: s.Node, source: Release, report: Report
) -> OperatorSchema | None:
    """None if it is refused, or if the same torch provides it on both sides."""
    known = schema_history(operator)
    target = operator_provider(report.target, operator)
    if operator_provider(source, operator) == target:
        return None
    if (wanted := known.get(str(target))) is None:
        _refuse(node, f"the operator {short_target(operator)}", list(known), report)
    elif wanted.module:
        namespace = wanted.name.partition(".")[0]
        report.note(
            f"{report.target.title} loads the operators of {namespace} only after "
            f"`import {wanted.module}`"
        )
    return wanted


def _adapt_call(
    node: s.Node, wanted: OperatorSchema, source: Release, report: Report
) -> None:
    known = schema_history(node.target)
    origin = known.get(str(operator_provider(source, node.target)))
    if origin and len(origin.results) != len(wanted.results):
        alike = [r for r in known if len(known[r].results) == len(origin.results)]
        _refuse(node, f"this form of {wanted.name}", alike, report)
    elif not wanted.is_variadic:
        _adapt_arguments(node, wanted, report)
        if origin:
            _check_defaults(node, origin, wanted, report)


@lru_cache(maxsize=8192)
def _varies(operator: str) -> bool:
    known = schema_history(operator)
    forms = {(schema.parameters, schema.results) for schema in known.values()}
    return len(forms) > 1 or len(known) < len(surveyed_releases())


def _adapt_arguments(node: s.Node, wanted: OperatorSchema, report: Report) -> None:
    known, operator = schema_history(node.target), wanted.name
    for named in [n for n in node.inputs if not wanted.parameter(n.name)]:
        if is_dispensable(node.target, named):
            node.inputs.remove(named)
            report.note(f"dropped the argument {named.name} of {operator}{_why(node)}")
        else:
            having = [r for r in known if known[r].parameter(named.name)]
            _refuse(node, f"the argument {named.name} of {operator}", having, report)
    given = {named.name for named in node.inputs}
    for parameter in wanted.parameters:
        if parameter.default is REQUIRED and (name := parameter.name) not in given:
            lenient = [r for r in known if _default(known[r], name) is not REQUIRED]
            _refuse(node, f"{operator} without the argument {name}", lenient, report)


def _check_defaults(
    node: s.Node, origin: OperatorSchema, wanted: OperatorSchema, report: Report
) -> None:
    """An argument that is left out must stand for the same on both sides."""
    known, given = schema_history(node.target), {named.name for named in node.inputs}
    for parameter in wanted.parameters:
        name, meant = parameter.name, origin.parameter(parameter.name)
        if name in given or not meant or REQUIRED in (meant.default, parameter.default):
            continue
        if meant.default != parameter.default:
            alike = [r for r in known if _default(known[r], name) == meant.default]
            feature = f"{wanted.name} with {meant.default!r} as the default of {name}"
            _refuse(node, feature, alike, report)


def _default(schema: OperatorSchema, name: str) -> Any:
    parameter = schema.parameter(name)
    return parameter.default if parameter else None


def _why(node: s.Node) -> str:
    if any(node.target == operator for operator, _ in _TRACED_PLACEMENT):
        return ", so that is no longer asserted"
    return ", which had its default"


def is_dispensable(operator: str, named: s.NamedArgument) -> bool:
    """Whether some release lacks this argument, and computes the same without it."""
    if (operator, named.name) in _TRACED_PLACEMENT:
        return True
    known = schema_history(operator).values()
    found = [each for schema in known if (each := schema.parameter(named.name))]
    value = python_value(named.arg)
    literal = tuple(value) if type(value) is list else value
    return 0 < len(found) < len(known) and all(p.default == literal for p in found)


def _refuse(node: s.Node, feature: str, releases: list[str], report: Report) -> None:
    having = list(map(parse_release, releases))
    target = operator_provider(report.target, node.target)
    later = [release for release in having if release.number > target.number]
    if having and not later:
        span = f"first in {having[0].title} and last in {having[-1]}"
        report.refuse(place_of(node), feature, span)
    else:
        report.too_new(place_of(node), feature, next(iter(later), None))
