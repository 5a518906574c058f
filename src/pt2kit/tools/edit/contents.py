"""Change which programs and extra files an archive holds."""

from collections.abc import Iterable, Mapping

from pt2kit.archive import Archive
from pt2kit.archive.layout import AOTINDUCTOR_FOLDER, DEFAULT_PROGRAM
from pt2kit.errors import Error
from pt2kit.messages import listed, quoted
from pt2kit.tools.sources import Source, as_archive


def edit_extra_files(
    archive: Source,
    files: Mapping[str, bytes] | None = None,
    *,
    remove: Iterable[str] = (),
) -> Archive:
    """A copy without the extra files `remove`, and with `files` added or replaced."""
    archive = as_archive(archive)
    result = archive.copy()
    for name in dict.fromkeys([remove] if isinstance(remove, str) else remove):
        if name not in result.extra_files:
            held = listed(archive.extra_files) or "none"
            raise Error(
                f"{archive.label} has no extra file {quoted(name)}; it has {held}"
            )
        del result.extra_files[name]
    result.extra_files.update(files or {})
    return result


def rename_program(archive: Source, name: str | None, new_name: str) -> Archive:
    """A copy in which a program has another name. None means the only one, or "model"."""
    archive = as_archive(archive)
    result = archive.copy()
    result.rename_program(name, new_name)
    return result


def extract_program(
    archive: Source, name: str, new_name: str = DEFAULT_PROGRAM
) -> Archive:
    """A copy with one program, by default under the name that `torch.export.load` knows.

    Extra files stay. What was compiled for the other programs goes with them.
    """
    archive = as_archive(archive)
    result = archive.copy()
    others = set(result.programs) - {result.resolve(name)}
    for other in others:
        result.remove_program(other)
    compiled = tuple(f"{AOTINDUCTOR_FOLDER}{other}/" for other in others)
    for member in result.members:
        if member.name.startswith(compiled):
            result.remove_member(member.name)
    result.rename_program(name, new_name)
    return result


def merge_programs(archive: Source, *others: Source) -> Archive:
    """A copy that also holds the programs and extra files of `others`.

    All are saved in the release of the first, unless `save` names another.
    """
    archive = as_archive(archive)
    result = archive.copy()
    for other in map(as_archive, others):
        _check_mergeable(result, other)
        for name in other.programs:
            result.add_program(other, name)
        result.extra_files = {**result.extra_files, **other.extra_files}
    return result


def _check_mergeable(result: Archive, other: Archive) -> None:
    if taken := sorted(set(result.programs) & set(other.programs)):
        raise Error(
            f"{other.label}: the name {listed(taken)} is taken; give its program another "
            "with rename_program, or with --merge NAME=FILE"
        )
    ours, theirs = result.extra_files, other.extra_files
    if differing := [n for n in theirs if n in ours and ours[n] != theirs[n]]:
        raise Error(
            f"{other.label}: the extra file {listed(differing)} differs from the one "
            "that is already there; remove one of the two first"
        )
    if unknown := [m.name for m in other.members if m.role == "unknown"]:
        raise Error(
            f"{other.label}: merging would lose members that are not understood: "
            f"{listed(unknown)}; remove them first, or merge into that archive"
        )
