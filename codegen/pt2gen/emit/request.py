"""What an emitter is given, and how it refuses."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar, cast

from pt2gen.diagnostics import did_you_mean, quoted
from pt2gen.model import Position, Schema, lineage

Value = TypeVar("Value")

_TOML_KINDS = {str: "text", bool: "true or false", int: "an integer", dict: "a table"}


@dataclass(frozen=True)
class Problem:
    """Something that the user must change. `at` is a place in the schema."""

    message: str
    at: Position | None = None
    fix: str = ""


class EmitError(Exception):
    """The output cannot be written. The command reports each problem."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__("; ".join(each.message for each in problems))
        self.problems = problems


class Options:
    """An output's own settings. One that its emitter never asks for is an error."""

    def __init__(self, values: Mapping[str, object] | None = None) -> None:
        self._values = dict(values or {})
        self._asked: dict[str, None] = {}

    def get(self, key: str, default: Value) -> Value:
        """The option's value, which must be of the default's type."""
        self._asked[key] = None
        value = self._values.get(key, default)
        if default is not None and type(value) is not type(default):
            kind = _TOML_KINDS.get(type(default), f"a {type(default).__name__}")
            raise EmitError(Problem(f"the option {quoted(key)} must be {kind}"))
        return cast(Value, value)

    def _unknown(self) -> list[Problem]:
        known = f"its options are: {', '.join(self._asked) or 'none'}"
        return [
            Problem(
                f"the emitter has no option {quoted(key)}",
                fix=did_you_mean(key, self._asked) or known,
            )
            for key in self._values
            if key not in self._asked
        ]


@dataclass(frozen=True)
class Evolution:
    """What a project's settings say about reading other versions."""

    module: str | None = None  # with the hand-written steps
    module_exists: bool = False
    version_fields: tuple[str, ...] = ()  # each as `Type.field`


@dataclass(frozen=True)
class Request:
    schema: Schema
    name: str  # of the output folder
    history: Sequence[Schema] = ()  # the frozen versions, oldest first
    options: Options = field(default_factory=Options)
    templates: Path | None = None  # the user's own, which win
    evolution: Evolution | None = None  # None for an output with only some of the types

    @property
    def versions(self) -> list[Schema]:
        """The earlier versions of the history, then the schema."""
        return lineage(self.schema, self.history)

    def render(
        self, template: str, context: Mapping[str, object], folder: Path | None = None
    ) -> str:
        """A Jinja template from `folder`, or else of pt2gen's own, unless it is overridden."""
        from pt2gen.emit.render import render  # Jinja is slow to import

        return render(template, {"request": self, **context}, self.templates, folder)

    def read(self, file: str, folder: Path | None = None) -> str:
        """A hand-written file among the templates, as it is."""
        from pt2gen.emit.render import read

        return read(file, self.templates, folder)


Files = Mapping[str, str]
"""The text of each file, by its path in the output folder, with `/` between parts."""

Emitter = Callable[[Request], Files]
