"""In-place operators, which torch 2.3 and 2.4 refuse to load.

One that writes to a temporary which nothing else sees is the same as its out-of-place
form. Any other would need the graph traced again, and is refused.
"""

import pt2schema as s
from pt2kit.ir.in_place import functional_names
from pt2kit.ir.operator_schemas import find_schema
from pt2kit.ir.operators import short_target
from pt2kit.migrate.releases import Feature
from pt2kit.migrate.report import Report, place_of


def make_functional(graphs: list[s.Graph], report: Report) -> None:
    for graph in graphs:
        for old, new in respell_out_of_place(graph):
            report.note(f"rewrote {old} as {new}, which gives the same there")
        for node in graph.nodes:
            if _mutates(node.target):
                report.require(place_of(node), Feature.IN_PLACE_OPERATORS)


def _mutates(target: str) -> bool:
    """Of an operator that is not torch's own, only the name tells: `add_.Tensor`."""
    if schema := find_schema(target):
        return bool(schema.written)
    name = target.rpartition(".")[0]
    return name.endswith("_") and not name.endswith("__")


def respell_out_of_place(graph: s.Graph) -> list[tuple[str, str]]:
    """Rewrite what can be. Returns each old operator with its new one."""
    changes = []
    for node, name in zip(graph.nodes, functional_names(graph), strict=True):
        if name != (old := short_target(node.target)):
            changes.append((old, name))
            node.target = node.target.removesuffix(old) + name
    return changes
