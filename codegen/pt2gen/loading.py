"""A schema with its history, annotations and baseline, ready for the gates."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pt2gen.baseline import read_baseline
from pt2gen.diagnostics import Diagnostic, Notify, Refusal
from pt2gen.emit.request import Evolution, Options, Request
from pt2gen.emit.running import concerns_of, run_emitter
from pt2gen.evolution.places import SAMPLES, find_module
from pt2gen.files import shown
from pt2gen.folder import Comparison, compare_folder
from pt2gen.frontend import SchemaFile, Source, read_schema, read_source
from pt2gen.gates import VersionGate, checksum_problems
from pt2gen.history import read_history
from pt2gen.jobs import Job
from pt2gen.model import Schema
from pt2gen.selection import select
from pt2gen.settings import Output, SchemaPaths

if TYPE_CHECKING:
    from pt2gen.evolution.gate import MigrationGate

Numbering = Literal["all", "new", None]  # the fields that get an id, if they lack one


@dataclass
class LoadedSchema:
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

    def step_problems(self, job: Job) -> list[Diagnostic]:
        if not self.paths.migrations:
            return []
        schema = self.paths.schema
        named = [shown(schema)] if schema and shown(schema) != schema.name else []
        command = shlex.join(["pt2gen", "migration", *named])
        return self.migration_gate(job).step_problems(command)

    def sample_problems(self, job: Job) -> list[Diagnostic]:
        history = self.paths.history
        if not history or not (history / SAMPLES).exists():
            return []
        from pt2gen.evolution.samples import read_samples

        return self.migration_gate(job).sample_problems(read_samples(history))

    def migration_gate(self, job: Job) -> "MigrationGate":
        from pt2gen.evolution.gate import MigrationGate  # slow, and often not needed

        packages = (
            x.folder
            for x in job.outputs
            if x.paths == self.paths and x.emit.name == "python" and not x.only
        )
        beside = self.paths.schema or self.paths.history or Path()
        module, package = self.paths.migrations, next(packages, None)
        return MigrationGate(self.file.schema, self.history, module, package, beside)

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


def load_all(
    job: Job,
    notify: Notify,
    unstarted: Sequence[Path] = (),
    numbering: Numbering = None,
) -> Mapping[SchemaPaths, LoadedSchema]:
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
) -> LoadedSchema:
    frozen = read_history(paths.history).frozen if paths.history else ()
    history = [each.schema for each in frozen]
    if paths.schema is None:
        if not frozen:
            raise Refusal(
                Diagnostic("the history is empty", shown(paths.history or Path()))
            )
        notes = read_source(paths.annotations) if paths.annotations else None
        return LoadedSchema(paths, frozen[-1].annotated(notes), history)
    current = annotated(
        read_with_warnings(paths.schema, notify), paths, history, numbering
    )
    baseline = _baseline(paths.schema, against, frozen, notify)
    if baseline is None:
        return LoadedSchema(paths, current, history)
    gate = VersionGate.between(
        baseline, current.schema, history, concerns_of(paths.emitters)
    )
    return LoadedSchema(paths, current, history, gate)


def annotated(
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


def read_with_warnings(path: Path, notify: Notify) -> SchemaFile:
    file = read_schema(path)
    for warning in file.warnings:
        notify(warning)
    return file
