"""Between torch 2.6 (schema 8.2) and 2.7 (schema 8.7).

The diff shows only additions, but the outputs of higher-order operators change meaning:

| The operator returns | Up to 2.6           | From 2.7                |
|----------------------|---------------------|-------------------------|
| a bare tensor        | `as_tensor`         | `as_tensor`, flag true  |
| a tuple of one       | `as_tensors` of one | `as_tensor`, flag false |
"""

from pt2kit.migrate.json_program import Json, JsonProgram
from pt2kit.migrate.report import Report

_HIGHER_ORDER = "torch.ops.higher_order."
_FLAG = "is_hop_single_tensor_return"
_POSITIONAL = 1


def up(program: JsonProgram) -> None:
    for node in program.nodes:
        if node["target"].startswith(_HIGHER_ORDER) and node.get(_FLAG) is None:
            match node["outputs"]:
                case [{"as_tensors": tensors}]:
                    node["outputs"] = [{"as_tensor": tensor} for tensor in tensors]
                    node[_FLAG] = False
                case outputs:
                    node[_FLAG] = len(outputs) == 1 and "as_none" not in outputs[0]
    program.changed("arguments")


def down(program: JsonProgram, report: Report) -> None:
    for node in program.nodes:
        is_bare = node.pop(_FLAG, None)
        if node["target"].startswith(_HIGHER_ORDER):
            _unname_positional_inputs(node)
            match node["outputs"]:
                case [{"as_tensor": tensor}] if not is_bare:
                    node["outputs"] = [{"as_tensors": [tensor]}]
    program.changed("arguments")


def _unname_positional_inputs(node: Json) -> None:
    """Without `kind`, an argument that has a name is passed by keyword."""
    for named in node["inputs"]:
        if named.get("kind") == _POSITIONAL:
            named["name"] = ""
