"""One module a subject. Each has `run() -> Iterable[Row]`."""
