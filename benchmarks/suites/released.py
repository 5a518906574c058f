"""Today's code against the released commit, each with its own C engine.

The two take turns, and the least time of each counts. Commands are whole processes. A
small file shows the start-up, and the largest program everything else.
"""

import functools
import os
import runpy
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from benchmarks.harness import (
    LARGEST,
    ROOT,
    Row,
    archive_path,
    best_of,
    command,
    in_own_process,
    milliseconds,
    scratch,
)

RELEASED = "39f4bf1"
SMALL = ROOT / "tests" / "fixtures" / "torch-2.13" / "mlp.pt2"
SLOWEST = 1.1
_FOLDERS = "codegen", "templates", "generated", "src", "engine"

Environment = Mapping[str, str]


@functools.cache
def released_environment() -> Environment:
    """Its folders go before today's on the path."""
    (folder := scratch() / "released").mkdir()
    tar = subprocess.check_output(["git", "archive", RELEASED, *_FOLDERS], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=tar, cwd=folder, check=True)
    runpy.run_path(str(folder / "engine" / "build.py"))["build"](folder / "engine")
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder], check=True)
    return {"PYTHONPATH": os.pathsep.join(str(folder / name) for name in _FOLDERS)}


def by_turns(
    measure: Callable[[Environment], Mapping[str, float]], turns: int, most: float
) -> Iterator[Row]:
    rounds = [(measure({}), measure(released_environment())) for _ in range(turns)]
    for subject in rounds[0][0]:
        now, then = (min(pair[side][subject] for pair in rounds) for side in (0, 1))
        detail = f"{milliseconds(now)} against {milliseconds(then)}"
        yield Row(subject, now / then, detail, at_most=most)


def commands(
    calls: Mapping[str, Sequence[str | Path]], env: Environment
) -> dict[str, float]:
    def call(words: Sequence[str | Path]) -> object:
        line, whole = [command("pt2kit"), *words], {**os.environ, **env}
        return subprocess.run(line, env=whole, check=True, capture_output=True)

    return {x: best_of(functools.partial(call, calls[x]), 1) for x in calls}


def functions(path: str, old: str) -> dict[str, float]:
    import pt2kit
    import pt2schema as s
    from pt2kit import graph, migrate

    archive = pt2kit.open(path)
    data, program = archive.program_bytes(), archive.program()
    old_data = Path(old).read_bytes()
    engine = "C engine" if s.ENGINE == "c" else "Python codec"
    works: dict[str, Callable[[], object]] = {
        f"{engine}: decode": lambda: s.loads(data, s.ExportedProgram),
        f"{engine}: encode": lambda: s.dumps(program),
    }
    if s.ENGINE == "c":
        works["Reading the format of torch 2.1"] = lambda: migrate.read_program(
            old_data
        )
        works["`canonicalize`"] = lambda: graph.canonicalize(program)
    return {name: _least_seconds(work) for name, work in works.items()}


def live(path: str, output: str) -> dict[str, float]:
    from pt2kit.torch import load, save

    save(load(SMALL), output)
    program = load(path)
    return {
        "`pt2kit.torch.load`": _least_seconds(lambda: load(path)),
        "`pt2kit.torch.save`": _least_seconds(lambda: save(program, output)),
    }


def _least_seconds(work: Callable[[], object]) -> float:
    end, least = time.monotonic() + 0.2, best_of(work, 2)
    while time.monotonic() < end:
        least = min(least, best_of(work, 1))
    return least


def run() -> Iterator[Row]:
    # Late: the released code imports this module too, and lacks what that one needs.
    from benchmarks.suites.migrate import as_torch_2_1, converted

    if subprocess.run(["git", "cat-file", "-e", RELEASED], cwd=ROOT).returncode:
        print(f"  Left out: this clone lacks commit {RELEASED}")
        return
    short = {
        f"`pt2kit {x}` of a small file": [x, SMALL]
        for x in ("inspect", "validate", "hash")
    }
    yield from by_turns(functools.partial(commands, short), 30, 0.5)

    path, output = archive_path(LARGEST), scratch() / "written.pt2"
    long: dict[str, Sequence[str | Path]] = {
        f"`pt2kit {x}`": [*x.split(), path, *[output] * x.startswith("convert")]
        for x in (
            "inspect",
            "inspect --graph",
            "validate",
            "hash",
            "convert --to 2.6",
            "convert --to latest",
        )
    }
    long["`pt2kit diff`"] = ["diff", path, path]
    yield from by_turns(functools.partial(commands, long), 10, SLOWEST)

    (old := scratch() / "torch-2.1.json").write_bytes(as_torch_2_1(converted("2.3")))
    for pure in "0", "1":

        def called(env: Environment, pure: str = pure) -> Mapping[str, float]:
            env = {**env, "PT2GEN_PURE_PYTHON": pure}
            return dict(in_own_process(functions, path, old, env=env))

        yield from by_turns(called, 10 if pure == "0" else 4, SLOWEST)
    yield from by_turns(
        lambda env: in_own_process(live, path, output, env=env), 2, SLOWEST
    )
