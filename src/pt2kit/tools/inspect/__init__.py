"""Describe an archive: as typed facts, or as a listing of its graph."""
