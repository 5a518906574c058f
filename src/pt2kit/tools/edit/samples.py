"""Keep a program's sample inputs a call that it takes, while its inputs change."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pt2schema as s
from pt2kit.archive import Storage, Tensor
from pt2kit.archive.samples import SampleInputs
from pt2kit.errors import Error
from pt2kit.ir.devices import device_text
from pt2kit.ir.dtypes import dtype_name
from pt2kit.ir.editing.trees import route_to, with_changed_leaf
from pt2kit.ir.signature import USER_KINDS, program_inputs
from pt2kit.ir.sizes import Sizes, evaluate_shape, evaluate_size, solve_size
from pt2kit.ir.symbols import example_sizes, expression_of, input_sizes, sizes_of
from pt2kit.ir.walking import Metadata, value_metadata
from pt2kit.syntax.treespec import TreeSpec, parse_treespec
from pt2kit.tools.validate.samples import flat_samples


def sample_values(
    program: s.ExportedProgram, samples: SampleInputs | None
) -> dict[str, Any]:
    """Each input's sample by its name. Those inside pickled objects are missing."""
    entries = program.graph_module.module_call_graph
    if not samples or not entries or not entries[0].signature:
        return {}
    leaves = flat_samples(parse_treespec(entries[0].signature.in_spec), samples)
    ports = [port for port in program_inputs(program) if port.kind in USER_KINDS]
    pairs = zip(ports, leaves, strict=False)
    return {port.name: leaf for port, leaf in pairs if port.name and leaf is not None}


def sample_sizes(program: s.ExportedProgram, values: dict[str, Any]) -> dict[str, int]:
    """The value of each symbol in the samples, or else at export."""
    graph = program.graph_module.graph
    found: dict[str, int] = {}
    for name, value in values.items():
        actual = value.shape if isinstance(value, Tensor) else [value]
        declared = sizes_of(value_metadata(graph, name))
        for size, number in zip(declared, actual, strict=False):
            if isinstance(number, int):
                solve_size(expression_of(size), number, found)
    return example_sizes(input_sizes(graph)) | found


def zeros_like(metadata: Metadata | None, sizes: Sizes) -> Tensor | int:
    """A stand-in for a sample that nobody recorded, laid out as the graph expects."""
    if isinstance(metadata, s.SymInt):
        return int(evaluate_size(metadata, sizes))
    if not isinstance(metadata, s.TensorMeta) or metadata.layout != s.Layout.Strided:
        raise Error("only a dense tensor or an int can be made up as a sample")
    shape, device = evaluate_shape(metadata, sizes), device_text(metadata.device)
    try:
        strides = tuple(int(evaluate_size(size, sizes)) for size in metadata.strides)
    except Error:  # a symbol that is only a stride
        strides = ()
    empty = Tensor(dtype_name(metadata.dtype), shape, Storage(None), strides, 0, device)
    if device == "meta":
        return empty
    return replace(empty, storage=Storage(bytes(empty.extent.stop)))


def resized(tensor: Tensor, shape: tuple[int, ...]) -> Tensor:
    """Cut short or repeated along each axis, so that indices and masks stay valid."""
    import numpy as np

    if tensor.shape == shape:
        return tensor
    if not tensor.has_data or not tensor.numel:
        empty = replace(tensor, shape=shape, strides=(), offset=0)
        return replace(
            empty, storage=Storage(bytes(empty.nbytes) if tensor.has_data else None)
        )
    array = tensor.numpy()
    for axis, size in enumerate(shape):
        array = array.take(np.arange(size), axis, mode="wrap")
    return Tensor.from_numpy(
        array, device=tensor.device, requires_grad=tensor.requires_grad
    )


def with_changed_sample(
    samples: SampleInputs | None,
    spec: TreeSpec,
    position: int,
    change: Callable[[Any], Any],
) -> SampleInputs | None:
    try:
        route = route_to(spec, position)
        changed: SampleInputs | None = samples and with_changed_leaf(
            samples, spec, route, change
        )
    except LookupError:
        warn_of_lost_samples("one that has to change is inside a pickled object")
        return None
    return changed


def warn_of_lost_samples(why: str) -> None:
    warnings.warn(
        f"the sample inputs are dropped, since {why}; without them torch runs no guard "
        "code, and checks shapes and ranges alone",
        stacklevel=4,
    )
