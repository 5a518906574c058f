"""What the languages with 64 bits in an `int` cannot say."""

import json
from collections.abc import Iterator

from pt2gen.diagnostics import quoted
from pt2gen.plugin import EmitError, Problem, Schema

INT64 = range(-(2**63), 2**63)


def refuse_wide_integers(schema: Schema, language: str) -> None:
    """Raises for each constant, member and default that holds a larger one."""

    def problems() -> Iterator[Problem]:
        places = [(name, json.dumps(x), None) for name, x in schema.constants]
        parts = [
            (f"{each.name}.{x.name}", text, x.at)
            for each in schema.definitions
            for x, text in [
                *((x, x.default or "null") for x in each.fields),
                *((x, json.dumps(x.value)) for x in each.members),
            ]
        ]
        for name, text, at in [*places, *parts]:
            integers: list[str] = []
            json.loads(text, parse_int=integers.append)
            if any(int(x) not in INT64 for x in integers):
                message = f"{quoted(name)} holds an integer of more than 64 bits"
                yield Problem(message, at, f"{language} needs a smaller one")

    if found := list(problems()):
        raise EmitError(*found)
