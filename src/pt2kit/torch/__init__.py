"""Live `torch.export` and ExecuTorch programs: save, load, and convert in memory."""

import importlib.util

if importlib.util.find_spec("torch") is None:
    raise ModuleNotFoundError(
        "pt2kit.torch needs torch: install torch>=2.13", name="torch"
    )

from pt2kit.torch.api import from_torch, load, save, to_torch
from pt2kit.torch.errors import (
    MissingOperatorError,
    OpsetError,
    SerializeError,
    UnsafeError,
)
from pt2kit.torch.handlers import OperatorHandler, register_operator_type

__all__ = [
    "MissingOperatorError",
    "OperatorHandler",
    "OpsetError",
    "SerializeError",
    "UnsafeError",
    "from_torch",
    "load",
    "register_operator_type",
    "save",
    "to_torch",
]
