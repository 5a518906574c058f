"""A folder of frozen schemas, one for each released version, and their digests."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from pt2gen.diagnostics import Diagnostic, Refusal
from pt2gen.files import Edits, read_file, shown
from pt2gen.frontend import SchemaFile, Source, read_schema, read_source
from pt2gen.model import Version

LOCK = "SHA256SUMS"
ANNOTATIONS = "annotations"  # the folder with each version's own, if it has any
_RESTORE = "restore it from version control; a frozen schema never changes"


@dataclass(frozen=True)
class History:
    folder: Path
    frozen: tuple[SchemaFile, ...] = ()  # oldest first

    def find(self, version: Version) -> SchemaFile | None:
        return next((x for x in self.frozen if x.schema.version == version), None)

    def edits_to_add(self, new: SchemaFile) -> Edits:
        """`new` may also be a frozen schema that gains annotations."""
        by_version = {x.schema.version: x for x in (*self.frozen, new)}
        lock = "".join(
            f"{_digest(source)}  {name}\n"
            for version in sorted(by_version)
            for name, source in _files(by_version[version]).items()
        )
        files = {self.folder / x: _plain_bytes(text) for x, text in _files(new).items()}
        added = {path: data for path, data in files.items() if not path.exists()}
        return {**added, self.folder / LOCK: lock.encode()}


def read_history(folder: Path) -> History:
    """Refuses a history in which anything was edited, removed or slipped in."""
    if not folder.is_dir():
        fix = "correct `history` in pyproject.toml, or let `pt2gen generate` start it"
        raise Refusal(
            Diagnostic("the history folder does not exist", shown(folder), fix=fix)
        )
    digests = _read_lock(folder / LOCK)
    present = {
        path.relative_to(folder).as_posix()
        for pattern in ("[!.]*.y*ml", f"{ANNOTATIONS}/[0-9]*.yaml")
        for path in folder.glob(pattern)
    }
    names = present | digests.keys()
    frozen = []
    problems: list[Diagnostic] = []
    for name in sorted({Path(name).name for name in names}):
        try:
            file = _read_frozen(folder / name, digests.get(name))
            if (notes := f"{ANNOTATIONS}/{name}") in names:
                file = file.annotated(_read_notes(folder / notes, digests.get(notes)))
            frozen.append(file)
        except Refusal as refusal:
            problems += refusal.diagnostics
    if problems:
        raise Refusal(*problems)
    return History(folder, tuple(sorted(frozen, key=lambda each: each.schema.version)))


def frozen_annotations(schema: Path) -> Path | None:
    """Those that lie with a schema, if it is in a history."""
    path = schema.parent / ANNOTATIONS / schema.name
    return path if path.is_file() and schema.with_name(LOCK).is_file() else None


def refuse_if_frozen(path: Path) -> None:
    lock = path.with_name(LOCK)
    is_listed = lock.is_file() and path.name.encode() in read_file(lock).split()
    if is_listed and path.stem.replace(".", "").isdigit():
        raise Refusal(
            Diagnostic("a frozen schema was edited", shown(path), fix=_RESTORE)
        )


def _read_lock(path: Path) -> dict[str, str]:
    text = read_file(path).decode("utf-8-sig", "replace") if path.exists() else ""
    rows = [line.split() for line in text.splitlines() if line.strip()]
    names = [row[-1].removeprefix(f"{ANNOTATIONS}/") for row in rows]
    if any(len(row) != 2 for row in rows) or any(Path(x).name != x for x in names):
        fix = "restore it from version control"
        raise Refusal(Diagnostic("a line is not `DIGEST  FILE`", shown(path), fix=fix))
    return {name: digest for digest, name in rows}


def _read_frozen(path: Path, digest: str | None) -> SchemaFile:
    if digest is None:
        fix = "move it out of this folder, then add it with `pt2gen freeze FILE --history DIR`"
        raise Refusal(
            Diagnostic(f"this schema is not listed in {LOCK}", shown(path), fix=fix)
        )
    if not path.exists():
        raise Refusal(
            Diagnostic("a frozen schema is missing", shown(path), fix=_RESTORE)
        )
    edited = Diagnostic("a frozen schema was edited", shown(path), fix=_RESTORE)
    try:
        file = read_schema(path)
    except Refusal as refusal:
        raise Refusal(edited, *refusal.diagnostics) from None
    if _digest(file.source) != digest or _file_name(file) != path.name:
        raise Refusal(edited)
    return file


def _read_notes(path: Path, digest: str | None) -> Source:
    if digest is None:
        message = f"these annotations are not listed in {LOCK}"
        fix = "delete the file; `pt2gen freeze` adds a schema's annotations"
        raise Refusal(Diagnostic(message, shown(path), fix=fix))
    if not path.exists() or _digest(source := read_source(path)) != digest:
        message = (
            f"frozen annotations {'were edited' if path.exists() else 'are missing'}"
        )
        raise Refusal(Diagnostic(message, shown(path), fix=_RESTORE))
    return source


def _file_name(file: SchemaFile) -> str:
    return f"{file.schema.version}.yaml"


def _files(file: SchemaFile) -> dict[str, Source]:
    name = _file_name(file)
    notes = {f"{ANNOTATIONS}/{name}": file.annotations} if file.annotations else {}
    return {name: file.source, **notes}


def _plain_bytes(source: Source) -> bytes:
    """UTF-8 with LF, so that a checkout's line endings are no edit."""
    return source.text.replace("\r\n", "\n").encode()


def _digest(source: Source) -> str:
    return hashlib.sha256(_plain_bytes(source)).hexdigest()
