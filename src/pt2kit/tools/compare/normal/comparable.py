"""What `hash` and `diff` are given: an archive, a file, or a program by itself."""

import contextlib
from collections.abc import Iterator

import pt2schema as s
from pt2kit.archive import Archive
from pt2kit.archive.container.blobs import Progress
from pt2kit.messages import located
from pt2kit.records import dataclass
from pt2kit.tools.compare.normal.program import Program
from pt2kit.tools.sources import (
    BareProgram,
    Source,
    named_programs,
    opened,
    required_programs,
)

Comparable = Source | s.ExportedProgram


@dataclass(frozen=True)
class ComparedSource:
    source: Archive | BareProgram | s.ExportedProgram

    @property
    def label(self) -> str:
        return getattr(self.source, "label", "the program")

    @property
    def archive(self) -> Archive | None:
        return self.source if isinstance(self.source, Archive) else None

    def names(self, only: str | None) -> list[str]:
        if isinstance(self.source, s.ExportedProgram):
            return ["model"]
        return [stored.name for stored in required_programs(self.source, only)]

    def program(
        self, name: str, method: int, with_weights: bool, progress: Progress | None
    ) -> Program:
        with located(self.label):
            if isinstance(self.source, Archive):
                return Program.of(self.source, name, method, with_weights, progress)
            if isinstance(self.source, BareProgram):
                program, _ = named_programs(self.source)[0].read()
                return Program(program, method)
            return Program(self.source, method)


@contextlib.contextmanager
def compared_source(source: Comparable) -> Iterator[ComparedSource]:
    if isinstance(source, s.ExportedProgram):
        yield ComparedSource(source)
    else:
        with opened(source) as found:
            yield ComparedSource(found)
