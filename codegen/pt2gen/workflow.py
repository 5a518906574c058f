"""What `generate`, `check` and `migration` do, apart from their command lines."""

from collections.abc import Sequence
from pathlib import Path

from pt2gen.diagnostics import Diagnostic, Notify, Refusal, refuse_if_any
from pt2gen.files import Edits, apply_edits, shown
from pt2gen.history import LOCK, refuse_if_frozen
from pt2gen.jobs import Job
from pt2gen.loading import (
    Numbering,
    load_all,
)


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
    schemas = load_all(job, notify, unstarted, numbering)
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
    refuse_if_any(x for loaded in schemas.values() for x in loaded.problems(job))
    for output in job.outputs:
        comparison = schemas[output.paths].compare(output)
        edits |= comparison.edits()
        for warning in comparison.warnings():
            notify(warning)
    apply_edits(edits)
    return edits, report


def check(job: Job, notify: Notify, fail_on: Sequence[str] | None = None) -> None:
    """Refuse with every problem. The schema's own come last, where the eye lands."""
    schemas = load_all(job, notify)
    problems: list[Diagnostic] = []
    for output in job.outputs:
        loaded = schemas[output.paths]
        try:
            problems += loaded.compare(output).problems(
                loaded.fix_command(job), loaded.file.is_stamped
            )
        except Refusal as refusal:
            problems += (x for x in refusal.diagnostics if x not in problems)
    for loaded in schemas.values():
        problems += loaded.problems(job)
        problems += loaded.step_problems(job)
    # Only a package that is up to date can show whether a sample reads.
    for loaded in () if problems else schemas.values():
        problems += loaded.sample_problems(job)
    problems += (x for each in schemas.values() for x in each.refused_breaks(fail_on))
    refuse_if_any(problems)


def start_migrations(job: Job, notify: Notify) -> Edits:
    """Write a skeleton of each missing step, and the outputs that then change."""
    schemas = [x for x in load_all(job, notify).values() if x.paths.migrations]
    if not schemas:
        fix = 'add `migrations = "MODULE"` to [tool.pt2gen], which also turns gate 4 on'
        raise Refusal(Diagnostic("no module is named for hand-written steps", fix=fix))
    refuse_if_any(x for loaded in schemas for x in loaded.problems(job))
    edits: dict[Path, bytes | None] = {}
    for loaded in schemas:
        edits |= loaded.migration_gate(job).skeletons()
    apply_edits(edits)
    return edits and {
        **edits,
        **generate(job, lambda _: None, restamp=False, bump=False)[0],
    }


def _unstarted_histories(job: Job) -> list[Path]:
    folders = (x.paths.history for x in job.outputs if x.paths.schema)
    return [x for x in dict.fromkeys(folders) if x and not x.exists()]
