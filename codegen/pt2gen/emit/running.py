"""Run an emitter, and turn whatever goes wrong into diagnostics."""

from collections.abc import Iterable
from pathlib import Path

from pt2gen.diagnostics import Diagnostic, Refusal
from pt2gen.emit.registry import emitter
from pt2gen.emit.request import EmitError, Files, Problem, Request
from pt2gen.files import shown
from pt2gen.frontend import Source


def run_emitter(name: str, request: Request, source: Source, folder: Path) -> Files:
    def refusal(problems: Iterable[Problem]) -> Refusal:
        return Refusal(
            *(
                (
                    source.diagnostic(x.at, x.message, x.fix)
                    if x.at
                    else Diagnostic(x.message, shown(folder), fix=x.fix)
                )
                for x in problems
            )
        )

    try:
        files = emitter(name)(request)
    except EmitError as error:
        raise refusal(error.problems) from None
    if unknown := request.options._unknown():
        raise refusal(unknown)
    return files
