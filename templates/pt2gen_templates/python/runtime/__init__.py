"""Modules that know no schema. Each is copied into every generated package."""
