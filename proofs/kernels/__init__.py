"""Measures where an operator computes something else on another release of torch."""
