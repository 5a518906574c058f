"""Schema text to model, or to every mistake in it."""

from pt2gen.frontend.reader import SchemaFile, parse_schema, read_schema

__all__ = ["SchemaFile", "parse_schema", "read_schema"]
