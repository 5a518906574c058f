"""Run two archives on the same inputs, each under its own Python, and compare."""
