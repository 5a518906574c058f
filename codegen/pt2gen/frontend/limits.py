"""How deep and how large a schema's YAML may be, with its aliases written out."""

MAX_NESTING = 32
MAX_VALUES = 250_000
MAX_SCALAR = 65_536
