"""Run an emitter, and turn whatever goes wrong into diagnostics."""

import contextlib
import traceback
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from pt2gen.compat.languages import Concern
from pt2gen.compat.pairing import Pairing
from pt2gen.compat.rules import Change
from pt2gen.diagnostics import Diagnostic, Refusal, quoted
from pt2gen.emit.registry import EmitterName, loaded
from pt2gen.emit.request import EmitError, Files, Problem, Request
from pt2gen.files import shown
from pt2gen.frontend import Source
from pt2gen.model import Position
from pt2gen.ownership import MANIFEST, is_inside

_OWN = Path(__file__).parent.parent


def run_emitter(
    emitter: EmitterName, request: Request, source: Source, folder: Path
) -> Files:
    with _reporting(emitter, source, shown(folder), request.templates):
        if request.templates:
            from pt2gen.emit.render import check_overrides

            check_overrides(request.templates)
        with loaded(emitter) as emit:
            files = emit(request)
        if problems := [*request.options._unknown(), *_result_problems(files)]:
            raise EmitError(*problems)
    return files


def concerns_of(emitters: Iterable[EmitterName]) -> list[Concern]:
    """The diff rules that these outputs add. With no output known, Python's."""
    concerns: list[Concern] = []
    for emitter in dict.fromkeys(emitters) or [EmitterName()]:
        with _reporting(emitter), loaded(emitter) as emit:
            concerns += (_guarded(x, emitter) for x in getattr(emit, "concerns", ()))
    return concerns


def _guarded(concern: Concern, emitter: EmitterName) -> Concern:
    def guarded(pairing: Pairing) -> list[Change]:
        with _reporting(emitter):
            return list(concern(pairing))

    return guarded


@contextlib.contextmanager
def _reporting(
    emitter: EmitterName,
    source: Source | None = None,
    folder: str = "",
    templates: Path | None = None,
) -> Iterator[None]:
    def diagnostic(problem: Problem) -> Diagnostic:
        if source and problem.at:
            return source.diagnostic(problem.at, problem.message, problem.fix)
        return Diagnostic(problem.message, folder, fix=problem.fix)

    try:
        yield
    except EmitError as error:
        raise Refusal(*map(diagnostic, error.problems)) from None
    except Refusal:
        raise
    except (Exception, SystemExit) as error:
        if not emitter.is_built_in:
            raise Refusal(_plug_in_failure(emitter.name, error, folder)) from None
        if templates is None:
            raise
        message = f"the {emitter.name} output fails with these templates: {error}"
        raise Refusal(Diagnostic(message, shown(templates))) from None


def _plug_in_failure(name: str, error: BaseException, folder: str) -> Diagnostic:
    message = f"the emitter {quoted(name)} failed: {type(error).__name__}: {error}"
    if isinstance(error, SyntaxError) and error.filename:
        at = Position(error.lineno or 1, error.offset or 1)
        line = (error.text or "").rstrip()
        return Diagnostic(message, shown(Path(error.filename)), at, line)
    frames = [
        x
        for x in traceback.extract_tb(error.__traceback__)
        if not Path(x.filename).is_relative_to(_OWN)
        and not x.filename.startswith("<")
        and Path(x.filename).parent.name != "importlib"
        and x.filename != contextlib.__file__
    ]
    if not frames:
        return Diagnostic(message, folder, fix="write it as `def emit(request)`")
    last = [x for x in frames if x.filename == frames[0].filename][-1]
    calls = tuple(f"{shown(Path(x.filename))}:{x.lineno}, in {x.name}" for x in frames)
    at = Position(last.lineno or 1, 1)
    return Diagnostic(
        message, shown(Path(last.filename)), at, last.line or "", calls[-8:]
    )


def _result_problems(files: object) -> Iterator[Problem]:
    if not isinstance(files, Mapping):
        fix = "return each file's text by its name: {'types.ts': text}"
        yield Problem(f"the emitter returned a {type(files).__name__}", fix=fix)
        return
    # Some file systems ignore case.
    folders = {
        str(x) for name in files for x in PurePosixPath(str(name).lower()).parents
    }
    taken = {MANIFEST, *folders}
    for name, text in files.items():
        start = f"the emitter's file {quoted(str(name))}"
        if not isinstance(name, str) or not is_inside(name):
            fix = "name it by text such as `src/types.ts`"
            yield Problem(f"{start} is not a plain path inside its folder", fix=fix)
        elif name.lower() in taken:
            yield Problem(f"{start} has the name of another file or folder")
        elif not isinstance(text, str):
            yield Problem(f"{start} must be text, but is a {type(text).__name__}")
        else:
            text.encode()  # a lone surrogate fails here, where it is reported
        taken.add(str(name).lower())
