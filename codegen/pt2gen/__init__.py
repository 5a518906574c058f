"""Generate typed Python and JSON codecs from a schema, and keep the two in lockstep.

The `pt2gen` command is the interface; these modules are private.
"""

__all__: list[str] = []
__version__ = "0.1.0"
