"""Archives converted to one release, and run there."""

import json
import os
import re
import subprocess
import tempfile
import warnings
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import pt2kit
from proofs.releases.models import library_of
from pt2kit.migrate import Release

HERE = Path(__file__).parent
_NAMES_A_LIBRARY = re.compile("these custom operators|needs their classes")


class Outcome(NamedTuple):
    """`verdict` is "ran", "refused" (by pt2kit), "failed" (in torch), "wrong", or
    "library": torch could not load it because a library does not import there."""

    verdict: str
    detail: str
    is_warned: bool = False  # that an operator may differ


def run_converted(
    archives: Sequence[Path],
    release: Release,
    python: Path,
    models: Collection[Path] = (),
) -> dict[Path, Outcome]:
    """Those among the archives that are `models` are judged as their README says."""
    outcomes, converted, warned, told = {}, {}, set(), set()
    with tempfile.TemporaryDirectory() as scratch:
        for number, source in enumerate(archives):
            path = Path(scratch) / f"{number}.pt2"
            try:
                with pt2kit.open(source) as archive:
                    with warnings.catch_warnings(record=True) as caught:
                        warnings.simplefilter("always", pt2kit.KernelWarning)
                        notes = archive.save(path, release)
                    is_own = archive.release == release
            except pt2kit.ConversionError as error:
                outcomes[source] = Outcome("refused", str(error))
                continue
            converted[source] = path
            if any(each.category is pt2kit.KernelWarning for each in caught):
                warned.add(source)
            if is_own or any(map(_NAMES_A_LIBRARY.search, notes)):
                told.add(source)
        for source, (verdict, detail, _) in _run(converted, python, models).items():
            is_untold = verdict == "library" and source not in told
            verdict = "failed" if is_untold else verdict
            outcomes[source] = Outcome(verdict, detail, source in warned)
    return outcomes


def run_unconverted(
    archives: Sequence[Path], python: Path, models: Collection[Path] = ()
) -> dict[Path, Outcome]:
    return _run({source: source for source in archives}, python, models)


def _run(
    files: dict[Path, Path], python: Path, models: Collection[Path]
) -> dict[Path, Outcome]:
    jobs = [
        {
            "archive": str(path),
            "recording": str(source.with_suffix(".npz")),
            "is_model": source in models,
            "library": library_of(source),
        }
        for source, path in files.items()
    ]
    with tempfile.TemporaryDirectory() as scratch:
        answers = Path(scratch) / "answers.json"
        done = subprocess.run(
            [python, "-I", HERE / "run_worker.py", answers],
            input=json.dumps(jobs),
            capture_output=True,
            text=True,
            env={**os.environ, "OMP_NUM_THREADS": "1"},
        )
        if done.returncode:
            raise RuntimeError(
                f"{python} exited with {done.returncode}:\n{done.stderr}"
            )
        verdicts = json.loads(answers.read_text())
    return {src: Outcome(*found) for src, found in zip(files, verdicts, strict=True)}
