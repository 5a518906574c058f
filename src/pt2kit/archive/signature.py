"""What a program's signature and graph say of the values that its archive stores."""

from collections.abc import Container, Mapping
from typing import Literal

import pt2schema as s
from pt2kit.archive.tensor import Tensor
from pt2kit.errors import FormatError
from pt2kit.ir.dtypes import dtype_number
from pt2kit.ir.signature import stored_inputs
from pt2kit.messages import listed

Home = Literal["parameter", "buffer", "constant"]
Homes = Mapping[str, Home]
"""What each name is, and so which table torch looks for it in."""


def find_homes(program: s.ExportedProgram) -> Homes:
    homes: dict[str, Home] = {}
    for name, (kind, spec) in stored_inputs(program).items():
        if kind == "buffer" and spec.persistent:
            homes[name] = "buffer"
        else:
            homes[name] = "parameter" if kind == "parameter" else "constant"
    return homes


def missing_weights(program: s.ExportedProgram, held: Container[str]) -> list[str]:
    """The tensors that the signature names, and the archive lacks."""
    inputs = stored_inputs(program).items()
    return [n for n, (kind, _) in inputs if kind != "custom_obj" and n not in held]


def require_weights(program: s.ExportedProgram, held: Container[str]) -> None:
    if missing := missing_weights(program, held):
        raise FormatError(
            f"the archive lacks weights that its program takes: {listed(missing)}"
        )


def stored_metadata(program: s.ExportedProgram) -> dict[str, s.TensorMeta]:
    """The metadata of each parameter, buffer and tensor constant, by qualified name."""
    tensors = program.graph_module.graph.tensor_values
    return {
        name: tensors[spec.arg.name]
        for name, (_, spec) in stored_inputs(program).items()
        if spec.arg.name in tensors
    }


def fits(tensor: Tensor, meta: s.TensorMeta) -> bool:
    """Whether the graph can take the tensor. A symbolic size takes any."""
    if dtype_number(tensor.dtype) != meta.dtype:
        return False
    if len(meta.sizes) != len(tensor.shape):
        return False
    sizes = zip(meta.sizes, tensor.shape, strict=True)
    return all(x.type != "as_int" or x.as_int == size for x, size in sizes)
