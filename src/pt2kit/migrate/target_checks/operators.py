"""Operators, and arguments of them, that the target does not have.

A loader drops an argument that its operator lacks, and computes something else.
"""

from typing import Any

import pt2schema as s
from pt2kit.ir.operators import DELEGATE_CALL
from pt2kit.migrate.releases import EXECUTORCH_RELEASES, Release, operator_provider
from pt2kit.migrate.report import Report, place_of
from pt2kit.migrate.target_checks import catalog
from pt2kit.migrate.target_checks.catalog import REQUIRED, Signature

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
_SCALARS = {"as_int", "as_float", "as_bool", "as_string", "as_ints"}


def adapt_operators(graphs: list[s.Graph], source: Release, report: Report) -> None:
    prefixes = tuple(_EXECUTORCH_ONLY)
    for node in (node for graph in graphs for node in graph.nodes):
        if not node.target.startswith(prefixes):
            if catalog.varies(node.target):
                _adapt_call(node, source, report)
        elif report.target.family != "executorch":
            feature = _EXECUTORCH_ONLY[next(filter(node.target.startswith, prefixes))]
            report.too_new(place_of(node), feature, EXECUTORCH_RELEASES[0])


def _adapt_call(node: s.Node, source: Release, report: Report) -> None:
    known = catalog.signatures(node.target)
    origin = operator_provider(source, node.target)
    target = operator_provider(report.target, node.target)
    operator = node.target.removeprefix("torch.ops.")
    if origin == target:
        return
    if target not in known:
        _refuse(node, f"the operator {operator}", list(known), report)
    elif origin in known and known[origin].results != known[target].results:
        alike = [r for r in known if known[r].results == known[origin].results]
        _refuse(node, f"this form of {operator}", alike, report)
    elif node.target.startswith("torch.ops.") and known[target].defaults:
        _adapt_arguments(node, known[target], report)


def _adapt_arguments(node: s.Node, wanted: Signature, report: Report) -> None:
    known = catalog.signatures(node.target)
    operator = node.target.removeprefix("torch.ops.")
    for named in [n for n in node.inputs if n.name not in wanted.defaults]:
        if is_dispensable(node.target, named):
            node.inputs.remove(named)
            report.note(f"dropped the argument {named.name} of {operator}{_why(node)}")
        else:
            having = [r for r in known if named.name in known[r].defaults]
            _refuse(node, f"the argument {named.name} of {operator}", having, report)
    given = {named.name for named in node.inputs}
    for name, default in wanted.defaults.items():
        if default is REQUIRED and name not in given:
            lenient = [r for r in known if known[r].defaults.get(name) is not REQUIRED]
            _refuse(node, f"{operator} without the argument {name}", lenient, report)


def _why(node: s.Node) -> str:
    if any(node.target == operator for operator, _ in _TRACED_PLACEMENT):
        return ", so that is no longer asserted"
    return ", which had its default"


def is_dispensable(operator: str, named: s.NamedArgument) -> bool:
    """Whether some release lacks this argument, and computes the same without it."""
    if (operator, named.name) in _TRACED_PLACEMENT:
        return True
    known = catalog.signatures(operator).values()
    defaults = [sig.defaults[named.name] for sig in known if named.name in sig.defaults]
    same = [default == _literal(named.arg) for default in defaults]
    return 0 < len(defaults) < len(known) and all(same)


def _literal(argument: s.Argument) -> Any:
    if argument.type == "as_none":
        return None
    return argument.value if argument.type in _SCALARS else argument


def _refuse(node: s.Node, feature: str, having: list[Release], report: Report) -> None:
    target = operator_provider(report.target, node.target)
    later = [release for release in having if release.number > target.number]
    if having and not later:
        span = f"first in {having[0].title} and last in {having[-1]}"
        report.refuse(place_of(node), feature, span)
    else:
        report.too_new(place_of(node), feature, next(iter(later), None))
