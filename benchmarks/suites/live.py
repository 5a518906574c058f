"""`pt2kit.torch.load` and `save` against `torch.export.load` and `save`.

Each side runs in a process of its own, with torch imported and warmed up by one load and
save of a small fixture. A load is from a file to an ExportedProgram with all of its node
metadata. Both sides then save, to a file, the program that our loader built. The figure
is the least wall time of three runs; on the largest program torch gets one.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from benchmarks.harness import (
    LARGEST,
    PROGRAMS,
    ROOT,
    Row,
    archive_path,
    best_of,
    in_own_process,
    milliseconds,
    scratch,
)

TARGETS = {"load": 5, "save": 4}
_HEADLINES = {
    "load": "Load into torch | `torch.export.load`",
    "save": "Save from torch | `torch.export.save`",
}
_SMALL = ROOT / "tests" / "fixtures" / "torch-2.13" / "dynamic.pt2"


def measure(side: str, paths: dict[str, str], folder: str) -> dict[str, Any]:
    import gc

    import torch

    import pt2kit.torch

    api: Any = pt2kit.torch if side == "ours" else torch.export
    out = Path(folder) / f"saved-by-{side}.pt2"
    api.save(api.load(_SMALL), out)

    def timed(path: str, runs: int) -> dict[str, float]:
        gc.collect()  # the graphs of earlier runs are cyclic garbage
        load = best_of(lambda: api.load(path), runs)
        program = pt2kit.torch.load(path)
        gc.collect()
        return {"load": load, "save": best_of(lambda: api.save(program, out), runs)}

    return {
        name: timed(path, 1 if (side, name) == ("torch", LARGEST) else 3)
        for name, path in paths.items()
    }


def run() -> Iterable[Row]:
    paths = {name: str(archive_path(name)) for name in PROGRAMS}
    ours, theirs = (
        in_own_process(measure, s, paths, scratch()) for s in ("ours", "torch")
    )
    for work, target in TARGETS.items():
        for name in PROGRAMS:
            fast, slow = ours[name][work], theirs[name][work]
            detail = f"{milliseconds(fast)} against {milliseconds(slow)}"
            subject = f"`pt2kit.torch.{work}` against torch's"
            headline = _HEADLINES[work] if name == LARGEST else ""
            least = 15 if (work, name) == ("load", LARGEST) else target
            yield Row(
                subject,
                slow / fast,
                detail,
                at_least=least,
                headline=headline,
                case=name,
            )
