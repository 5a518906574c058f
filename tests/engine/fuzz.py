"""The differential fuzzer, under AddressSanitizer and UBSan: `make fuzz`.

Each seed stands for one schema and its inputs, so `--seed N --inputs 20000` repeats a
failure. Of every 25 seeds, one takes the project's own schema and one that of
`language.py`. Every fourth takes the portable build.
"""

import argparse
import collections
import contextlib
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from pt2gen.diagnostics import Refusal
from pt2gen.frontend import parse_schema
from tests.engine import language, support
from tests.generator.random_schemas import random_schema
from tests.generator.support import generate, schema_text
from tests.paths import ROOT

INPUTS_OF_A_SCHEMA = 20_000


def accepted_schema(rng, size=5, whole_language=False):
    """About one random schema in a hundred has a default that the generator refuses."""
    while True:
        schema = random_schema(rng, size, whole_language)
        with contextlib.suppress(Refusal):
            parse_schema("schema.yaml", schema_text(schema).encode())
            return schema


def schema_of(seed):
    if seed % 25 == 1:
        return language.SCHEMA
    if seed % 25:
        return accepted_schema(random.Random(seed), 8, whole_language=True)
    head = yaml.safe_load((ROOT / "schema.yaml").read_bytes())
    return {name: body for name, body in head.items() if isinstance(body, dict)}


def fuzz_schema(seed, count, env):
    with tempfile.TemporaryDirectory() as folder:
        schema = schema_of(seed)
        generate(Path(folder), schema)
        Path(folder, "schema.json").write_text(json.dumps(schema))
        worker = ["-m", "tests.engine.fuzz_worker", folder, str(seed), str(count)]
        done = subprocess.run(
            [sys.executable, *worker], env=env, cwd=ROOT, capture_output=True, text=True
        )
    assert done.returncode == 0, f"seed {seed} failed:\n{done.stderr}"
    return json.loads(done.stdout)


def fuzz(folder, first_seed, inputs, per_schema=INPUTS_OF_A_SCHEMA):
    """Yields the counts so far, after each schema."""
    builds = [
        support.build_engine(folder / name, *support.SANITIZERS, *flags)
        for name, flags in (("native", []), ("portable", [support.PORTABLE]))
    ]
    variables = support.sanitizer_variables()
    counts = collections.Counter()
    while counts["inputs"] < inputs:
        seed = first_seed + counts["schemas"]
        env = support.environment(builds[seed % 4 == 3], **variables)
        counts.update(
            fuzz_schema(seed, min(per_schema, inputs - counts["inputs"]), env)
        )
        counts["schemas"] += 1
        yield counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", type=int, default=10_000_000)
    parser.add_argument("--seed", type=int, default=0, help="of the first schema")
    options = parser.parse_args()
    counts = {}
    with tempfile.TemporaryDirectory() as folder:
        for counts in fuzz(Path(folder), options.seed, options.inputs):
            print(f"{counts['inputs']:,} inputs", file=sys.stderr)
    for name, count in sorted(counts.items()):
        print(f"{count:>12,}  {name}")


if __name__ == "__main__":
    main()
