"""The mistakes of one schema, gathered so that a run reports them all."""

from dataclasses import replace

from pt2gen.diagnostics import Diagnostic, Refusal
from pt2gen.frontend.source import Source
from pt2gen.model import Position

MAX_ERRORS = 200


class Mistake(Exception):
    """One mistake, raised where going on with the same value makes no sense."""

    def __init__(self, at: Position, message: str, fix: str = "") -> None:
        super().__init__(message)
        self.at, self.message, self.fix = at, message, fix


class Findings:
    def __init__(self, source: Source) -> None:
        self._source = source
        # A dict, because an alias repeats the mistakes of its anchor.
        self._errors: dict[Diagnostic, None] = {}

    def error(self, at: Position, message: str, fix: str = "") -> None:
        self._errors[self._source.diagnostic(at, message, fix)] = None
        if len(self._errors) == MAX_ERRORS:
            stop = Diagnostic(f"stopped after {MAX_ERRORS} errors", self._source.name)
            raise Refusal(*self._in_order(), stop)

    def add(self, mistake: Mistake) -> None:
        self.error(mistake.at, mistake.message, mistake.fix)

    def raise_if_any(self, *details: str) -> None:
        if self._errors:
            raise Refusal(*(replace(x, details=details) for x in self._in_order()))

    def _in_order(self) -> list[Diagnostic]:
        return sorted(self._errors, key=lambda each: each.at or (0, 0))
