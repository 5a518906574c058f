"""What the languages with 64 bits in an `int` cannot say."""

import json
from collections.abc import Iterator

from pt2gen.diagnostics import quoted
from pt2gen.plugin import EmitError, Position, Problem, Schema

INT64 = range(-(2**63), 2**63)


def _values(schema: Schema) -> Iterator[tuple[str, str, Position | None]]:
    """The name, JSON text and place of each constant, default and member."""
    for name, value in schema.constants:
        yield name, json.dumps(value), None
    for each in schema.definitions:
        for field in each.fields:
            yield f"{each.name}.{field.name}", field.default or "null", field.at
        for member in each.members:
            yield f"{each.name}.{member.name}", json.dumps(member.value), member.at


def refuse_wide_integers(schema: Schema, language: str) -> None:
    """Raises for each constant, member and default that holds a larger one."""

    def problems() -> Iterator[Problem]:
        for name, text, at in _values(schema):
            integers: list[str] = []
            json.loads(text, parse_int=integers.append)
            if any(int(x) not in INT64 for x in integers):
                message = f"{quoted(name)} holds an integer of more than 64 bits"
                yield Problem(message, at, f"{language} needs a smaller one")

    if found := list(problems()):
        raise EmitError(*found)
