"""The generated C++ against torch's own header and simdjson, on the largest program.

Each is built by `g++ -O2`, and decodes and encodes once in a fresh process. They take
turns, and the least processor time of each counts. Memory is the rise of the peak
resident size while decoding. simdjson only parses, into its untyped document.
"""

import importlib.util
import json
import resource
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import LARGEST, ROOT, Row, milliseconds, scratch
from benchmarks.suites.codec import program_json

GENERATED = ROOT / "generated" / "cpp" / "pt2schema"
SOURCES = ROOT / "benchmarks" / "cpp"
TURNS = 9


def compile_seconds(*arguments: str | Path) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = ["g++", "-std=c++17", "-O2", f"-I{GENERATED}", *arguments]
    subprocess.run(command, check=True, cwd=scratch())
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def run() -> Iterator[Row]:
    torch = importlib.util.find_spec("torch")
    assert torch and torch.origin
    source = compile_seconds("-c", GENERATED / "pt2schema.cpp", "-o", "pt2schema.o")
    needs = {
        "ours": ["pt2schema.o"],
        "torch": [f"-I{Path(torch.origin).with_name('include')}", "-std=c++20"],
        "simdjson": ["-lsimdjson"],
    }
    for name, flags in needs.items():
        compile_seconds(SOURCES / f"{name}.cpp", *flags, "-o", name)
    path = program_json(LARGEST)
    turns = [
        {x: json.loads(subprocess.check_output([scratch() / x, path])) for x in needs}
        for _ in range(TURNS)
    ]

    def pair(peer: str, figure: str) -> tuple[float, float]:
        ours, theirs = (min(x[name][figure] for x in turns) for name in ("ours", peer))
        return ours, theirs

    for step, target in (("decode", 10), ("encode", 8)):
        ours, theirs = pair("torch", step)
        detail = f"{milliseconds(ours)} against {milliseconds(theirs)}"
        subject = f"C++ {step}, speed against torch's header"
        headline = f"{step.title()} JSON in C++ | torch's header"
        yield Row(subject, theirs / ours, detail, at_least=target, headline=headline)
    ours, theirs = pair("simdjson", "decode")
    detail = f"{milliseconds(ours)} against {milliseconds(theirs)}"
    yield Row("C++ decode, time against simdjson", ours / theirs, detail, at_most=1.5)
    ours, theirs = pair("torch", "memory")
    detail = f"{ours / 1e6:.0f} MB against {theirs / 1e6:.0f} MB"
    yield Row("C++ memory against torch's header", ours / theirs, detail, at_most=1 / 3)

    (scratch() / "include.cpp").write_text('#include "pt2schema.h"\n')
    include = min(compile_seconds("-c", "include.cpp") for _ in range(3))
    detail = f"the source file takes {source:.1f} s, once"
    yield Row("C++ header, time to include", include, detail, at_most=1, unit=" s")
