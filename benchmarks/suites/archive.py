"""Opening and saving a 5 GB archive.

The small archive is `llama8`. The large one has the same program and members, with
each storage grown so that they add up to 5 GB. Opening counts `open`, the program and
the list of tensors: the least of 600 runs of each archive, taken in turn. A second row
adds a numpy view of each tensor, which faults in one page of every member.
Memory is the peak resident size of a fresh process, mapped pages included. Saving is
timed once, beside a plain copy of the file; both end with an fsync. The conversion,
which puts all weights in one pickle payload, streams to the null device.
"""

import dataclasses
import os
import random
import resource
import shutil
import sys
import time
from collections.abc import Iterable
from functools import partial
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
    seconds, peak = in_own_process(saving, large, scratch() / "saved.pt2", None)
    (scratch() / "saved.pt2").unlink()
    detail = f"{seconds:.1f} s; the copy {copy_seconds:.1f} s"
    yield Row("Save 5 GB: time against a file copy", seconds / copy_seconds, detail)
    yield _memory_row("Save 5 GB", peak)
    _, peak = in_own_process(saving, large, os.devnull, "2.7")
    yield _memory_row("Convert 5 GB to torch 2.7", peak)
    large.unlink()


def _memory_row(work: str, peak: int) -> Row:
    return Row(
        f"{work}: peak memory", peak / MB, "whole process", at_most=200, unit=" MB"
    )


def _opening(small: Path, large: Path) -> Iterable[Row]:
    for views, work, limit in ((False, "Open", 1.25), (True, "Open and view", None)):
        base, seconds = in_own_process(opening_times, views, small, large)
        detail = f"{milliseconds(seconds)}; small {milliseconds(base)}"
        subject = f"{work} 5 GB against small: time"
        yield Row(subject, seconds / base, detail, at_most=limit)
    small_peak, peak = (in_own_process(opening_memory, path) for path in (small, large))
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


def _open_all(path: str, views: bool) -> object:
    with pt2kit.open(path) as archive:
        tensors = archive.tensors().values()
        return archive.program(), [t.numpy() if views else t for t in tensors]


def opening_times(views: bool, *paths: str) -> list[float]:
    works = [partial(_open_all, path, views) for path in paths]
    rounds = [[best_of(work, 1) for work in works] for _ in range(600)]
    return [min(times) for times in zip(*rounds, strict=True)]


def opening_memory(path: str) -> int:
    _open_all(path, views=False)
    return _peak_memory()


def saving(path: str, target: str, release: str | None) -> tuple[float, int]:
    start = time.perf_counter()
    with pt2kit.open(path) as archive:
        archive.save(target, release)
    return time.perf_counter() - start, _peak_memory()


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
