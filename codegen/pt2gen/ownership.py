"""Which files of an output folder are the generator's, to replace or delete.

A file of a common kind says so itself, by the marker in its first comment. An output
with other files, or nested ones, also gets a manifest. All else is the user's.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pt2gen.diagnostics import Diagnostic, Refusal
from pt2gen.emit import MARKER, NOTICE
from pt2gen.files import read_file, shown

MANIFEST = ".pt2gen-files"

_START_BYTES = 200
_MARKED = re.compile(rf'\W*(comment": ")?{MARKER}'.encode())
# Not every marked file is ours: `_types.py.bak` is the user's.
_COMMON_KINDS = {".py", ".typed", ".json", ".h", ".cpp", ".thrift", ".md"}


@dataclass(frozen=True)
class Contents:
    present: frozenset[str]  # in the folders that the output writes to, or wrote to
    ours: frozenset[str]
    has_manifest: bool


def with_manifest(files: Mapping[str, str]) -> dict[str, str]:
    def speaks_for_itself(name: str) -> bool:
        is_common = "/" not in name and PurePosixPath(name).suffix in _COMMON_KINDS
        return is_common and _is_marked(files[name][:_START_BYTES].encode())

    if all(map(speaks_for_itself, files)):
        return {**files}
    return {
        **files,
        MANIFEST: "".join(f"{x}\n" for x in (f"# {NOTICE}", *sorted(files))),
    }


def is_inside(name: str) -> bool:
    """Whether a name is a plain path below a folder, on every system."""
    parts = name.split("/")
    is_plain = name.isprintable() and not re.search(r"[\\:]", name)
    return is_plain and not any(x.lower() in ("", ".", "..", ".git") for x in parts)


def read_contents(folder: Path, wanted: Mapping[str, str]) -> Contents:
    listed = _read_manifest(folder)
    known = [PurePosixPath(x) for x in (*wanted, *listed)]
    kinds = _COMMON_KINDS | {x.suffix for x in known if x.suffix}
    present = {
        (parent / name).as_posix()
        for parent in {PurePosixPath(), *(x.parent for x in known)}
        for name in _files_in(folder, parent)
    }
    ours = {
        name
        for name in present
        if name in listed
        or (
            PurePosixPath(name).suffix in kinds
            and _is_marked(read_file(folder / name, _START_BYTES))
        )
    }
    return Contents(frozenset(present), frozenset(ours), bool(listed))


def _read_manifest(folder: Path) -> set[str]:
    path = folder / MANIFEST
    if not path.is_file():
        return set()
    lines = read_file(path).decode("utf-8-sig", "replace").splitlines()[1:]
    # A listed file may be deleted, so no line may lead out of the folder.
    return {MANIFEST} | {
        name
        for name in filter(is_inside, lines)
        if (folder / name).parent.resolve().is_relative_to(folder.resolve())
    }


def _files_in(folder: Path, parent: PurePosixPath) -> list[str]:
    try:
        return [path.name for path in (folder / parent).iterdir() if path.is_file()]
    except FileNotFoundError:
        return []
    except OSError as error:
        message = f"cannot be the output folder: {error.strerror}"
        raise Refusal(Diagnostic(message, shown(folder / parent))) from None


def _is_marked(start: bytes) -> bool:
    return bool(_MARKED.match(b" ".join(start.split())))
