"""The inputs of a call, from a file of arrays."""

import re
import zipfile
from typing import Any

import pt2schema as s
from pt2kit.archive.tensor import Tensor
from pt2kit.errors import Error
from pt2kit.ir.arguments import python_value, value_names
from pt2kit.ir.dtypes import dtype_of
from pt2kit.ir.signature import USER_KINDS, Port, program_inputs
from pt2kit.messages import listed

_NUMBERED = re.compile(r"(?:in|arr_)(\d+)")


def flat_inputs(path: str, program: s.ExportedProgram) -> list[Any]:
    """Arrays are found by the inputs' names, or else numbered `in0` or `arr_0` onward.

    Constant inputs are taken from the program.
    """
    arrays = _read_arrays(path)
    ports = [port for port in program_inputs(program) if port.kind in USER_KINDS]
    names = [str(port.name) for port in ports if _varies(port)]
    if not arrays.keys() >= set(names):
        found = filter(None, map(_NUMBERED.fullmatch, arrays))
        keys = [match[0] for match in sorted(found, key=lambda match: int(match[1]))]
        if len(keys) != len(names):
            raise Error(
                f"{path}: the program takes {listed(names)}, by name or as in0, in1 and "
                f"so on, but the file has {listed(list(arrays)) or 'no arrays'}"
            )
        arrays = {name: arrays[key] for name, key in zip(names, keys, strict=True)}
    tensors = program.graph_module.graph.tensor_values
    return [
        (
            _value(arrays[str(port.name)], tensors.get(str(port.name)), path)
            if _varies(port)
            else python_value(port.argument)
        )
        for port in ports
    ]


def _varies(port: Port) -> bool:
    return bool(value_names(port.argument))


def _read_arrays(path: str) -> dict[str, Any]:
    import numpy as np

    try:
        with open(path, "rb") as file:
            return dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise Error(f"{path}: not an .npz file of plain arrays: {error}") from None


def _value(array: Any, meta: s.TensorMeta | None, path: str) -> Any:
    if meta is None:
        if array.size != 1:
            raise Error(
                f"{path}: an input that is a number has the shape {array.shape}"
            )
        return array.item()
    dtype = dtype_of(meta.dtype)
    if dtype.wider and array.dtype.kind in "fc":  # an .npz cannot hold bfloat16
        array = array.astype(dtype.numpy())
    return Tensor.from_numpy(array)
