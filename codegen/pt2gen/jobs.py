"""What one call of `generate` or `check` covers, from its arguments and the settings."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pt2gen.diagnostics import Diagnostic, Refusal
from pt2gen.emit.registry import EmitterName
from pt2gen.files import shown
from pt2gen.settings import FILE_NAME, Output, read_settings, settings_for


@dataclass(frozen=True)
class Job:
    outputs: Sequence[Output]  # none if neither the call nor the settings name one
    against: str | None  # for the first output's schema
    regen_command: str
    bump_command: str


def plan_job(
    schema: Path | None,
    out: Path | None = None,
    emit: str | None = None,
    against: str | None = None,
) -> Job:
    settings = settings_for(schema)
    paths = settings.paths_of(schema)
    configured = [
        each
        for each in settings.outputs
        if not (schema or out) or each.paths == paths
        if not out
        or (each.folder.resolve() == out.resolve() and emit in (None, each.emit.name))
    ]
    words = ["pt2gen", "generate", *([str(schema)] if schema else [])]
    for flag, value in (("--out", out), ("--emit", emit), ("--against", against)):
        words += [flag, str(value)] if value else []
    regen, bump = shlex.join([*words, "--restamp"]), shlex.join([*words, "--bump"])
    if not configured:
        if not (paths and out):
            return Job([], against, regen, bump)
        emitter = EmitterName(emit or "python")
        paths = replace(paths, emitters=(*paths.emitters, emitter))
        output = Output(paths, out, emitter, templates=settings.templates)
        return Job([output], against, regen, bump)
    # The project's own command would bump against another baseline.
    bump = bump if against else settings.bump_command or bump
    return Job(configured, against, settings.regen_command or regen, bump)


def plan_project(folder: Path, against: str | None = None) -> Job:
    """Every output of the project in a folder, with commands that work from here."""
    path = folder.resolve() / FILE_NAME
    if not path.is_file() or not (settings := read_settings(path)).outputs:
        message = f"this folder has no {FILE_NAME} whose [tool.pt2gen] names an output"
        fix = "name a schema file, or use --all for the projects below a folder"
        raise Refusal(Diagnostic(message, shown(folder), fix=fix))
    words = ["pt2gen", "generate", str(folder)]
    words += ["--against", against] if against else []
    enter = "" if folder == Path() else f"cd {shlex.quote(str(folder))} && "

    def command(own: str, flag: str) -> str:
        return enter + own if own else shlex.join([*words, flag])

    regen = command(settings.regen_command, "--restamp")
    bump = command("" if against else settings.bump_command, "--bump")
    return Job(settings.outputs, against, regen, bump)
