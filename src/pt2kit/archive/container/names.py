"""Member names: one spelling for each, and none that leaves the archive."""

import re
from collections.abc import Iterable

from pt2kit.archive.container.blobs import Blob
from pt2kit.archive.layout import EXTRA_PREFIX, MARKERS
from pt2kit.errors import Error, FormatError
from pt2kit.messages import quoted
from pt2kit.on_demand import regex

_ABSOLUTE = regex(r"/|[A-Za-z]:")
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}
_LONGEST_NAME = 4096
_APPLE_DOUBLE = b"\x00\x05\x16\x07"


def clean_members(entries: Iterable[tuple[str, Blob]]) -> dict[str, Blob]:
    """The files among the entries, without what desktops and zip tools add.

    Two parts of a name are the user's own text, and no path: the top folder, which torch
    calls after the file, and an extra file's key.
    """
    entries = list(entries)
    top, extra = _users_folders(name for name, _ in entries)
    members: dict[str, Blob] = {}
    for raw, blob in entries:
        if "\0" in raw or len(raw) > _LONGEST_NAME:
            raise FormatError(f"member {quoted(raw)} has a name that no file can have")
        if extra and raw.startswith(extra):
            key = raw.removeprefix(extra)
            if _is_no_extra_file(key, blob):
                continue
            name = f"{_cleaned(extra, top)}/{key}"
        else:
            name = _cleaned(raw, top)
            if not name or raw.endswith(("/", "\\")) or _is_litter(name, blob):
                continue
        if name in members:
            raise FormatError(f"duplicate member {quoted(name)}")
        members[name] = blob
    return members


def _users_folders(names: Iterable[str]) -> tuple[str, str]:
    """The top folder, if there is just one, and the folder of the extra files."""
    found = [name.rpartition("/") for name in names if name.endswith(tuple(MARKERS))]
    roots = [(a + slash, MARKERS[leaf]) for a, slash, leaf in found if leaf in MARKERS]
    if not roots:
        return "", ""
    root, container = min(roots, key=lambda each: each[0].count("/"))
    is_single = root.count("/") == 1 and root not in ("/", "./") and "\\" not in root
    return root if is_single else "", root + EXTRA_PREFIX[container]


def _cleaned(raw: str, top: str) -> str:
    top = top if raw.startswith(top) else ""
    path = raw.removeprefix(top).replace("\\", "/")
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if ".." in parts or (parts and not top and _ABSOLUTE.match(path)):
        raise FormatError(f"member {quoted(raw)} climbs out of the archive")
    return top + "/".join(parts)


def _is_litter(name: str, blob: Blob) -> bool:
    *folders, leaf = name.split("/")
    if "__MACOSX" in folders or leaf in _LITTER:
        return True
    return leaf.startswith("._") and blob.head(4) == _APPLE_DOUBLE


def _is_no_extra_file(key: str, blob: Blob) -> bool:
    """A folder's entry, or a desktop's own file: those are binary, and torch's are text."""
    if not key or key.endswith("/"):
        return not blob.size
    return _is_litter(key, blob) and b"\0" in blob.head(512)


def check_case(names: Iterable[str]) -> None:
    """Refuse names that torch's zip reader, which ignores case, would confuse."""
    seen: dict[bytes, str] = {}
    for name in names:
        other = seen.setdefault(name.encode(errors="replace").lower(), name)
        if other != name:
            raise FormatError(
                f"duplicate member: {quoted(other)} and {quoted(name)} differ only in "
                "case, and torch would read one for the other"
            )


def check_new_name(what: str, name: str) -> None:
    """Refuse a name that would not read back as it was written."""
    parts = name.split("/")
    if (
        {"", ".", "..", "__MACOSX"} & set(parts)
        or parts[-1] in _LITTER
        or re.search(r"[\\\0\ud800-\udfff]", name)
        or len(name) > _LONGEST_NAME // 2
    ):
        raise Error(
            f"{quoted(name)} cannot name {what}: it must be a relative path with "
            "forward slashes, without '.' or '..', and not a name that desktops reserve"
        )


def check_extra_file(key: str, blob: Blob) -> None:
    """Any key will do that reads back as it was written."""
    if (
        _is_no_extra_file(key, blob)
        or re.search(r"[\0\ud800-\udfff]", key)
        or len(key) > _LONGEST_NAME // 2
    ):
        raise Error(
            f"{quoted(key)} cannot name an extra file: a zip file cannot hold that name, "
            "or it would read back as a folder or as a desktop's own file"
        )
