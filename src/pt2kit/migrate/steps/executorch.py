"""Between ExecuTorch's fork of schema 5.x and torch's own line.

The fork has since taken over `verifiers` and infinite ranges, and runs on a recent
torch, so it joins that line at 7.3.
"""

import re

import pt2schema
from pt2kit.migrate.draft import Draft, fresh_name, value_name, value_names
from pt2kit.migrate.history import schema_of
from pt2kit.migrate.releases import EXECUTORCH_RELEASES
from pt2kit.migrate.report import Report
from pt2kit.migrate.steps.step import Step

DELEGATE_CALL = "torch.ops.higher_order.executorch_call_delegate"
_ALLOCATION = "memory.alloc"
_ALLOCATED_DTYPE = re.compile(r"(?<=;)[0-9]{1,4}$")


def up(draft: Draft) -> None:
    if dialect := draft.tree.pop("dialect", None):
        draft.tree["verifiers"] = draft.tree["verifiers"] or [dialect]
    _renumber_dtypes(draft, _dtypes_in_torch())


def down(draft: Draft, report: Report) -> None:
    draft.tree["dialect"] = ""
    _renumber_dtypes(draft, {new: old for old, new in _dtypes_in_torch().items()})
    _name_nodes(draft)


def _dtypes_in_torch() -> dict[int, int]:
    members = schema_of(EXECUTORCH_RELEASES[-1])["ScalarType"].members
    return {own: pt2schema.ScalarType[name].value for name, own in members.items()}


def _renumber_dtypes(draft: Draft, numbers: dict[int, int]) -> None:
    def renumbered(match: re.Match[str]) -> str:
        return str(numbers.get(int(match[0]), match[0]))

    for field, holders in ("dtype", draft.tensors), ("as_scalar_type", draft.arguments):
        for holder in holders:
            if type(holder.get(field)) is int:
                holder[field] = numbers.get(holder[field], holder[field])
    for node in draft.nodes:
        if node["target"] == _ALLOCATION:
            for named in node["inputs"]:
                spec = named["arg"]
                spec["as_string"] = _ALLOCATED_DTYPE.sub(renumbered, spec["as_string"])


def _name_nodes(draft: Draft) -> None:
    """The fork requires a name. A node with one result goes by that result's."""
    taken = value_names(draft) | {node["name"] for node in draft.nodes if node["name"]}
    for node in draft.nodes:
        match node["outputs"]:
            case _ if node["name"]:
                pass
            case [only] if "as_tensors" not in only and value_name(only):
                node["name"] = value_name(only)
            case _:
                operator = node["target"].removeprefix("torch.ops.")
                node["name"] = fresh_name(re.sub(r"\W", "_", operator), taken)


STEP = Step((7, 3), up, down)
