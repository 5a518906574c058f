"""Loads archives with torch or ExecuTorch, and runs them against recorded outputs."""

import functools
import io
import os

import numpy as np
import torch
from torch.utils import _pytree as pytree

CONSTANT_INPUTS = {"const_input": (3, "mul")}


@functools.cache
def register_demo_operators():
    """Define `demo::twice`, which the `custom_op` case calls. Once per process."""
    library = torch.library.Library("demo", "FRAGMENT")
    library.define("twice(Tensor x) -> Tensor")
    library.impl("twice", lambda x: x * 2, "CPU")
    library.impl("twice", lambda x: torch.empty_like(x), "Meta")
    return library


def _as_file(archive):
    return io.BytesIO(archive) if isinstance(archive, bytes) else os.fspath(archive)


def torch_load(archive, **options):
    """`torch.export.load` of a path or of bytes."""
    register_demo_operators()
    return torch.export.load(_as_file(archive), **options)


def executorch_load(archive, **options):
    """`exir.load` of a path or of bytes."""
    from executorch import exir
    from executorch.exir.passes import _quant_patterns_and_replacements  # noqa: F401

    return exir.load(_as_file(archive), **options)


def recorded(case):
    """The flat inputs and outputs in the NAME.npz beside the path `case`."""
    with np.load(case.with_suffix(".npz")) as arrays:
        return [
            [
                torch.from_numpy(arrays[f"{prefix}{index}"])
                for index in range(sum(key.startswith(prefix) for key in arrays))
            ]
            for prefix in ("in", "out")
        ]


def recorded_call(case):
    """The `(args, kwargs)` that the corpus case was exported with."""
    inputs, _ = recorded(case)
    if case.stem == "kwargs_pytree":
        return ({"a": inputs[0], "b": inputs[1:3]},), {"scale": inputs[3]}
    return (*inputs, *CONSTANT_INPUTS.get(case.stem, ())), {}


def assert_runs(program, case):
    """Run a live program, or an archive's path or bytes, against the case's outputs."""
    if not isinstance(program, torch.export.ExportedProgram):
        program = torch_load(program)
    args, kwargs = recorded_call(case)
    result = program.module()(*args, **kwargs)
    outputs = [x.detach() for x in pytree.tree_leaves(result) if torch.is_tensor(x)]
    torch.testing.assert_close(outputs, recorded(case)[1], equal_nan=True)
