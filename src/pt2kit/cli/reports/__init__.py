"""What `inspect`, `validate` and `hash` print. Each `run` returns the exit code.

They do not import click, so a call without options can do without it.
"""
