"""The error for bad data, and the words that it uses."""

import json

Path = tuple["Path", str | int, bool] | None
"""The way back to the root: (parent, step, whether the step is a field's name)."""


class DecodeError(ValueError):
    """Data or an object does not fit the schema.

    `path` reads like `$.graph.nodes[3].target`.
    """

    def __init__(self, path: str, expected: str, found: str) -> None:
        super().__init__(path, expected, found)
        self.path = path
        self.expected = expected
        self.found = found

    def __str__(self) -> str:
        return f"{self.path}: expected {self.expected}, found {self.found}"


def path_text(path: Path) -> str:
    steps = []
    while path is not None:
        path, step, is_field = path
        is_plain = isinstance(step, str) and step.isidentifier() and step.isprintable()
        steps.append(f".{step}" if is_field and is_plain else f"[{literal(step, 200)}]")
    return "$" + "".join(reversed(steps))


def literal(value: str | int | float | None, width: int = 60) -> str:
    """A scalar as JSON: short, and with nothing that could steer a terminal."""
    if isinstance(value, int) and value.bit_length() > 128:
        return f"of {value.bit_length()} bits"
    if not isinstance(value, str):
        return json.dumps(value)
    text = value if len(value) <= width else value[: width - 3] + "..."
    return json.dumps(text, ensure_ascii=not text.isprintable())


def describe(value: object) -> str:
    if value is None or isinstance(value, bool):
        return literal(value)
    if isinstance(value, (str, int, float)):
        return f"{type(value).__name__} {literal(value)}"
    return type(value).__name__
