"""What a node's target is called in a file, and the schema of its arguments."""

import math
import operator
from typing import Any

import torch

from pt2kit.torch import compat
from pt2kit.torch.errors import SerializeError
from pt2kit.torch.handlers import handler_of

ALLOC = "memory.alloc"
VIEW = "executorch.exir.memory.view"
DIALECTS = "executorch.exir.dialects."

_OPERATORS = (
    "abs add and_ eq floordiv ge gt le lshift lt mod mul ne neg not_ or_ pos pow "
    "rshift sub truediv xor"
)
_TORCH = "sym_float sym_int sym_ite sym_max sym_min sym_not sym_sqrt sym_sum"
# Arithmetic on sizes and scalars.
SCALAR_FUNCTIONS: frozenset[Any] = frozenset(
    {
        math.ceil,
        math.floor,
        math.trunc,
        round,
        *(getattr(operator, name) for name in _OPERATORS.split()),
        *(getattr(torch, name) for name in _TORCH.split()),
    }
)

# Operators are defined in private modules, and reached through public ones.
_HOMES = {
    "torch._ops": "torch.ops",
    f"{DIALECTS}edge._ops": f"{DIALECTS}edge.ops",
    f"{DIALECTS}backend._ops": f"{DIALECTS}backend.ops",
}


def target_name(target: Any) -> str:
    if isinstance(target, str):
        return target
    if handler := handler_of(target):
        namespace, name = handler.namespace(), handler.to_op_name(target)
        if ":" in namespace + name:
            raise SerializeError(f"the operator name {namespace}:{name} has two colons")
        return f"#{namespace}:{name}"
    module = getattr(target, "__module__", None) or "builtins"
    for private, public in _HOMES.items():
        if module.startswith(private):
            module = public + module[len(private) :]
    name = f"{module}.{getattr(target, '__name__', type(target).__name__)}"
    return ALLOC if name == f"executorch.exir.{ALLOC}" else name


def schema_of(target: Any) -> torch.FunctionSchema | None:
    """None for higher-order operators and plain functions, which have none."""
    if handler := handler_of(target):
        return handler.op_schema(target)
    if type(target).__module__.startswith(DIALECTS):
        target = getattr(target, "_op", None)
    return target._schema if isinstance(target, compat.OpOverload) else None
