"""The templates of the Python package, and in `runtime` its hand-written modules."""
