"""The generator, as whole processes: the least wall time of a few runs.

The import is timed inside a fresh interpreter, with bytecode cached as after an install.
The synthetic schemas have structs, unions and enums that refer to each other. Each is
generated into an empty folder, and compared with a baseline whose enums lack a member.
"""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import ROOT, Row, best_of, command, process_seconds, scratch

_TIME_IMPORT = "import time; t = time.perf_counter(); import pt2schema; print(time.perf_counter() - t)"
_PAST_A_LIMIT = {
    "size": "#" * 50_000_000,
    "values": "a: [" + "x," * 1_000_000 + "]",
    "nesting": "a: " + "[" * 1_000_000,
    "aliases": "a0: &a0 [x]\n"
    + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 20)),
}


def run() -> Iterator[Row]:
    imports = [
        float(subprocess.check_output([sys.executable, "-c", _TIME_IMPORT]))
        for _ in range(7)
    ]
    yield Row(
        "import pt2schema",
        min(imports) * 1000,
        "bytecode cached",
        at_most=50,
        unit=" ms",
    )
    regen = process_seconds([command("pt2gen"), "generate", "--restamp"], 3)
    yield Row("make regen", regen, "all outputs", at_most=3, unit=" s")
    small, large = _generate_seconds(200, runs=3), _generate_seconds(2000, runs=1)
    yield Row(
        "Time for 2,000 types over 200",
        large / small,
        f"{large:.1f} s, {small:.1f} s",
        at_most=12,
    )
    refusals = {name: _refusal_seconds(text) for name, text in _PAST_A_LIMIT.items()}
    slowest = max(refusals, key=refusals.__getitem__)
    yield Row(
        "Slowest refusal of a schema past a limit",
        refusals[slowest],
        slowest,
        at_most=1,
        unit=" s",
    )


def synthetic_schema(types: int, minor: int) -> str:
    lines = [f"SCHEMA_VERSION: [1, {minor}]"]
    for n in range(types):
        kind = ("enum", "union", "struct", "struct")[n % 4]
        lines += [f"T{n}:", f"  kind: {kind}", "  fields:"]
        if kind == "enum":
            lines += [f"    M{i}: {i}" for i in range(4 + minor)]
        else:
            fields = ("int", "str", f"T{n - 1}", f"List[T{(n * 7 + 3) % types}]")
            lines += [f"    f{i}:\n      type: {x}" for i, x in enumerate(fields)]
    return "\n".join(lines)


def _generate_seconds(types: int, runs: int) -> float:
    old, new = scratch() / f"old{types}.yaml", scratch() / f"new{types}.yaml"
    old.write_text(synthetic_schema(types, 0))
    new.write_text(synthetic_schema(types, 1))

    def generate() -> None:
        out = scratch() / f"package{time.monotonic_ns()}"
        words: list[str | Path] = [command("pt2gen"), "generate", new, "--out", out]
        subprocess.run(
            [*words, "--restamp", "--against", old], check=True, capture_output=True
        )

    return best_of(generate, runs)


def _refusal_seconds(text: str) -> float:
    schema = scratch() / "hostile.yaml"
    schema.write_text(text)

    def refuse() -> None:
        words: list[str | Path] = [
            command("pt2gen"),
            "check",
            schema,
            "--out",
            scratch() / "none",
        ]
        done = subprocess.run(words, capture_output=True, cwd=ROOT)
        if b"limit" not in done.stderr:
            raise RuntimeError(f"not refused by a limit: {done.stderr!r}")

    return best_of(refuse, 3)
