"""What a program's signature and graph say of the values that its archive stores."""

from collections.abc import Iterator, Mapping
from typing import Literal

import pt2schema as s
from pt2kit.archive.tensor import Tensor
from pt2kit.ir.dtypes import DTYPES

Home = Literal["parameter", "buffer", "constant"]
Homes = Mapping[str, Home]
"""What each name is, and so which table torch looks for it in."""


def find_homes(program: s.ExportedProgram) -> Homes:
    return {name: home for name, home, _ in _stored_inputs(program)}


def stored_metadata(program: s.ExportedProgram) -> dict[str, s.TensorMeta]:
    """The metadata of each parameter, buffer and tensor constant, by qualified name."""
    tensors = program.graph_module.graph.tensor_values
    inputs = _stored_inputs(program)
    return {name: tensors[value] for name, _, value in inputs if value in tensors}


def fits(tensor: Tensor, meta: s.TensorMeta) -> bool:
    """Whether the graph can take the tensor. A symbolic size takes any."""
    if DTYPES[tensor.dtype].number != meta.dtype or len(meta.sizes) != len(
        tensor.shape
    ):
        return False
    sizes = zip(meta.sizes, tensor.shape, strict=True)
    return all(x.type != "as_int" or x.as_int == size for x, size in sizes)


def _stored_inputs(program: s.ExportedProgram) -> Iterator[tuple[str, Home, str]]:
    """The qualified name, the home, and the name of the value in the graph."""
    for spec in program.graph_module.signature.input_specs:
        match spec.value:
            case s.InputToParameterSpec(parameter_name=name, arg=arg):
                yield name, "parameter", arg.name
            case s.InputToBufferSpec(buffer_name=name, persistent=persistent, arg=arg):
                yield name, "buffer" if persistent else "constant", arg.name
            case s.InputToTensorConstantSpec(tensor_constant_name=name, arg=arg):
                yield name, "constant", arg.name
            case s.InputToCustomObjSpec(custom_obj_name=name, arg=custom):
                yield name, "constant", custom.name
