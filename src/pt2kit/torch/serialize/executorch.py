"""The arguments of ExecuTorch's allocations and delegate calls."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch.export import ExportedProgram

import pt2schema as s
from pt2kit.archive import Archive, DataEntry, Delegate, NamedData, TensorLayout
from pt2kit.torch import compat
from pt2kit.torch.enums import DTYPES
from pt2kit.torch.errors import SerializeError
from pt2kit.torch.serialize.arguments import ArgumentWriter

_NAMED_DATA_TYPES = NamedData, DataEntry, TensorLayout, int


def alloc_inputs(node: torch.fx.Node) -> list[s.NamedArgument]:
    wanted: Any = node.args[0]
    if isinstance(wanted, list):
        return [_text("alloc_list", _allocation(*spec)) for spec in wanted]
    return [_text("alloc_arg", _allocation(*wanted))]


def _allocation(shape: tuple[Any, ...], dtype: torch.dtype) -> str:
    if not all(isinstance(size, int) for size in shape):
        raise SerializeError(f"an allocation needs a fixed shape, not {shape}")
    return f"{tuple(shape)};{DTYPES.stored(dtype).value}"


def delegate_inputs(
    node: torch.fx.Node,
    arguments: ArgumentWriter,
    original: Callable[[ExportedProgram], Archive],
) -> list[s.NamedArgument]:
    holder, *operands = node.args
    if not isinstance(holder, torch.fx.Node) or holder.op != "get_attr":
        raise SerializeError("its first argument is not a lowered module")
    lowered = arguments.attribute(holder)
    delegate = Delegate.create(
        lowered.backend_id,
        lowered.processed_bytes,
        original(lowered.original_module),
        [(spec.key, spec.value) for spec in lowered.compile_specs],
        compat.copy_named_data(lowered.named_data_store_output, *_NAMED_DATA_TYPES),
    )
    options = compat.stored_delegate_options(lowered)
    delegate.module = replace(delegate.module, **options)
    return [
        _text(str(holder.target), delegate.to_text()),
        *(
            s.NamedArgument(name=f"delegate_arg_{index}", arg=arguments.write(operand))
            for index, operand in enumerate(operands)
        ),
    ]


def _text(name: str, text: str) -> s.NamedArgument:
    return s.NamedArgument(name=name, arg=s.Argument(as_string=text))
