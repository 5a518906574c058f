"""What `generate`, `check` and `freeze` do, apart from their command lines."""

import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from pt2gen.baseline import read_baseline
from pt2gen.compat.diff import diff
from pt2gen.compat.rules import Bump, overall
from pt2gen.diagnostics import Diagnostic, Refusal
from pt2gen.emit.request import Evolution, Options, Request
from pt2gen.emit.running import concerns_of, run_emitter
from pt2gen.evolution.gate import MigrationGate
from pt2gen.evolution.places import find_module
from pt2gen.evolution.samples import Sample, edits_to_add, new_samples, read_samples
from pt2gen.files import Edits, apply_edits, shown
from pt2gen.folder import Comparison, compare_folder
from pt2gen.frontend import SchemaFile, Source, read_schema, read_source
from pt2gen.gates import VersionGate, checksum_problems
from pt2gen.history import LOCK, History, read_history, refuse_if_frozen
from pt2gen.jobs import Job, plan_job
from pt2gen.model import Schema
from pt2gen.selection import select
from pt2gen.settings import Output, SchemaPaths, settings_for

Notify = Callable[[Diagnostic], None]
Numbering = Literal["all", "new", None]  # the fields that get an id, if they lack one


@dataclass
class _Loaded:
    paths: SchemaPaths
    file: SchemaFile
    history: list[Schema]
    gate: VersionGate | None = None

    def fix_command(self, job: Job) -> str:
        needs_bump = self.gate and self.gate.is_fixed_by_bump(self.file)
        return job.bump_command if needs_bump else job.regen_command

    def problems(self, job: Job) -> list[Diagnostic]:
        version = self.gate.problems(self.file, job.bump_command) if self.gate else []
        return [*checksum_problems(self.file, self.fix_command(job)), *version]

    def refused_breaks(self, fail_on: Sequence[str] | None) -> list[Diagnostic]:
        kinds = self.paths.fail_on if fail_on is None else fail_on
        return self.gate.refused_breaks(self.file, kinds) if self.gate else []

    def migration_gate(self, job: Job) -> MigrationGate:
        packages = (
            x.folder
            for x in job.outputs
            if x.paths == self.paths and x.emit.name == "python" and not x.only
        )
        beside = self.paths.schema or self.paths.history or Path()
        module, package = self.paths.migrations, next(packages, None)
        return MigrationGate(self.file.schema, self.history, module, package, beside)

    def samples(self) -> list[Sample]:
        return read_samples(self.paths.history) if self.paths.history else []

    def stamp(self, *, bump: bool) -> list[str]:
        """Returns what there is to say about a bump."""
        report = []
        if bump and self.gate and self.gate.is_fixed_by_bump(self.file):
            report = self.gate.bump_report(self.file.schema.version)
            self.file = self.file.with_version(self.gate.least)
        self.file = self.file.stamped()
        return report

    def compare(self, output: Output) -> Comparison:
        whole = self.file.schema
        schema = select(whole, output.only) if output.only else whole
        name, options = output.folder.resolve().name, Options(output.options)
        request = Request(schema, name, tuple(self.history), options, output.templates)
        if not output.only:
            module = self.paths.migrations
            places = output.folder, self.paths.schema
            exists = bool(module and find_module(module, *places)[1].exists())
            evolution = Evolution(module, exists, self.paths.version_fields)
            request = replace(request, evolution=evolution)
        files = run_emitter(output.emit, request, self.file.source, output.folder)
        return compare_folder(output.folder, files)


