"""Lay out generated Python as black would, in a small part of black's time.

Templates supply the spaces, indentation and blank lines. This package breaks the lines
that are too long, and asks black itself about any statement that it is not sure of.
"""

from pt2gen.emit.python.formatting.statements import format_module

__all__ = ["format_module"]
