"""Typed parsers for the small languages that a program holds inside strings.

None of them runs what it reads, and each refuses bad text with a `FormatError`.
"""

from pt2kit.syntax import expressions, guards, module_stack, treespec

__all__ = ["expressions", "guards", "module_stack", "treespec"]
