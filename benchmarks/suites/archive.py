"""Opening and saving a 5 GB archive.

The small archive is `llama8`. The large one has the same program and members, with
each storage grown so that they add up to 5 GB. Each figure comes from a fresh process.
Opening counts `open`, the program, and a numpy view of every tensor: the least of 20
runs. Memory is the peak resident size of the whole process, mapped pages included.
Saving is timed once, beside a plain copy of the file; both end with an fsync.
"""

import dataclasses
import os
import random
import resource
import shutil
import sys
import time
from collections.abc import Iterable
from pathlib import Path

import pt2kit
from benchmarks.harness import (
    Row,
    archive_path,
    best_of,
    in_own_process,
    milliseconds,
    scratch,
)

LARGE_BYTES = 5_000_000_000
MB = 1_000_000


def run() -> Iterable[Row]:
    small, large = archive_path("llama8"), scratch() / "large.pt2"
    in_own_process(grow, small, large)
    yield from _opening(small, large)
    copy_seconds = in_own_process(plain_copy, large, scratch() / "copy.pt2")
    for label, release in (("as it is", None), ("converted to 2.7", "2.7")):
        seconds, peak = in_own_process(saving, large, scratch() / "saved.pt2", release)
        subject = f"Save 5 GB {label}"
        yield Row(
            f"{subject}: peak memory",
            peak / MB,
            "whole process",
            at_most=200,
            unit=" MB",
        )
        detail = f"{seconds:.1f} s; the copy {copy_seconds:.1f} s"
        yield Row(
            f"{subject}: time against a file copy", seconds / copy_seconds, detail
        )
    large.unlink()


def _opening(small: Path, large: Path) -> Iterable[Row]:
    small_seconds, small_peak = in_own_process(opening, small)
    seconds, peak = in_own_process(opening, large)
    detail = f"{milliseconds(seconds)}; small {milliseconds(small_seconds)}"
    yield Row(
        "Open 5 GB against small: time", seconds / small_seconds, detail, at_most=1.25
    )
    detail = f"{peak / MB:.0f} MB; small {small_peak / MB:.0f} MB"
    yield Row(
        "Open 5 GB against small: peak memory", peak / small_peak, detail, at_most=1.25
    )


def grow(small: str, large: str) -> None:
    with pt2kit.open(small) as archive:
        tensors = archive.tensors()
        data = random.Random(0).randbytes(LARGE_BYTES // len(tensors) // 64 * 64 + 64)
        archive.set_tensors(
            {
                name: dataclasses.replace(tensor, storage=pt2kit.Storage(data))
                for name, tensor in tensors.items()
            }
        )
        archive.save(large)


def opening(path: str) -> tuple[float, int]:
    def work() -> object:
        with pt2kit.open(path) as archive:
            return archive.program(), [t.numpy() for t in archive.tensors().values()]

    return best_of(work, 20), _peak_memory()


def saving(path: str, target: str, release: str | None) -> tuple[float, int]:
    start = time.perf_counter()
    with pt2kit.open(path) as archive:
        archive.save(target, release)
    seconds = time.perf_counter() - start
    assert os.path.getsize(target) >= LARGE_BYTES
    os.unlink(target)
    return seconds, _peak_memory()


def plain_copy(path: str, target: str) -> float:
    start = time.perf_counter()
    with open(path, "rb") as source, open(target, "wb") as copy:
        shutil.copyfileobj(source, copy, 4 << 20)
        copy.flush()
        os.fsync(copy.fileno())
    seconds = time.perf_counter() - start
    os.unlink(target)
    return seconds


def _peak_memory() -> int:
    if sys.platform == "linux":  # where ru_maxrss starts from the parent's peak
        status = Path("/proc/self/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
