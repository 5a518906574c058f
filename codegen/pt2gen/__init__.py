"""Generate typed Python and JSON codecs from a schema, and keep the two in lockstep.

The `pt2gen` command and `pt2gen.plugin` are the interface; the other modules are private.
"""

__all__: list[str] = []
__version__ = "0.1.0"