def generate(
    job: Job, notify: Notify, *, restamp: bool, bump: bool, assign_ids: bool = False
) -> tuple[Edits, list[str]]:
    """Bring the outputs up to date, all or none. Returns the edits, and why it bumped."""
    report = []
    unstarted = _unstarted_histories(job)
    if assign_ids and not any(x.paths.annotations for x in job.outputs):
        fix = 'add `annotations = "annotations.yaml"` to [tool.pt2gen]'
        raise Refusal(Diagnostic("no file is named to hold the ids", fix=fix))
    numbering: Numbering = "all" if assign_ids else "new" if restamp or bump else None
    schemas = _load_all(job, notify, unstarted, numbering)
    edits: dict[Path, bytes | None] = {folder / LOCK: b"" for folder in unstarted}
    for folder in unstarted:
        message = "the history folder does not exist, so an empty one is started"
        fix = "if the schema has a history already, correct `history` in pyproject.toml"
        notify(Diagnostic(message, shown(folder), fix=fix, severity="warning"))
    for paths, loaded in schemas.items():
        if paths.schema and (restamp or bump):
            saved = loaded.file
            report += loaded.stamp(bump=bump)
            if loaded.file is not saved:
                refuse_if_frozen(paths.schema)
                edits[paths.schema] = loaded.file.source.encode()
        notes = loaded.file.annotations
        if paths.annotations and notes and notes.encode() != notes.saved:
            edits[paths.annotations] = notes.encode()
    _refuse(x for loaded in schemas.values() for x in loaded.problems(job))
    for output in job.outputs:
        comparison = schemas[output.paths].compare(output)
        edits |= comparison.edits()
        for warning in comparison.warnings():
            notify(warning)
    apply_edits(edits)
    return edits, report


def check(job: Job, notify: Notify, fail_on: Sequence[str] | None = None) -> None:
    """Refuse with every problem. The schema's own come last, where the eye lands."""
    schemas = _load_all(job, notify)
    problems: list[Diagnostic] = []
    for output in job.outputs:
        loaded = schemas[output.paths]
        try:
            problems += loaded.compare(output).problems(loaded.fix_command(job))
        except Refusal as refusal:
            problems += (x for x in refusal.diagnostics if x not in problems)
    for loaded in schemas.values():
        problems += loaded.problems(job)
        problems += loaded.migration_gate(job).step_problems(_migration_command(loaded))
    # Only a package that is up to date can show whether a sample reads.
    for loaded in () if problems else schemas.values():
        problems += loaded.migration_gate(job).sample_problems(loaded.samples())
    problems += (x for each in schemas.values() for x in each.refused_breaks(fail_on))
    _refuse(problems)


def start_migrations(job: Job, notify: Notify) -> Edits:
    """Write a skeleton of each missing step, and the outputs that then change."""
    schemas = [x for x in _load_all(job, notify).values() if x.paths.migrations]
    if not schemas:
        fix = 'add `migrations = "MODULE"` to [tool.pt2gen], which also turns gate 4 on'
        raise Refusal(Diagnostic("no module is named for hand-written steps", fix=fix))
    _refuse(x for loaded in schemas for x in loaded.problems(job))
    edits: dict[Path, bytes | None] = {}
    for loaded in schemas:
        edits |= loaded.migration_gate(job).skeletons()
    apply_edits(edits)
    return edits and {
        **edits,
        **generate(job, lambda _: None, restamp=False, bump=False)[0],
    }


def _migration_command(loaded: _Loaded) -> str:
    schema = loaded.paths.schema
    is_plain = schema is None or shown(schema) == schema.name
    return shlex.join(
        ["pt2gen", "migration", *[shown(schema or Path())] * (not is_plain)]
    )


def freeze(
    schema: Path,
    folder: Path,
    notify: Notify,
    *,
    as_released: bool,
    fail_on: Sequence[str] | None = None,
    samples: Sequence[tuple[str, Path]] = (),
) -> Edits:
    """Add a schema to a history. No edits means that its version is there already."""
    job = plan_job(schema)
    history = read_history(folder) if folder.exists() else History(folder)
    paths = settings_for(schema).paths_of(schema) or SchemaPaths(schema)
    file = _annotated(_read_with_warnings(schema, notify), paths, (), None)
    loaded = _Loaded(paths, file, [x.schema for x in history.frozen])
    if history.frozen and not as_released:
        loaded.gate = VersionGate.between(
            history.frozen[-1],
            loaded.file.schema,
            loaded.history,
            concerns_of(paths.emitters),
        )
    _refuse(loaded.problems(job))
    _refuse(
        x
        for out in job.outputs
        for x in loaded.compare(out).problems(job.regen_command)
    )
    gate, added = loaded.migration_gate(job), new_samples(samples, file.schema)
    if not as_released:
        _refuse(loaded.refused_breaks(fail_on))
        _refuse(gate.step_problems(_migration_command(loaded)))
    _refuse(
        gate.sample_problems([*(() if as_released else read_samples(folder)), *added])
    )
    edits = {**_edits_to_freeze(file, history, paths), **edits_to_add(added, folder)}
    apply_edits(edits)
    return edits


