"""An archive that was unpacked."""

import os
from collections.abc import Iterator
from itertools import islice

from pt2kit.archive.container.blobs import Blob, FileRange, Region
from pt2kit.archive.limits import MAX_MEMBERS, MIB
from pt2kit.errors import FormatError, os_errors
from pt2kit.messages import quoted


class FileMember(FileRange):
    """A whole file, which is mapped if it is large."""

    def __init__(self, path: str, copy_on_write: bool) -> None:
        super().__init__(path)
        self._copy_on_write = copy_on_write

    def region(self) -> Region:
        if self._spooled is None:
            self._spooled = self._load()
        if self._spooled.size != self.size:
            raise FormatError(f"{self._path}: the file changed while open")
        return self._spooled

    def _load(self) -> Region:
        with os_errors("read", self._path), open(self._path, "rb") as file:
            if self.size < MIB:
                return Region(file.read())
            return Region.of_one_of_many(file, self._path, self._copy_on_write)


def read_folder(root: str, copy_on_write: bool) -> list[tuple[str, Blob]]:
    """Every file under the folder, by its relative name."""
    files = list(islice(_walk(os.path.realpath(root)), MAX_MEMBERS + 1))
    if len(files) > MAX_MEMBERS:
        raise FormatError(f"the folder is past the limit of {MAX_MEMBERS:,} files")
    return [(name, FileMember(path, copy_on_write)) for name, path in files]


def _walk(root: str) -> Iterator[tuple[str, str]]:
    pending = [""]
    while pending:
        prefix = pending.pop()
        with os.scandir(os.path.join(root, prefix)) as entries:
            for entry in entries:
                name = prefix + entry.name
                if entry.name == ".git":
                    continue
                if entry.is_dir(follow_symlinks=False):
                    pending.append(name + "/")
                else:
                    _check_plain_file(root, name, entry)
                    yield os.fsencode(name).decode(errors="replace"), entry.path


def _check_plain_file(root: str, name: str, entry: os.DirEntry[str]) -> None:
    inside = os.path.join(root, "")
    if entry.is_symlink() and not os.path.realpath(entry.path).startswith(inside):
        raise FormatError(f"{quoted(name)} is a link that climbs out of the folder")
    if not entry.is_file():
        raise FormatError(f"{quoted(name)} is not a plain file")
