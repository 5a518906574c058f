"""Converts the corpus to each release of torch, and runs it there."""
