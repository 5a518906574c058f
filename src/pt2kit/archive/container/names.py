"""Member names: one spelling for each, and none that leaves the archive."""

import re
from collections.abc import Iterable

from pt2kit.archive.container.blobs import Blob
from pt2kit.errors import Error, FormatError
from pt2kit.messages import quoted

_ABSOLUTE = re.compile(r"/|[A-Za-z]:")
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}
_LONGEST_NAME = 4096


def clean_members(entries: Iterable[tuple[str, Blob]]) -> dict[str, Blob]:
    """The files among the entries, without what desktops and zip tools add."""
    members: dict[str, Blob] = {}
    for raw, blob in entries:
        path = raw.replace("\\", "/")
        parts = [part for part in path.split("/") if part not in ("", ".")]
        if ".." in parts or (parts and _ABSOLUTE.match(path)):
            raise FormatError(f"member {quoted(raw)} climbs out of the archive")
        if "\0" in path or len(path) > _LONGEST_NAME:
            raise FormatError(f"member {quoted(raw)} has a name that no file can have")
        if not parts or path.endswith("/") or _is_litter(parts, blob):
            continue
        name = "/".join(parts)
        if name in members:
            raise FormatError(f"duplicate member {quoted(name)}")
        members[name] = blob
    return members


def _is_litter(parts: list[str], blob: Blob) -> bool:
    if "__MACOSX" in parts[:-1] or parts[-1] in _LITTER:
        return True
    apple_double = b"\x00\x05\x16\x07"
    return parts[-1].startswith("._") and blob.head(4) == apple_double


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
