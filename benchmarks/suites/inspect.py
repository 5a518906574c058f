"""`pt2kit inspect`, `validate` and `convert` as whole processes, against `torch.export.load`.

Our time is the least of five runs of the installed command: the interpreter's start,
imports, the read and the printing. torch's is one call of `torch.export.load` in a
process of its own, with torch already imported, which favours torch.
"""

import time
from collections.abc import Iterable

from benchmarks import harness
from benchmarks.harness import LARGEST, Row, milliseconds

RUNS = 5
COMMANDS = (
    "inspect",
    "inspect --json",
    "inspect --graph",
    "validate",
    "convert --to 2.6",
    "convert --to latest",
)


def torch_load_seconds(path: str) -> float:
    import torch

    start = time.perf_counter()
    torch.export.load(path)
    return time.perf_counter() - start


def run() -> Iterable[Row]:
    path = harness.archive_path(LARGEST)
    theirs = harness.in_own_process(torch_load_seconds, path)
    for words in COMMANDS:
        call = [harness.command("pt2kit"), *words.split(), path]
        call += [harness.scratch() / "converted.pt2"] * words.startswith("convert")
        ours = harness.process_seconds([str(word) for word in call], RUNS)
        yield Row(
            f"`pt2kit {words}` on {LARGEST}, against `torch.export.load`",
            theirs / ours,
            f"{milliseconds(ours)} against {milliseconds(theirs)}",
            at_least=20 if words == "inspect" else None,
            headline=(
                "Inspect, as a process | `torch.export.load`"
                if words == "inspect"
                else ""
            ),
        )
