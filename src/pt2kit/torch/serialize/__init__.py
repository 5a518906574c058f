"""From a live program to the schema's types and an archive."""
