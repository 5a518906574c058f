"""One spelling for what conversions may respell, so that programs can be compared."""

import pt2schema as s
from pt2kit.ir.guards.prover import unproved_guards
from pt2kit.ir.in_place import functional_names
from pt2kit.ir.operators import short_target
from pt2kit.ir.walking import graphs_in
from pt2kit.migrate.steps.torch_2_5 import OPEN_BOUND
from pt2kit.migrate.target_checks.operators import is_dispensable


def neutralize(program: s.ExportedProgram) -> None:
    """Apply, in place, each rewrite of a conversion that upgrading does not undo.

    Names, metadata and dialects aside, a program and its conversions are then equal.
    """
    program.guards_code = unproved_guards(program)
    for bounds in program.range_constraints.values():
        if bounds.min_val is not None and bounds.min_val <= -OPEN_BOUND:
            bounds.min_val = None
        if bounds.max_val is not None and bounds.max_val >= OPEN_BOUND:
            bounds.max_val = None
    for graph in graphs_in(program):
        for node, name in zip(graph.nodes, functional_names(graph), strict=True):
            node.target = node.target.removesuffix(short_target(node.target)) + name
            node.inputs = [x for x in node.inputs if not is_dispensable(node.target, x)]
