"""An output folder against what should be in it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from pt2gen.diagnostics import Diagnostic, Refusal
from pt2gen.emit.python.names import package_name_problem
from pt2gen.files import Edits, read_file, shown
from pt2gen.ownership import read_contents, with_manifest

_DIFF_LINES = 24


@dataclass(frozen=True)
class Comparison:
    """The files that are not as the generator would leave them."""

    missing: Mapping[Path, bytes]
    different: Mapping[Path, tuple[bytes, bytes]]  # as it is, as it should be
    left_over: tuple[Path, ...]
    foreign_modules: tuple[Path, ...]
    in_the_way: tuple[Path, ...]  # the user's own, where one of ours belongs
    is_ours: bool  # whether the generator has written here before

    def edits(self) -> Edits:
        if self.in_the_way:
            message = "pt2gen did not write this file, and will not overwrite it"
            fix = "generate into a folder of its own, or delete the file"
            raise Refusal(
                *(Diagnostic(message, shown(x), fix=fix) for x in self.in_the_way)
            )
        rewritten = {path: wanted for path, (_, wanted) in self.different.items()}
        return {**self.missing, **rewritten, **dict.fromkeys(self.left_over)}

    def problems(
        self, regenerate: str, is_stamped: bool = True
    ) -> Iterator[Diagnostic]:
        """After an edit of the schema, differences are expected and would hide the cause."""
        fix = f"run `{regenerate}`"
        for path in self.missing:
            yield Diagnostic("a generated file is missing", shown(path), fix=fix)
        for path, (found, wanted) in self.different.items():
            message = "a generated file differs from what the schema gives"
            if is_stamped:
                details = _difference(found, wanted)
                yield Diagnostic(message, shown(path), details=details, fix=fix)
            else:
                yield Diagnostic(message, shown(path))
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


def compare_folder(folder: Path, emitted: Mapping[str, str]) -> Comparison:
    files = with_manifest(emitted)
    contents = read_contents(folder, files)
    missing, different, theirs = {}, {}, []
    # Without a manifest, a file that lost its marker among ours is still taken for ours.
    is_sure = contents.has_manifest or not contents.ours
    for name, text in files.items():
        path, wanted = folder / name, text.encode()
        if name not in contents.present:
            missing[path] = wanted
            continue
        found = read_file(path)
        if found != wanted and (found := found.replace(b"\r\n", b"\n")) != wanted:
            different[path] = found, wanted
            if is_sure and name not in contents.ours and found.strip():
                theirs.append(path)
    others = sorted(contents.present - contents.ours - files.keys())
    is_package = "__init__.py" in files
    return Comparison(
        missing,
        different,
        left_over=tuple(folder / x for x in sorted(contents.ours - files.keys())),
        foreign_modules=tuple(
            folder / x for x in others if is_package and x.endswith(".py")
        ),
        in_the_way=tuple(theirs),
        is_ours=bool(contents.ours),
    )


def _difference(found: bytes, wanted: bytes) -> tuple[str, ...]:
    import difflib  # only a failed check needs it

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
