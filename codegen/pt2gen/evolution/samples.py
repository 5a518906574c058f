"""Data that is frozen with a version, and the proof that the package still reads it."""

import hashlib
import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pt2gen.diagnostics import Diagnostic, Refusal, did_you_mean, quoted
from pt2gen.emit.python.names import Names
from pt2gen.evolution.places import SAMPLES, find_module, import_root
from pt2gen.evolution.plans import Plan
from pt2gen.files import Edits, read_file, shown
from pt2gen.history import LOCK
from pt2gen.model import Schema

# In a process of its own, because it runs the user's steps.
_READER = """\
import contextlib, importlib, json, pathlib, sys
roots, name, samples = json.load(sys.stdin)
sys.path[:0] = roots
with contextlib.redirect_stdout(sys.stderr):
    package, errors = importlib.import_module(name), []
    for file, cls, version in samples:
        data = pathlib.Path(file).read_bytes()
        try:
            package.loads(data, getattr(package, cls), version=version)
            errors.append("")
        except package.DecodeError as error:
            errors.append(str(error))
print(json.dumps(errors))
"""


@dataclass(frozen=True)
class Sample:
    file: Path
    type_name: str  # in its version
    version: str

    @property
    def name(self) -> str:
        return f"{self.version}/{self.type_name}/{self.file.name}"


def read_samples(history: Path) -> list[Sample]:
    """Refuses samples of which any was edited, removed or slipped in."""
    folder = history / SAMPLES
    digests = _read_lock(folder)
    present = {x.relative_to(folder).as_posix() for x in folder.glob("*/*/[!.]*")}
    problems = []
    for name in sorted(present | digests.keys()):
        path, fix = folder / name, "restore it from version control"
        if name not in digests:
            message = f"this sample is not listed in {LOCK}"
            fix = "move it out of this folder; `pt2gen freeze --sample` adds one"
        elif name not in present:
            message = "a frozen sample is missing"
        elif _digest(read_file(path)) != digests[name]:
            message = "a frozen sample was edited"
        else:
            continue
        problems.append(Diagnostic(message, shown(path), fix=fix))
    if problems:
        raise Refusal(*problems)
    return [Sample(folder / x, x.split("/")[1], x.split("/")[0]) for x in digests]


def new_samples(given: Sequence[tuple[str, Path]], schema: Schema) -> list[Sample]:
    for type_name, file in given:
        if type_name not in schema.by_name:
            message = f"the schema has no type {quoted(type_name)}"
            fix = did_you_mean(type_name, schema.by_name)
            raise Refusal(Diagnostic(message, shown(file), fix=fix))
        read_file(file, 1)
        if file.name.startswith(".") or not file.name.isprintable():
            message = "a sample's name must be printable, and not start with a dot"
            raise Refusal(Diagnostic(message, shown(file), fix="rename it"))
    return [Sample(file, name, str(schema.version)) for name, file in given]


def edits_to_add(samples: Sequence[Sample], history: Path) -> Edits:
    folder = history / SAMPLES
    digests, edits = _read_lock(folder), {}
    for sample in samples:
        data = read_file(sample.file)
        if sample.name not in digests:
            digests[sample.name], edits[folder / sample.name] = _digest(data), data
        elif digests[sample.name] != _digest(data):
            message = f"another sample is frozen as {sample.name}"
            raise Refusal(
                Diagnostic(message, shown(sample.file), fix="rename this one")
            )
    lock = "".join(f"{digests[name]}  {name}\n" for name in sorted(digests))
    return edits and edits | {folder / LOCK: lock.encode()}


def unreadable(
    samples: Sequence[Sample],
    schema: Schema,
    plans: Sequence[Plan],
    package: Path,
    module: str | None,
) -> Iterator[Diagnostic]:
    classes, asked = Names(schema).types, {}
    for sample in samples:
        if (name := _current_name(sample, plans)) in classes:
            asked[sample] = str(sample.file.resolve()), classes[name], sample.version
        else:
            message = (
                f"this sample no longer reads: the schema has no {sample.type_name}"
            )
            fix = f"declare its new name with `was`, or delete the file and its line in {LOCK}"
            yield Diagnostic(message, shown(sample.file), fix=fix)
    root = import_root(package)
    roots = [root, *find_module(module, package)[:1]] if module else [root]
    dotted = ".".join(package.resolve().relative_to(root).parts)
    done = subprocess.run(
        [sys.executable, "-B", "-c", _READER],
        input=json.dumps(
            [list(map(str, roots)), dotted, list(asked.values())]
        ).encode(),
        capture_output=True,
    )
    if done.returncode or not done.stdout:
        lines = done.stderr.decode(errors="replace").splitlines()[-1:]
        message = "the samples could not be read with this package"
        yield Diagnostic(message, shown(package), details=tuple(lines))
        return
    errors = json.loads(done.stdout.splitlines()[-1])
    for sample, error in zip(asked, errors, strict=True):
        if error:
            message = f"this sample of version {sample.version} does not read: {error}"
            yield Diagnostic(message, shown(sample.file))


def _current_name(sample: Sample, plans: Sequence[Plan]) -> str:
    name, is_reached = sample.type_name, False
    for plan in plans:
        is_reached |= str(plan.old.version) == sample.version
        name = plan.types.get(name, name) if is_reached else name
    return name


def _read_lock(folder: Path) -> dict[str, str]:
    path = folder / LOCK
    text = read_file(path).decode("utf-8-sig", "replace") if path.exists() else ""
    rows = (line.partition("  ") for line in text.splitlines() if line.strip())
    return {name: digest for digest, _, name in rows}


def _digest(data: bytes) -> str:
    """A checkout's line endings are no edit."""
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()
