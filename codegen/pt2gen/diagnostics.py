"""Messages for the user, and the one exception that carries them to the command."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from pt2gen.model import Position

Severity = Literal["error", "warning", "notice"]
EXCERPT_WIDTH = 100


@dataclass(frozen=True)
class Diagnostic:
    message: str
    file: str = ""
    at: Position | None = None
    source_line: str = ""
    details: tuple[str, ...] = ()
    fix: str = ""
    severity: Severity = "error"

    def as_text(self) -> str:
        place = ":".join(map(str, (self.file, *(self.at or ()))))
        lines = [f"{place or 'pt2gen'}: {self.severity}: {self.message}"]
        lines += [f"    {line}" for line in (*self._excerpt(), *self.details)]
        lines += [f"  fix: {self.fix}"] if self.fix else []
        return "\n".join(map(printable, lines))

    def as_annotation(self) -> str:
        """The workflow command that makes GitHub Actions mark the line."""
        file = _escape_command(self.file).replace(":", "%3A").replace(",", "%2C")
        place = f" file={file}" if file else ""
        place += f",line={self.at.line},col={self.at.column}" if self.at else ""
        lines = [self.message, *self.details, self.fix and f"fix: {self.fix}"]
        text = "\n".join(printable(line) for line in lines if line)
        return f"::{self.severity}{place}::{_escape_command(text)}"

    def _excerpt(self) -> tuple[str, ...]:
        if not self.at or not self.source_line.strip():
            return ()
        column = self.at.column - 1
        start = 0 if column < EXCERPT_WIDTH else column - EXCERPT_WIDTH // 2
        indent = len(printable(self.source_line[start:column]))
        shown = self.source_line[start : start + EXCERPT_WIDTH]
        return f"| {shown}", f"| {' ' * indent}^"


Notify = Callable[[Diagnostic], None]


class Refusal(Exception):
    """The command cannot go on, for the reasons given."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__("\n".join(each.as_text() for each in diagnostics))
        self.diagnostics = diagnostics


def refuse_if_any(problems: Iterable[Diagnostic]) -> None:
    if found := list(problems):
        raise Refusal(*found)


def printable(text: str) -> str:
    """Spell out control characters, so that a file cannot steer the terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def quoted(text: str) -> str:
    return f"'{text}'" if len(text) <= 60 else f"'{text[:57]}...'"


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A fix that names the nearest choice, or nothing if none is near."""
    import difflib  # only a mistake needs it

    folded = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(word.lower()[:200], folded, n=1)
    return f"did you mean {quoted(folded[nearest[0]])}?" if nearest else ""


def _escape_command(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
