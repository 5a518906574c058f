"""What the suites share: the programs, the clocks, and one row of the report."""

import atexit
import functools
import json
import lzma
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = ("llama8", "llama80", "llama80_core")
LARGEST = PROGRAMS[-1]


@dataclass(frozen=True)
class Row:
    """One measured figure, and its target if it has one."""

    subject: str
    value: float
    detail: str  # the raw figures behind the value
    at_least: float | None = None
    at_most: float | None = None
    unit: str = "×"
    headline: str = ""  # "job | peer", if it belongs in the headline table
    case: str = ""  # the input. In the docs, rows that differ only in it become one

    @property
    def met(self) -> bool:
        too_low = self.at_least is not None and self.value < self.at_least
        too_high = self.at_most is not None and self.value > self.at_most
        return not (too_low or too_high)


@functools.cache
def scratch() -> Path:
    """A folder that lasts until the process ends."""
    folder = Path(tempfile.mkdtemp(prefix="pt2kit-bench-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@functools.cache
def archive_path(program: str) -> Path:
    """A benchmark program, unpacked to a .pt2 file."""
    path = scratch() / f"{program}.pt2"
    packed = ROOT / "benchmarks" / "programs" / f"{program}.pt2.xz"
    path.write_bytes(lzma.decompress(packed.read_bytes()))
    return path


def best_of(work: Callable[[], object], runs: int) -> float:
    """The least seconds that `work` takes. Freeing its result is not counted."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
        del result
    return min(times)


def process_seconds(command: Sequence[str | Path], runs: int) -> float:
    """The least wall time of a whole process."""
    return best_of(
        lambda: subprocess.run(command, check=True, capture_output=True, cwd=ROOT), runs
    )


def command(name: str) -> Path:
    """An installed command of the environment that runs the benchmark."""
    return Path(sys.executable).with_name(name)


def in_own_process(
    function: Callable[..., Any], *args: object, env: Mapping[str, str] | None = None
) -> Any:
    """Call a module-level function in a fresh interpreter; JSON in, JSON out.

    One peer's live objects would slow every collection of the next.
    """
    call = json.dumps([function.__module__, function.__name__, args], default=str)
    done = subprocess.run(
        [sys.executable, "-m", __name__, call],
        cwd=ROOT,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise RuntimeError(f"{function.__name__}{args} failed:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.{1 if seconds < 0.1 else 0}f} ms"


if __name__ == "__main__":
    import importlib

    module, name, arguments = json.loads(sys.argv[1])
    answer = getattr(importlib.import_module(module), name)(*arguments)
    print("\n" + json.dumps(answer))
