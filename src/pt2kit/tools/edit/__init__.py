"""Edits of an archive. Each returns a changed copy, and copies no tensor."""
