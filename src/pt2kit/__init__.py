"""Open, check, convert and edit torch.export and ExecuTorch programs, without torch."""

from pt2kit.archive import Archive, Opaque, Storage, Tensor, open
from pt2kit.errors import (
    BareProgramError,
    ConversionError,
    Error,
    FileError,
    FormatError,
    FormatWarning,
    KernelWarning,
)

__all__ = [
    "Archive",
    "BareProgramError",
    "ConversionError",
    "Error",
    "FileError",
    "FormatError",
    "FormatWarning",
    "KernelWarning",
    "Opaque",
    "Storage",
    "Tensor",
    "open",
]
