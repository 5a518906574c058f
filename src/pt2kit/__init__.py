"""Open, check, convert and edit torch.export and ExecuTorch programs, without torch."""

from typing import TYPE_CHECKING

from pt2kit.on_demand import load_on_demand

if TYPE_CHECKING:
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
else:
    __getattr__ = load_on_demand(
        __name__, ["errors", "archive"], ["archive", "errors", "migrate", "syntax"]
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
