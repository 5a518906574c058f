"""Look for the folders of stack traces in what stripping cannot rewrite."""

import re
import warnings
from collections.abc import Collection, Iterable, Iterator

from pt2kit.archive import Archive
from pt2kit.errors import Error
from pt2kit.messages import quoted
from pt2kit.syntax.stack_trace import parse_stack_trace
from pt2kit.tools.edit.rewriting import chosen_programs

_MOST_FOLDERS = 64  # searched for; the shortest cover the most
_SEPARATOR = re.compile(r"[/\\]+")
_HOME = re.compile(r".*?[/\\](?:home|Users)[/\\]+[^/\\]+")
_INSTALLED = re.compile(r"[/\\](?:site|dist)-packages[/\\]")


def private_folders(traces: Iterable[str]) -> list[str]:
    """Each frame's home folder, or else its own folder if it is no installed package's."""
    files = {frame.file for trace in traces for frame in parse_stack_trace(trace)}
    folders = set()
    for file in files:
        if home := _HOME.match(file):
            folders.add(home[0])
        elif len(_SEPARATOR.findall(file)) > 2 and not _INSTALLED.search(file):
            folders.add(file[: max(file.rfind("/"), file.rfind("\\"))])
    return sorted(folders, key=lambda folder: (len(folder), folder))[:_MOST_FOLDERS]


def check_for_leaks(
    archive: Archive, name: str | None, folders: Collection[str], allow: bool
) -> None:
    if not folders:
        return
    pattern = re.compile(b"(?:%b)(?![\\w-])" % b"|".join(map(_spellings, folders)))
    found = [
        f"{place} names {quoted(match[0].decode(errors='replace'))}"
        for place, data in _carried(archive, name)
        if (match := pattern.search(data))
    ]
    if not found:
        return
    message = (
        f"{archive.label}: a folder of the stack traces is left: {'; '.join(found[:8])}"
    )
    if not allow:
        raise Error(
            f"{message}. Remove what holds it, or go on with allow_leaks=True or "
            "--allow-leaks"
        )
    warnings.warn(message, stacklevel=3)


def _spellings(folder: str) -> bytes:
    """With either slash, also doubled as in JSON."""
    parts = _SEPARATOR.split(folder)
    escaped = (re.escape(part.encode(errors="replace")) for part in parts)
    return rb"[/\\]{1,8}".join(escaped)


def _carried(archive: Archive, name: str | None) -> Iterator[tuple[str, bytes]]:
    for key, data in archive.extra_files.items():
        yield f"the extra file {quoted(key)}", data
    for member in archive.members:
        if member.role == "unknown":
            yield f"the member {quoted(member.name)}", archive.read_member(member.name)
    for each in chosen_programs(archive, name):
        yield f"the program {quoted(each)}", archive.program_bytes(each)
        yield f"a sample input of {quoted(each)}", archive.sample_inputs_bytes(each)
        for key, pickled in archive.opaque(each).items():
            yield f"the pickled object {quoted(key)}", pickled.tobytes()
        for delegate in archive.delegates(each):
            place = f"the delegate {quoted(delegate.name)}"
            yield place, delegate.processed_bytes
            yield from ((place, value) for _, value in delegate.compile_specs)
            if named := delegate.named_data:
                yield from ((place, buffer) for buffer in named.buffers)
            yield from _carried(delegate.original, None)
