"""`dataclass`, with each method compiled on its first use.

Compiling those of every class would be a quarter of a command's time on a small file.
"""

from typing import TYPE_CHECKING

__all__ = ["dataclass"]

if TYPE_CHECKING:
    from dataclasses import dataclass
else:
    from pt2schema._decorators import deferred

    def dataclass(cls=None, /, **options):
        return deferred(cls, **options) if cls else lambda x: deferred(x, **options)
