"""Edits of a program that keep it whole. `tools/edit/editor.py` adds its archive."""
