"""Skip a check that has passed before, with the same generator, on the same bytes."""

import contextlib
import hashlib
import json
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict, astuple
from importlib.util import find_spec
from pathlib import Path

from pt2gen.diagnostics import Diagnostic, Notify, Refusal
from pt2gen.evolution.places import SAMPLES, find_module
from pt2gen.files import apply_edits
from pt2gen.jobs import Job
from pt2gen.model import Position

_OWN_PACKAGES = ("pt2gen", "pt2gen_templates")
_LIBRARY_VERSIONS = ("_black_version", "jinja2", "yaml")  # modules that state one
_MOST_BYTES = 2**28  # of a job; past it, hashing would take longer than checking


def check_once(
    job: Job, options: object, notify: Notify, check: Callable[[Notify], None]
) -> None:
    """Run `check`, or repeat what it said when it last passed on just these inputs."""
    call = repr((os.getcwd(), job, options))
    receipt = _folder() / f"{hashlib.sha256(call.encode()).hexdigest()}.json"
    # What a git ref stands for is in no file that could be hashed.
    before = None if job.against else _fingerprint(job)
    if before and (said := _read(receipt, before)) is not None:
        for diagnostic in said:
            notify(diagnostic)
        return
    notices: list[Diagnostic] = []

    def record(diagnostic: Diagnostic) -> None:
        notices.append(diagnostic)
        notify(diagnostic)

    check(record)
    if before and before == _fingerprint(job):
        content = json.dumps({before: list(map(asdict, notices))})
        with contextlib.suppress(Refusal):  # a read-only home only costs time
            apply_edits({receipt: content.encode()})


def _folder() -> Path:
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("PT2GEN_CACHE") or Path(cache, "pt2gen"))


def _read(receipt: Path, fingerprint: str) -> list[Diagnostic] | None:
    try:
        return [
            Diagnostic(**x | {"at": x["at"] and Position(*x["at"])})
            for x in json.loads(receipt.read_bytes())[fingerprint]
        ]
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _fingerprint(job: Job) -> str | None:
    """Of the generator, and of every file in or under a path that the job names."""
    roots = [_module_file(name).parent for name in _OWN_PACKAGES]
    roots += map(_module_file, _LIBRARY_VERSIONS)
    roots += dict.fromkeys(_paths_in(astuple(job)))
    for output in job.outputs:
        paths = output.paths
        if not all(x.is_built_in for x in paths.emitters):
            return None  # a plug-in may import or read anything
        if paths.history and (paths.history / SAMPLES).exists():
            return None  # reading them runs the user's code, which may import anything
        if paths.migrations:
            places = output.folder, paths.schema or output.folder
            roots += (find_module(paths.migrations, x)[1] for x in places)
    digest, size = hashlib.sha256(sys.version.encode()), 0
    try:
        for path, length in (x for root in roots for x in _under(str(root))):
            size += 4096 + (length or 0)
            if size > _MOST_BYTES:
                return None
            content = None if length is None else _file_digest(path)
            digest.update(repr((path, content)).encode())
    except OSError:
        return None  # the check itself will say what is wrong
    return digest.hexdigest()


def _module_file(name: str) -> Path:
    spec = find_spec(name)
    return Path((spec and spec.origin) or name)


def _paths_in(value: object) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, tuple | list):
        for item in value:
            yield from _paths_in(item)


def _under(path: str) -> Iterator[tuple[str, int | None]]:
    """Each path, with its size if it is a file. Without pathlib, which is slow."""
    if os.path.isfile(path):
        yield path, os.path.getsize(path)
        return
    yield path, None
    for name in sorted(os.listdir(path)) if os.path.isdir(path) else ():
        child = os.path.join(path, name)
        is_cache = os.path.exists(
            os.path.join(child, "CACHEDIR.TAG")
        )  # Cargo's `target`
        if not is_cache and name not in ("__pycache__", "node_modules"):
            yield from _under(child)


def _file_digest(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return hashlib.sha256(file.read()).digest()
