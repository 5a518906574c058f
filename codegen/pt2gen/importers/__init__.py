"""Other descriptions of a format, to a schema."""
