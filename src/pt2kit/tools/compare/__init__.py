"""Canonicalize, hash and diff, on one normal form."""