def _edits_to_freeze(file: SchemaFile, history: History, paths: SchemaPaths) -> Edits:
    version = file.schema.version
    if twin := history.find(version):
        changes = diff(twin.schema, file.schema, (), concerns_of(paths.emitters))
        if overall(changes) > Bump.NONE:
            message = f"version {version} is frozen already, with other content"
            raise Refusal(
                Diagnostic(message, twin.source.name, fix="raise SCHEMA_VERSION")
            )
        if twin.annotations or not file.annotations:
            return {}
        file = twin.annotated(file.annotations)
    return history.edits_to_add(file)


def _unstarted_histories(job: Job) -> list[Path]:
    folders = (x.paths.history for x in job.outputs if x.paths.schema)
    return [x for x in dict.fromkeys(folders) if x and not x.exists()]


def _load_all(
    job: Job,
    notify: Notify,
    unstarted: Sequence[Path] = (),
    numbering: Numbering = None,
) -> Mapping[SchemaPaths, _Loaded]:
    schemas = dict.fromkeys(output.paths for output in job.outputs)
    return {
        paths: _load(
            replace(paths, history=None) if paths.history in unstarted else paths,
            job.against if place == 0 else None,
            notify,
            numbering,
        )
        for place, paths in enumerate(schemas)
    }


def _load(
    paths: SchemaPaths, against: str | None, notify: Notify, numbering: Numbering
) -> _Loaded:
    frozen = read_history(paths.history).frozen if paths.history else ()
    history = [each.schema for each in frozen]
    if paths.schema is None:
        if not frozen:
            raise Refusal(
                Diagnostic("the history is empty", shown(paths.history or Path()))
            )
        notes = read_source(paths.annotations) if paths.annotations else None
        return _Loaded(paths, frozen[-1].annotated(notes), history)
    current = _annotated(
        _read_with_warnings(paths.schema, notify), paths, history, numbering
    )
    baseline = _baseline(paths.schema, against, frozen, notify)
    if baseline is None:
        return _Loaded(paths, current, history)
    gate = VersionGate.between(
        baseline, current.schema, history, concerns_of(paths.emitters)
    )
    return _Loaded(paths, current, history, gate)


def _annotated(
    file: SchemaFile,
    paths: SchemaPaths,
    history: Sequence[Schema],
    numbering: Numbering,
) -> SchemaFile:
    if paths.annotations is None:
        return file
    needs_ids = any(each.name == "thrift" for each in paths.emitters)
    if numbering != "all" and not (numbering and needs_ids):
        return file.annotated(read_source(paths.annotations))
    from pt2gen.field_ids import with_ids

    is_new = numbering == "all" and not paths.annotations.exists()
    name = shown(paths.annotations)
    notes = Source.decode(name, b"") if is_new else read_source(paths.annotations)
    return with_ids(file, notes, history, only_new=numbering == "new")


def _baseline(
    schema: Path, against: str | None, frozen: Sequence[SchemaFile], notify: Notify
) -> SchemaFile | None:
    def notice(message: str) -> None:
        notify(Diagnostic(message, shown(schema), severity="notice"))

    if against is not None:
        if found := read_baseline(against, schema):
            return found
        notice(f"this file is not in {against}; name its path there as {against}:PATH")
    if not frozen:
        notice(
            "the version check is skipped: no frozen schema or --against gives a baseline"
        )
    return frozen[-1] if frozen else None


def _read_with_warnings(path: Path, notify: Notify) -> SchemaFile:
    file = read_schema(path)
    for warning in file.warnings:
        notify(warning)
    return file


def _refuse(problems: Iterable[Diagnostic]) -> None:
    if found := list(problems):
        raise Refusal(*found)
