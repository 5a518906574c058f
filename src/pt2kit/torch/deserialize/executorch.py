"""ExecuTorch's operators, allocations and lowered modules. Imports ExecuTorch."""

import functools
import re
from collections.abc import Callable
from typing import Any

import torch
from executorch import exir
from executorch.exir import memory
from executorch.exir._serialize._named_data_store import NamedDataStoreOutput
from executorch.exir._serialize.data_serializer import DataEntry
from executorch.exir.backend.compile_spec_schema import CompileSpec
from executorch.exir.delegate import executorch_call_delegate
from executorch.exir.dialects._ops import ops
from executorch.exir.dialects.edge._ops import EdgeOpOverload
from executorch.exir.lowered_backend_module import LoweredBackendModule
from executorch.exir.scalar_type import ScalarType
from executorch.exir.tensor_layout import TensorLayout
from executorch.exir.verification import verifier as verifiers
from torch.export import ExportedProgram

import pt2schema as s
from pt2kit import archive
from pt2kit.errors import FormatError
from pt2kit.ir.operators import DELEGATE_CALL
from pt2kit.messages import quoted
from pt2kit.torch import compat
from pt2kit.torch.enums import DTYPES
from pt2kit.torch.targets import ALLOC, DIALECTS, VIEW

_FUNCTIONS = {
    ALLOC: memory.alloc,
    VIEW: memory.view,
    DELEGATE_CALL: executorch_call_delegate,
}
_NAMED_DATA_TYPES = NamedDataStoreOutput, DataEntry, TensorLayout, ScalarType
_OPERATOR = re.compile(
    re.escape(DIALECTS) + r"(edge|backend)\.ops\.(\w+)\.(\w+)\.(\w+)"
)
_ALLOCATION = re.compile(r"[(\[]((?:\d{1,18},? ?){0,64}?)[)\]];(\d{1,3})", re.ASCII)


def find_target(name: str) -> Any:
    if not (match := _OPERATOR.fullmatch(name)):
        return _FUNCTIONS.get(name)
    try:
        found = functools.reduce(getattr, match.groups(), ops)
    except (AttributeError, RuntimeError):
        return None
    return found if isinstance(found, EdgeOpOverload) else None


@functools.cache
def verifier(dialect: str) -> Any:
    """A file does not say which checks were on, so its verifier has them off."""
    if dialect != "EDGE":
        return verifiers.EXIRATenDialectVerifierBase
    config = exir.EdgeCompileConfig(_check_ir_validity=False)
    return verifiers.EXIREdgeDialectVerifier(config, class_only=True)


def allocation(node: s.Node) -> Any:
    """The argument of `memory.alloc`: a shape and a dtype, or a list of such."""
    specs = [_allocation(item.arg) for item in node.inputs]
    is_single = [item.name for item in node.inputs] == ["alloc_arg"]
    return specs[0] if is_single else specs


def _allocation(argument: s.Argument) -> tuple[tuple[int, ...], torch.dtype]:
    text = argument.as_string if argument.type == "as_string" else argument.type
    if not (match := _ALLOCATION.fullmatch(text)):
        raise FormatError(f"{quoted(text)} is not a shape and a dtype number")
    shape = tuple(map(int, re.findall(r"\d+", match[1])))
    return shape, DTYPES.live(int(match[2]))


def lowered_module(
    node: s.Node, original: Callable[[archive.Archive], ExportedProgram]
) -> Any:
    delegate = archive.Delegate.from_node(node)
    return LoweredBackendModule(
        original(delegate.original),
        delegate.backend_id,
        delegate.processed_bytes,
        [CompileSpec(key, value) for key, value in delegate.compile_specs],
        compat.copy_named_data(delegate.named_data, *_NAMED_DATA_TYPES),
        **compat.live_delegate_options(delegate.module),
    )
