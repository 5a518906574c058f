"""Typed parsers for the small languages that a program holds inside strings.

None of them runs what it reads, and each refuses bad text with a `FormatError`.
"""

from typing import TYPE_CHECKING

from pt2kit.on_demand import load_on_demand

__all__ = ["expressions", "guards", "module_stack", "treespec"]

if TYPE_CHECKING:
    from pt2kit.syntax import expressions, guards, module_stack, treespec
else:
    __getattr__ = load_on_demand(__name__, submodules=__all__)
