"""From what the user passes to members by name, relative to the archive's root."""

import io
import os
import stat
from functools import partial
from itertools import chain
from typing import IO

from pt2kit.archive import layout
from pt2kit.archive.container.blobs import CHUNK_BYTES, Blob, Region, spool
from pt2kit.archive.container.folder import read_folder
from pt2kit.archive.container.names import check_case, clean_members
from pt2kit.archive.container.zip_format import END_MAGIC, LOCAL_MAGIC
from pt2kit.archive.container.zip_reader import read_directory
from pt2kit.archive.limits import INFLATE_ALLOWANCE, INFLATE_RATIO
from pt2kit.archive.sniff import BARE_PROGRAM, HEAD_BYTES, describe, describe_members
from pt2kit.errors import BareProgramError, Error, FormatError, os_errors
from pt2kit.messages import listed, located, quoted
from pt2kit.records import dataclass

Source = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes]

_USUAL_PROGRAM = layout.program_member("folders", layout.DEFAULT_PROGRAM)
_FOLDER_SEARCH_DEPTH = 3
_FOLDER_SEARCH_WIDTH = 100


@dataclass(frozen=True)
class Files:
    label: str
    members: dict[str, Blob]
    status: os.stat_result | None = None  # of the mapped file


def open_files(source: Source, copy_on_write: bool) -> Files:
    label = _label(source)
    with os_errors("read", label), located(label):
        if isinstance(source, (str, os.PathLike)) and os.path.isdir(source):
            entries = read_folder(_root_folder(label), copy_on_write)
            return Files(label, _from_root(clean_members(entries)))
        return _zipped(_region(source, label, copy_on_write), label)


def _label(source: Source) -> str:
    if isinstance(source, (str, os.PathLike)):
        return os.fsdecode(source)
    name = getattr(source, "name", None)
    return name if isinstance(name, str) else "<memory>"


def _region(source: Source, label: str, copy_on_write: bool) -> Region:
    if isinstance(source, (bytes, bytearray, memoryview)):
        return Region(bytes(source))  # a copy only of what could change under us
    if isinstance(source, (str, os.PathLike)):
        with open(source, "rb") as file:
            return _file_region(file, label, copy_on_write)
    if isinstance(source, io.TextIOBase) or not hasattr(source, "read"):
        raise Error(
            "expected a path, bytes or a file opened in binary mode, not "
            f"{type(source).__name__}"
        )
    if getattr(source, "closed", False):
        raise Error("the file is closed")
    return _file_region(source, label, copy_on_write)


def _file_region(file: IO[bytes], label: str, copy_on_write: bool) -> Region:
    """From the file's position if an archive starts there, else from its start."""
    if isinstance(file, io.BytesIO):
        whole = Region(file.getvalue())
    elif not (whole := _mapped(file, label, copy_on_write)):  # type: ignore[assignment]
        return _drain(file)
    rest = whole.part(file.tell(), whole.size)
    return rest if rest.head(4) == LOCAL_MAGIC else whole


def _mapped(file: IO[bytes], label: str, copy_on_write: bool) -> Region | None:
    # A decompressing reader has a descriptor too, but of other bytes.
    if not isinstance(getattr(file, "raw", file), io.FileIO):
        return None
    if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        return None
    file.flush()
    try:
        return Region.of_file(file, label, copy_on_write)
    except OSError:  # some network and FUSE file systems cannot map
        return None


def _drain(file: IO[bytes]) -> Region:
    head = file.read(HEAD_BYTES)
    if not head.startswith(b"P") and hasattr(file, "seekable") and file.seekable():
        file.seek(0)
        head = file.read(HEAD_BYTES)
    if not head.startswith(b"P"):
        return Region(head)  # enough to say what it is, and it may have no end
    return spool(chain([head], iter(partial(file.read, CHUNK_BYTES), b"")))


def _zipped(region: Region, label: str) -> Files:
    if region.head(4) not in (LOCAL_MAGIC, END_MAGIC):
        head = region.head(HEAD_BYTES)
        found = describe(head) or f"no zip file, and starts with {head[:16]!r}"
        refusal = BareProgramError if found == BARE_PROGRAM else FormatError
        raise refusal(f"not a .pt2 archive: it is {found}")
    limit = INFLATE_ALLOWANCE + INFLATE_RATIO * region.size
    members = _from_root(read_directory(region, label, limit))
    return Files(label, members, region.file.status if region.file else None)


def _root_folder(folder: str) -> str:
    """Look for an archive near the top, so that nothing around it is walked or kept."""
    level, names = [folder], []
    for _ in range(_FOLDER_SEARCH_DEPTH):
        if roots := [path for path in level if _is_root_folder(path)]:
            return _only_root(roots)
        entries = [entry for path in level for entry in os.scandir(path)]
        names += [os.path.relpath(entry.path, folder) for entry in entries]
        level = sorted(e.path for e in entries if e.is_dir(follow_symlinks=False))
        del level[_FOLDER_SEARCH_WIDTH:]
    raise FormatError(f"not a .pt2 archive: it is {describe_members(sorted(names))}")


def _is_root_folder(path: str) -> bool:
    markers = (*layout.MARKERS, _USUAL_PROGRAM)
    return any(os.path.isfile(os.path.join(path, name)) for name in markers)


def _from_root(members: dict[str, Blob]) -> dict[str, Blob]:
    """Strip the top folders. Anything beside them keeps its whole name."""
    root = _find_root(members)
    relative: dict[str, Blob] = {}
    for full_name, blob in members.items():
        name = full_name.removeprefix(root)
        if name in relative:
            raise FormatError(
                f"duplicate member {quoted(name)}, in and beside {quoted(root)}"
            )
        if not full_name.startswith(root) and layout.RESERVED["folders"].match(name):
            raise FormatError(
                f"member {quoted(name)} lies outside the top folder {quoted(root)}"
            )
        relative[name] = blob
    if layout.FLAT_PROGRAM not in relative:
        check_case(name for name in relative if not name.startswith("extra/"))
    return relative


def _find_root(members: dict[str, Blob]) -> str:
    roots = set()
    for name in members:
        folder, slash, leaf = name.rpartition("/")
        if leaf in layout.MARKERS:
            roots.add(folder + slash)
    if not roots:  # people publish programs without the small members around them
        roots = {
            name.removesuffix(_USUAL_PROGRAM)
            for name in members
            if f"/{name}".endswith(f"/{_USUAL_PROGRAM}")
        }
    if not roots:
        raise FormatError(f"not a .pt2 archive: it is {describe_members(members)}")
    depth = min(root.count("/") for root in roots)
    return _only_root(sorted(root for root in roots if root.count("/") == depth))


def _only_root(roots: list[str]) -> str:
    if len(roots) > 1:
        raise FormatError(
            f"it holds several archives, {listed(roots)}; open one of them"
        )
    return roots[0]
