"""Between ExecuTorch's fork of schema 5.x and torch's own line.

The fork has since taken over `verifiers` and infinite ranges, and runs on a recent
torch, so it joins that line at 7.3. Hand-written steps within its own history, which has
only added so far, belong here too.
"""

import re
from functools import cache

import pt2schema
from pt2kit.ir.building import fresh_name
from pt2kit.migrate.history import schema_of
from pt2kit.migrate.json_program import JsonProgram, value_name, value_names
from pt2kit.migrate.releases import EXECUTORCH_RELEASES

JOINS_AT = 7, 3
_ALLOCATION = "memory.alloc"
_ALLOCATED_DTYPE = re.compile(r"(?<=;)[0-9]{1,4}$")


def up(program: JsonProgram) -> None:
    if dialect := program.tree.pop("dialect", None):
        program.tree["verifiers"] = program.tree["verifiers"] or [dialect]
    _renumber_dtypes(program, dtypes_in_torch())


def down(program: JsonProgram) -> None:
    program.tree["dialect"] = ""
    _renumber_dtypes(program, {new: old for old, new in dtypes_in_torch().items()})
    _name_nodes(program)


@cache
def dtypes_in_torch() -> dict[int, int]:
    members = schema_of(EXECUTORCH_RELEASES[-1])["ScalarType"].members
    return {own: pt2schema.ScalarType[name].value for name, own in members.items()}


def _renumber_dtypes(program: JsonProgram, numbers: dict[int, int]) -> None:
    def renumbered(match: re.Match[str]) -> str:
        return str(numbers.get(int(match[0]), match[0]))

    places = {"dtype": program.tensors, "as_scalar_type": program.arguments}
    for field, holders in places.items():
        for holder in holders:
            if type(holder.get(field)) is int:
                holder[field] = numbers.get(holder[field], holder[field])
    for node in program.nodes:
        if node["target"] == _ALLOCATION:
            for named in node["inputs"]:
                spec = named["arg"]
                spec["as_string"] = _ALLOCATED_DTYPE.sub(renumbered, spec["as_string"])


def _name_nodes(program: JsonProgram) -> None:
    """The fork requires a name. A node with one result goes by that result's."""
    named = {node["name"] for node in program.nodes if node["name"]}
    taken = value_names(program) | named
    for node in (node for node in program.nodes if not node["name"]):
        match node["outputs"]:
            case [only] if "as_tensors" not in only and value_name(only):
                node["name"] = value_name(only)
            case _:
                operator = node["target"].removeprefix("torch.ops.")
                node["name"] = fresh_name(re.sub(r"\W", "_", operator), taken)
