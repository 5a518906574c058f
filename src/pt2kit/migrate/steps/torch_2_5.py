"""Between torch 2.4 (schema 5.3) and 2.5 (schema 7.3)."""

import math

from pt2kit.ir.operators import GRAD_REGION
from pt2kit.migrate.json_program import JsonProgram
from pt2kit.migrate.report import Report

OLD_GRAD_REGION = "torch._higher_order_ops.wrap.wrap_with_set_grad_enabled"
# Up to 2.4, a bound this far out stands for no bound.
OPEN_BOUND = 2**63 - 2


def up(program: JsonProgram) -> None:
    if dialect := program.tree.get("dialect"):
        program.tree.setdefault("verifiers", [dialect])
    program.retarget(OLD_GRAD_REGION, GRAD_REGION)
    for bounds in program.tree["range_constraints"].values():
        for side, bound in bounds.items():
            if abs(bound) >= OPEN_BOUND:
                bounds[side] = math.inf if bound > 0 else -math.inf


def down(program: JsonProgram, report: Report) -> None:
    dialect, *others = program.tree.pop("verifiers") or ["ATEN"]
    if others:
        report.note(f"dropped the verifiers {', '.join(others)}")
    if dialect == "TRAINING":  # it differs only in allowing in-place operators
        report.note("renamed the dialect TRAINING to ATEN")
        dialect = "ATEN"
    program.tree["dialect"] = dialect
    program.retarget(GRAD_REGION, OLD_GRAD_REGION)
    for bounds in program.tree["range_constraints"].values():
        is_size = bounds["min_val"] != -math.inf
        if not is_size:
            bounds["min_val"] = -(2**63)
        if bounds["max_val"] == math.inf:
            bounds["max_val"] = OPEN_BOUND if is_size else 2**63 - 1
