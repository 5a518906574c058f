"""A schema's text as it was saved: its encoding, lines and checksum header."""

import json
import re
from dataclasses import dataclass, replace
from functools import cached_property

from pt2gen.diagnostics import Diagnostic, Refusal, Severity
from pt2gen.frontend.conflicts import CHECKSUM_LINE, Conflict, find_conflicts
from pt2gen.model import Position

MAX_BYTES = 4 * 2**20

# What YAML counts as the end of a line.
_LINE = re.compile("[^\r\n\x85\u2028\u2029]*(?:\r\n|[\r\n\x85\u2028\u2029]|\\Z)")
_LINE_ENDS = "\r\n\x85\u2028\u2029"
_FILE_PATH = re.compile(r"(?![#%{\[])(?:(?!: |\s#).)*\.ya?ml")


@dataclass(frozen=True)
class Source:
    name: str
    text: str
    encoding: str
    saved: bytes

    @classmethod
    def decode(cls, name: str, data: bytes) -> "Source":
        if len(data) > MAX_BYTES:
            message = f"the file is larger than the limit of {MAX_BYTES >> 20} MiB"
            raise Refusal(Diagnostic(message, name))
        # YAML 1.2 tells its encodings apart by the same rule as JSON.
        encoding = json.detect_encoding(data)
        try:
            return cls(name, data.decode(encoding), encoding, data)
        except UnicodeDecodeError as error:
            before = cls(name, error.object[: error.start].decode(encoding), "", b"")
            byte = error.object[error.start]
            raise Refusal(
                Diagnostic(
                    f"byte 0x{byte:02x} is not valid {error.encoding.upper()}",
                    name,
                    before.position_of(len(before.text)),
                    fix="save the schema as UTF-8 text",
                )
            ) from None

    def encode(self) -> bytes:
        if self.saved.startswith("".encode(self.encoding)):
            return self.text.encode(self.encoding)
        # Python reads either byte order after a mark, but would write the other one.
        return f"\ufeff{self.text}".encode(f"{self.encoding}-be")

    @cached_property
    def lines(self) -> list[str]:
        """Each line with its ending."""
        return _LINE.findall(self.text)

    def line(self, number: int) -> str:
        return "".join(self.lines[number - 1 : number]).rstrip(_LINE_ENDS)

    def position_of(self, offset: int) -> Position:
        start = max(self.text.rfind(end, 0, offset) for end in _LINE_ENDS) + 1
        return Position(len(_LINE.findall(self.text[:start])), offset - start + 1)

    def diagnostic(
        self,
        at: Position,
        message: str,
        fix: str = "",
        severity: Severity = "error",
        details: tuple[str, ...] = (),
    ) -> Diagnostic:
        line = self.line(at.line)
        return Diagnostic(message, self.name, at, line, details, fix, severity)

    @cached_property
    def pasted_line(self) -> int | None:
        """The line of a file path that was pasted above the schema."""
        for number, line in enumerate(self.lines, 1):
            if line.strip() and not line.lstrip().startswith("#"):
                return number if _FILE_PATH.fullmatch(line.strip()) else None
        return None

    @cached_property
    def yaml_text(self) -> str:
        """The text for the YAML parser, with every position unchanged."""
        ignored = {self.pasted_line, *self._conflict_leftovers}
        if ignored == {None}:
            return self.text
        return "".join(
            "#" + line[len(self.line(number)) :] if number in ignored else line
            for number, line in enumerate(self.lines, 1)
        )

    @cached_property
    def conflicts(self) -> list[Conflict]:
        if "<<<<<<<" not in self.text:
            return []
        return list(find_conflicts([x.rstrip(_LINE_ENDS) for x in self.lines]))

    def refuse_other_conflicts(self) -> None:
        message = "a merge conflict that needs a person: both sides edited these lines"
        fix = "resolve it; a conflict in the checksum, the version or generated files can stay"
        if starts := [x.lines[0] for x in self.conflicts if x.kept is None]:
            raise Refusal(
                *(self.diagnostic(Position(x, 1), message, fix) for x in starts)
            )

    @cached_property
    def _conflict_leftovers(self) -> set[int]:
        """The lines that stamping removes."""
        return {number for each in self.conflicts for number in each.dropped}

    @cached_property
    def header(self) -> tuple[Position, str] | None:
        """The checksum that the comments above the content state, and where."""
        if self._conflict_leftovers:
            return Position(min(self._conflict_leftovers), 1), ""
        for number, line in enumerate(self.lines, 1):
            if found := CHECKSUM_LINE.match(line):
                return Position(number, found.start(1) + 1), found[1]
            is_content = line.strip() and not line.lstrip().startswith(
                ("#", "%", "---")
            )
            if is_content and number != self.pasted_line:
                break
        return None

    def stamped(self, checksum: str) -> "Source":
        if leftovers := self._conflict_leftovers:
            lines = (x for at, x in enumerate(self.lines, 1) if at not in leftovers)
            return replace(self, text="".join(lines)).stamped(checksum)
        if self.header:
            at, stated = self.header
            return self.overwrite(at, len(stated), checksum)
        newline = self.lines[0][len(self.line(1)) :] or "\n"
        return replace(self, text=f"# checksum<<{checksum}>>{newline}{self.text}")

    def overwrite(self, at: Position, length: int, text: str) -> "Source":
        start = sum(map(len, self.lines[: at.line - 1])) + at.column - 1
        return replace(
            self, text=self.text[:start] + text + self.text[start + length :]
        )
