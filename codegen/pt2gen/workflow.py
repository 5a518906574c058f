"""What `generate`, `check` and `freeze` do, apart from their command lines."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pt2gen.baseline import read_baseline
from pt2gen.compat.diff import diff
from pt2gen.compat.rules import Bump, overall
from pt2gen.diagnostics import Diagnostic, Refusal
from pt2gen.emit import emitter
from pt2gen.files import Edits, apply_edits, shown
from pt2gen.folder import Comparison, compare_folder
from pt2gen.frontend import SchemaFile, read_schema
from pt2gen.gates import VersionGate, checksum_problems
from pt2gen.history import History, read_history
from pt2gen.model import Schema
from pt2gen.selection import select
from pt2gen.settings import Output, Subject

Notify = Callable[[Diagnostic], None]


@dataclass(frozen=True)
class Job:
    outputs: Sequence[Output]
    against: str | None  # for the first output's schema
    regen_command: str
    bump_command: str
    notify: Notify


@dataclass
class _Loaded:
    file: SchemaFile
    history: list[Schema]
    gate: VersionGate | None = None


def generate(job: Job, *, restamp: bool, bump: bool) -> Edits:
    """Bring the outputs up to date, all of them or none, and return what that took."""
    subjects = _load_all(job)
    edits: dict[Path, bytes | None] = {}
    for subject, loaded in subjects.items():
        if subject.schema and (restamp or bump):
            saved = loaded.file
            if bump and loaded.gate and saved.schema.version < loaded.gate.least:
                loaded.file = saved.with_version(loaded.gate.least)
            loaded.file = loaded.file.stamped()
            if loaded.file is not saved:
                edits[subject.schema] = loaded.file.source.encode()
    _refuse(
        [
            problem
            for each in subjects.values()
            for problem in _schema_problems(each, job)
        ]
    )
    for output in job.outputs:
        edits |= _compare(output, subjects[output.subject]).edits()
    apply_edits(edits)
    return edits


def check(job: Job) -> None:
    """Refuse with every problem of every gate."""
    subjects = _load_all(job)
    problems = [
        problem for each in subjects.values() for problem in _schema_problems(each, job)
    ]
    for output in job.outputs:
        problems += _compare(output, subjects[output.subject]).problems(
            job.regen_command
        )
    _refuse(problems)


def freeze(schema: Path, folder: Path, *, as_released: bool, notify: Notify) -> Edits:
    """Add a schema to a history. No edits means that its version is there already."""
    file = _read_with_warnings(schema, notify)
    history = read_history(folder) if folder.exists() else History(folder)
    problems = checksum_problems(file, "pt2gen generate --restamp")
    if history.frozen and not as_released:
        past = [each.schema for each in history.frozen]
        gate = VersionGate.between(history.frozen[-1], file.schema, past)
        problems += gate.problems(file, "")
    _refuse(problems)
    if twin := history.find(file.schema.version):
        if overall(diff(twin.schema, file.schema)) > Bump.NONE:
            message = (
                f"version {file.schema.version} is frozen already, with other content"
            )
            raise Refusal(
                Diagnostic(message, twin.source.name, fix="raise SCHEMA_VERSION")
            )
        return {}
    edits = history.edits_to_add(file)
    apply_edits(edits)
    return edits


def _load_all(job: Job) -> Mapping[Subject, _Loaded]:
    subjects = dict.fromkeys(output.subject for output in job.outputs)
    return {
        subject: _load(subject, job.against if place == 0 else None, job.notify)
        for place, subject in enumerate(subjects)
    }


def _load(subject: Subject, against: str | None, notify: Notify) -> _Loaded:
    head = _read_with_warnings(subject.schema, notify) if subject.schema else None
    frozen = read_history(subject.history).frozen if subject.history else ()
    history = [each.schema for each in frozen]
    if head is None or subject.schema is None:
        if not frozen:
            raise Refusal(
                Diagnostic("the history is empty", shown(subject.history or Path()))
            )
        return _Loaded(frozen[-1], history)
    baseline = frozen[-1] if frozen else None
    reason = (
        "its history is empty"
        if subject.history
        else "it has no history, and no --against"
    )
    if against is not None:
        baseline, reason = (
            read_baseline(against, subject.schema),
            f"it is not in {against}",
        )
    if baseline is None:
        notify(
            Diagnostic(
                f"the version check is skipped: {reason}",
                head.source.name,
                severity="notice",
            )
        )
        return _Loaded(head, history)
    return _Loaded(head, history, VersionGate.between(baseline, head.schema, history))


def _read_with_warnings(path: Path, notify: Notify) -> SchemaFile:
    file = read_schema(path)
    for warning in file.warnings:
        notify(warning)
    return file


def _schema_problems(loaded: _Loaded, job: Job) -> list[Diagnostic]:
    version = loaded.gate.problems(loaded.file, job.bump_command) if loaded.gate else []
    return [*checksum_problems(loaded.file, job.regen_command), *version]


def _compare(output: Output, loaded: _Loaded) -> Comparison:
    schema = (
        select(loaded.file.schema, output.only) if output.only else loaded.file.schema
    )
    return compare_folder(output.folder, emitter(output.emit)(schema, loaded.history))


def _refuse(problems: Sequence[Diagnostic]) -> None:
    if problems:
        raise Refusal(*problems)
