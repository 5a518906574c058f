"""`save` and `load`, and their twins that need no file."""

import contextlib
import os
import warnings
from collections.abc import Iterable, Mapping, MutableMapping
from pathlib import PurePath
from typing import IO, Any

from torch.export import ExportedProgram

from pt2kit.archive import Archive
from pt2kit.archive import open as open_archive
from pt2kit.errors import FormatWarning
from pt2kit.migrate import Release
from pt2kit.torch.deserialize.devices import Devices, MapLocation
from pt2kit.torch.deserialize.options import Options
from pt2kit.torch.deserialize.program import build_program
from pt2kit.torch.serialize.program import build_archive
from pt2schema._collector import collector_paused

File = str | os.PathLike[str] | IO[bytes]


def save(
    ep: ExportedProgram,
    f: File,
    *,
    extra_files: Mapping[Any, str | bytes] | None = None,
    opset_version: Mapping[str, int] | None = None,
    pickle_protocol: int = 2,
    name: str = "model",
    release: str | Release | None = None,
    strict: bool = False,
) -> None:
    """Save a program, as `torch.export.save` and `exir.save` do.

    A path is replaced atomically. `strict` refuses operators that may compute something
    else on `release`, in place of a warning. See `from_torch` for the other arguments.
    """
    archive = from_torch(
        ep,
        extra_files=extra_files,
        opset_version=opset_version,
        pickle_protocol=pickle_protocol,
        name=name,
        release=release,
    )
    start = _position(f)
    with collector_paused():
        notes = archive.save(f, strict=strict)
    if start is not None:  # as torch does, so that the buffer can be loaded at once
        with contextlib.suppress(OSError):  # a gzip file seeks only forwards
            f.seek(start)  # type: ignore[union-attr]
    for note in notes:
        warnings.warn(note, FormatWarning, stacklevel=2)


def from_torch(
    exported: ExportedProgram,
    *,
    extra_files: Mapping[Any, str | bytes] | None = None,
    opset_version: Mapping[str, int] | None = None,
    pickle_protocol: int = 2,
    name: str = "model",
    release: str | Release | None = None,
) -> Archive:
    """An archive in memory. Its tensors view the program's own, which are not copied.

    `release` is the format to save in: by default the installed torch's, or the
    installed ExecuTorch's if the program has been through `to_edge`.
    """
    if not isinstance(exported, ExportedProgram):
        raise TypeError(
            f"expected an ExportedProgram, not a {type(exported).__name__}: call "
            "torch.export.export, or .exported_program() on ExecuTorch's manager"
        )
    _check_mapping("extra_files", extra_files, (str, bytes, bytearray, memoryview))
    _check_mapping("opset_version", opset_version, (int,))
    with collector_paused():
        archive = build_archive(exported, name, release, opset_version, pickle_protocol)
    archive.extra_files = {
        key.as_posix() if isinstance(key, PurePath) else key: (
            content.encode() if isinstance(content, str) else content
        )
        for key, content in (extra_files or {}).items()
    }
    return archive


def load(
    f: File | bytes,
    *,
    extra_files: MutableMapping[str, Any] | None = None,
    expected_opset_version: Mapping[str, int] | None = None,
    map_location: MapLocation = None,
    name: str | None = None,
    mmap: bool = False,
    sample_inputs: bool = True,
    allow_pickle: bool = False,
    allow_operators: Iterable[str] = (),
    strict: bool = False,
) -> ExportedProgram:
    """Load an archive of any release, as `torch.export.load` and `exir.load` do.

    `extra_files` is filled with every extra file: as text, or as bytes if the file is
    not UTF-8 or the mapping holds bytes for it. See `to_torch` for the other arguments.
    """
    _check_mapping("extra_files", extra_files, (object,))
    with open_archive(f, copy_on_write=mmap) as archive:
        program = to_torch(
            archive,
            name,
            expected_opset_version=expected_opset_version,
            map_location=map_location,
            mmap=mmap,
            sample_inputs=sample_inputs,
            allow_pickle=allow_pickle,
            allow_operators=allow_operators,
            strict=strict,
        )
        if extra_files is not None:
            for key, content in archive.extra_files.items():
                binary = isinstance(extra_files.get(key), bytes)
                extra_files[key] = content if binary else _text_or_bytes(content)
    return program


def to_torch(
    archive: Archive,
    name: str | None = None,
    *,
    expected_opset_version: Mapping[str, int] | None = None,
    map_location: MapLocation = None,
    mmap: bool = False,
    sample_inputs: bool = True,
    allow_pickle: bool = False,
    allow_operators: Iterable[str] = (),
    strict: bool = False,
) -> ExportedProgram:
    """One of an archive's programs, live. Nothing from the archive is run.

    `map_location` moves the weights, and the devices that the graph names, as it does
    in `torch.load`. `mmap` shares the archive's memory where that is writable (see
    `copy_on_write` of `pt2kit.open`) in place of copying and checking the weights. Without
    `sample_inputs`, torch checks inputs by their shapes alone, and not by guard code.
    Operators that may compute something else than on the release that saved the program
    get a `KernelWarning`, or with `strict` are refused.

    Two arguments extend trust to the file. `allow_pickle` unpickles tensor subclasses
    and custom objects. `allow_operators` names targets outside the allow-list.
    """
    if not isinstance(archive, Archive):
        raise TypeError(
            f"expected an Archive, not a {type(archive).__name__}: call pt2kit.open, "
            "or pt2kit.torch.load"
        )
    _check_mapping("expected_opset_version", expected_opset_version, (int,))
    options = Options(
        expected_opset_version or {},
        Devices(map_location),
        mmap,
        sample_inputs,
        allow_pickle,
        frozenset(allow_operators),
        strict,
    )
    with collector_paused():
        return build_program(archive, archive.resolve(name), options)


def _check_mapping(argument: str, given: object, kinds: tuple[type, ...]) -> None:
    """A caller's mistake is a TypeError, and is never blamed on the file."""
    if given is None:
        return
    if not isinstance(given, Mapping):
        raise TypeError(f"{argument} must be a dict, not {type(given).__name__}")
    for key, value in given.items():
        if not isinstance(key, str | PurePath):
            raise TypeError(f"the keys of {argument} must be str, not {key!r}")
        if not isinstance(value, kinds):
            wanted = " or ".join(kind.__name__ for kind in kinds[:2])
            found = type(value).__name__
            raise TypeError(f"{argument}[{key!r}] must be {wanted}, not {found}")


def _position(f: Any) -> int | None:
    seekable = getattr(f, "seekable", None)
    return int(f.tell()) if seekable and seekable() else None


def _text_or_bytes(content: bytes) -> str | bytes:
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content
