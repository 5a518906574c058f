"""Schema text to model, or to every mistake in it."""

from pt2gen.frontend.reader import SchemaFile, parse_schema, read_schema, read_source
from pt2gen.frontend.source import Source

__all__ = ["SchemaFile", "Source", "parse_schema", "read_schema", "read_source"]
