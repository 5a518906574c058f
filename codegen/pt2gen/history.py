"""A folder of frozen schemas, one for each released version, and their digests."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from pt2gen.diagnostics import Diagnostic, Refusal
from pt2gen.files import Edits, read_file, shown
from pt2gen.frontend import SchemaFile, read_schema
from pt2gen.model import Version

LOCK = "SHA256SUMS"
_RESTORE = "restore it from version control; a frozen schema never changes"


@dataclass(frozen=True)
class History:
    folder: Path
    frozen: tuple[SchemaFile, ...] = ()  # oldest first

    def find(self, version: Version) -> SchemaFile | None:
        return next((x for x in self.frozen if x.schema.version == version), None)

    def edits_to_add(self, new: SchemaFile) -> Edits:
        every = sorted([*self.frozen, new], key=lambda each: each.schema.version)
        lock = "".join(f"{_digest(each)}  {_file_name(each)}\n" for each in every)
        return {
            self.folder / _file_name(new): _plain_bytes(new),
            self.folder / LOCK: lock.encode(),
        }


def read_history(folder: Path) -> History:
    """Refuses a history in which anything was edited, removed or slipped in."""
    if not folder.is_dir():
        fix = "correct `history` in pyproject.toml, or start it with `pt2gen freeze`"
        raise Refusal(
            Diagnostic("the history folder does not exist", shown(folder), fix=fix)
        )
    digests = _read_lock(folder / LOCK)
    present = {path.name for path in folder.glob("[!.]*.y*ml")}
    frozen = []
    problems: list[Diagnostic] = []
    for name in sorted(present | digests.keys()):
        try:
            frozen.append(_read_frozen(folder / name, digests.get(name)))
        except Refusal as refusal:
            problems += refusal.diagnostics
    if problems:
        raise Refusal(*problems)
    return History(folder, tuple(sorted(frozen, key=lambda each: each.schema.version)))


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
    if any(len(row) != 2 or Path(row[1]).name != row[1] for row in rows):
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
    if _digest(file) != digest or _file_name(file) != path.name:
        raise Refusal(edited)
    return file


def _file_name(file: SchemaFile) -> str:
    return f"{file.schema.version}.yaml"


def _plain_bytes(file: SchemaFile) -> bytes:
    """UTF-8 with LF, so that a checkout's line endings are no edit."""
    return file.source.text.replace("\r\n", "\n").encode()


def _digest(file: SchemaFile) -> str:
    return hashlib.sha256(_plain_bytes(file)).hexdigest()
