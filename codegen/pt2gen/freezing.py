"""What `freeze` does: the gates, then a new entry in the history."""

from collections.abc import Sequence
from pathlib import Path

from pt2gen.compat.diff import diff
from pt2gen.compat.rules import Bump, overall
from pt2gen.diagnostics import Diagnostic, Notify, Refusal, refuse_if_any
from pt2gen.emit.running import concerns_of
from pt2gen.evolution.samples import edits_to_add, new_samples, read_samples
from pt2gen.files import Edits, apply_edits
from pt2gen.frontend import SchemaFile
from pt2gen.gates import VersionGate
from pt2gen.history import History, read_history
from pt2gen.jobs import plan_job
from pt2gen.loading import (
    LoadedSchema,
    annotated,
    read_with_warnings,
)
from pt2gen.settings import SchemaPaths, settings_for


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
    file = annotated(read_with_warnings(schema, notify), paths, (), None)
    loaded = LoadedSchema(paths, file, [x.schema for x in history.frozen])
    if history.frozen and not as_released:
        loaded.gate = VersionGate.between(
            history.frozen[-1],
            loaded.file.schema,
            loaded.history,
            concerns_of(paths.emitters),
        )
    refuse_if_any(loaded.problems(job))
    refuse_if_any(
        x
        for out in job.outputs
        for x in loaded.compare(out).problems(job.regen_command)
    )
    gate, added = loaded.migration_gate(job), new_samples(samples, file.schema)
    if not as_released:
        refuse_if_any(loaded.refused_breaks(fail_on))
        refuse_if_any(loaded.step_problems(job))
    refuse_if_any(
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
