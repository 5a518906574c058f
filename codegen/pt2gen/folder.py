"""An output folder against what should be in it."""

import difflib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from pt2gen.diagnostics import Diagnostic, Refusal
from pt2gen.emit import MARKER
from pt2gen.files import Edits, read_file, shown
from pt2gen.names import package_name_problem

_START_BYTES = 200
_DIFF_LINES = 24


@dataclass(frozen=True)
class Comparison:
    """The files that are not as the generator would leave them."""

    missing: Mapping[Path, bytes]
    different: Mapping[Path, tuple[bytes, bytes]]  # as it is, as it should be
    left_over: tuple[Path, ...]
    foreign_modules: tuple[Path, ...]
    is_ours: bool  # whether the generator has written here before

    def edits(self) -> Edits:
        if not self.is_ours:
            self._refuse_to_overwrite()
        rewritten = {path: wanted for path, (_, wanted) in self.different.items()}
        return {**self.missing, **rewritten, **dict.fromkeys(self.left_over)}

    def problems(self, regenerate: str) -> Iterator[Diagnostic]:
        fix = f"run `{regenerate}`"
        for path in self.missing:
            yield Diagnostic("a generated file is missing", shown(path), fix=fix)
        for path, (found, wanted) in self.different.items():
            message = "a generated file differs from what the schema gives"
            yield Diagnostic(
                message, shown(path), details=_difference(found, wanted), fix=fix
            )
        for path in self.left_over:
            yield Diagnostic("a generated file is left over", shown(path), fix=fix)
        for path in self.foreign_modules:
            message = (
                "a left-over module in a generated folder, which pt2gen did not write"
            )
            yield Diagnostic(
                message,
                shown(path),
                fix=f"move or delete it; `{regenerate}` leaves it alone",
            )

    def warnings(self) -> Iterator[Diagnostic]:
        """Signs that a first run was pointed at the wrong folder."""
        inits = [path for path in self.missing if path.name == "__init__.py"]
        for folder in (path.parent for path in inits if not self.is_ours):
            problems = [package_name_problem(folder.resolve().name)]
            if self.foreign_modules:
                problems.append(
                    "the folder holds modules of your own, which `check` refuses"
                )
            for problem in filter(None, problems):
                fix = "give the package a folder of its own, named as it is imported"
                yield Diagnostic(problem, shown(folder), fix=fix, severity="warning")

    def _refuse_to_overwrite(self) -> None:
        message = "pt2gen did not write this file, and will not overwrite it"
        fix = "generate into a folder of its own, or delete the file"
        theirs = [path for path, (found, _) in self.different.items() if found.strip()]
        if theirs:
            raise Refusal(
                *(Diagnostic(message, shown(path), fix=fix) for path in theirs)
            )


def compare_folder(folder: Path, files: Mapping[str, str]) -> Comparison:
    present = _files_in(folder)
    ours = [path for path in present if _is_marked(path)]
    missing, different = {}, {}
    for name, text in files.items():
        path, wanted = folder / name, text.encode()
        if path not in present:
            missing[path] = wanted
        elif (found := read_file(path).replace(b"\r\n", b"\n")) != wanted:
            different[path] = found, wanted
    is_package = "__init__.py" in files
    others = [path for path in present if path.name not in files and path not in ours]
    return Comparison(
        missing,
        different,
        left_over=tuple(path for path in ours if path.name not in files),
        foreign_modules=tuple(
            path for path in others if is_package and path.suffix == ".py"
        ),
        is_ours=bool(ours),
    )


def _files_in(folder: Path) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if path.is_file())
    except FileNotFoundError:
        return []
    except OSError as error:
        raise Refusal(
            Diagnostic(f"cannot be the output folder: {error.strerror}", shown(folder))
        ) from None


def _is_marked(path: Path) -> bool:
    """Only the kinds of file that we write count: `_types.py.bak` is the user's."""
    if path.suffix not in (".py", ".typed", ".json"):
        return False
    start = b" ".join(read_file(path, _START_BYTES).split())
    return start.startswith(
        (f"# {MARKER}".encode(), f'{{ "$comment": "{MARKER}'.encode())
    )


def _difference(found: bytes, wanted: bytes) -> tuple[str, ...]:
    old, new = (x.decode(errors="replace").split("\n") for x in (found, wanted))
    lines = list(
        difflib.unified_diff(old, new, "on disk", "regenerated", n=1, lineterm="")
    )
    rest = (
        [f"... and {len(lines) - _DIFF_LINES} more lines"]
        if len(lines) > _DIFF_LINES
        else []
    )
    return (*(line[:200] for line in lines[:_DIFF_LINES]), *rest)
