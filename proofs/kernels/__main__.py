"""Run torch's operators on each release, and record where they differ.

Writes src/pt2kit/migrate/kernels/differences.tsv. Needs Linux, and torch to make the cases.
"""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from proofs.kernels.table import write_differences
from proofs.releases.environments import python_with
from pt2kit.migrate.releases import TORCH_RELEASES

WORKER = Path(__file__).with_name("worker.py")
SETTINGS = {
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # Memory that a kernel leaves unwritten then reads as zeros, on every release.
    "GLIBC_TUNABLES": "glibc.malloc.perturb=255:glibc.malloc.tcache_count=0",
}


def measure(python: Path, cases: Path, answers: Path) -> None:
    """LAPACK complains of each NaN on standard output, so that is dropped."""
    command: list[str | Path] = [python, "-I", WORKER, cases, answers]
    environment = os.environ | SETTINGS
    subprocess.run(command, check=True, env=environment, stdout=subprocess.DEVNULL)


def read_answers(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        while file.peek(1):
            yield pickle.load(file)


def main() -> None:
    parser = argparse.ArgumentParser("python -m proofs.kernels", description=__doc__)
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="keep and reuse the environments there"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        cases = Path(scratch) / "cases"
        command = [sys.executable, "-m", "proofs.kernels.cases", str(cases)]
        subprocess.run(command, check=True)
        for release in TORCH_RELEASES:
            with python_with(release, options.keep) as python:
                measure(python, cases, Path(scratch) / str(release))
            print(f"measured {release.title}", file=sys.stderr, flush=True)
        each = (
            read_answers(Path(scratch) / str(release)) for release in TORCH_RELEASES
        )
        answers = zip(*each, strict=True)
        write_differences(TORCH_RELEASES, pickle.loads(cases.read_bytes()), answers)


if __name__ == "__main__":
    main()
