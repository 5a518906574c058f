"""One column of the table: archives converted to one release, and run there."""

import json
import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pt2kit
from pt2kit.migrate import Release

HERE = Path(__file__).parent


class Outcome(NamedTuple):
    """`verdict` is "ran", "refused" (by pt2kit), "failed" (in torch) or "wrong"."""

    verdict: str
    detail: str


def run_converted(
    archives: Sequence[Path], release: Release, python: Path
) -> dict[Path, Outcome]:
    outcomes, converted = {}, {}
    with tempfile.TemporaryDirectory() as scratch:
        for number, source in enumerate(archives):
            try:
                with pt2kit.open(source) as archive:
                    archive.save(path := Path(scratch) / f"{number}.pt2", release)
                converted[source] = path
            except pt2kit.ConversionError as error:
                outcomes[source] = Outcome("refused", str(error))
        return outcomes | _run(converted, python)


def run_unconverted(archives: Sequence[Path], python: Path) -> dict[Path, Outcome]:
    return _run({source: source for source in archives}, python)


def _run(files: dict[Path, Path], python: Path) -> dict[Path, Outcome]:
    jobs = [(str(path), str(src.with_suffix(".npz"))) for src, path in files.items()]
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
