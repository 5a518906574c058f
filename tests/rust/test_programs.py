"""Real programs, through the crate for torch's schema and through the example."""

import collections
import subprocess

import pytest

import pt2kit
import pt2schema
from benchmarks.cargo import CRATE, TARGET, build_program, cargo, copy_example
from tests.conformance.programs import (
    check_programs,
    other_programs,
    program_json,
    since,
)
from tests.paths import FIXTURES, corpus

REWRITE = """
use std::io::{self, Read, Write};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut data = Vec::new();
    io::stdin().read_to_end(&mut data)?;
    let program = pt2schema::loads::<pt2schema::ExportedProgram>(&data)?;
    Ok(io::stdout().write_all(&pt2schema::dumps(&program)?)?)
}
"""


@pytest.fixture
def rewrite(tmp_path):
    return build_program(tmp_path, "rewrite", REWRITE, {"pt2schema": CRATE})


@pytest.mark.slow
def test_the_fixtures_come_back_as_they_were(rewrite):
    check_programs(rewrite, corpus("torch-*/*.pt2"))


@pytest.mark.shared
def test_other_programs_come_back_as_they_were(rewrite):
    check_programs(rewrite, other_programs())


@pytest.mark.slow
def test_the_example(tmp_path):
    cargo(copy_example(tmp_path), "build")

    def run(*arguments):
        command = [TARGET / "debug" / "inspect", *arguments]
        return subprocess.run(command, capture_output=True, text=True)

    checked = collections.Counter()
    stems = ("mlp", "views", "dtypes")
    for path in since(9, [x for x in corpus("torch-*/*.pt2") if x.stem in stems]):
        with pt2kit.open(path) as archive:
            for name, weight in archive.weights().items():
                if weight.dtype in ("float32", "bfloat16"):
                    total = float(run(path, name).stdout.split()[-1])
                    assert total == pytest.approx(
                        weight.numpy().astype(float).sum(), abs=1e-5
                    )
                    checked[weight.dtype] += 1
    assert checked["float32"] > 30 and checked["bfloat16"]

    cond = FIXTURES / "torch-2.13" / "cond.pt2"
    program = pt2schema.loads(program_json(cond), pt2schema.ExportedProgram)
    nodes = pt2schema.walk(program, pt2schema.Node)
    counts = collections.Counter(node.target for node in nodes)
    lines = [f"{counts[target]} {target}" for target in sorted(counts)]
    assert run(cond).stdout.splitlines()[:-1] == lines
    assert 'no weight "missing"' in run(cond, "missing").stderr
    for old in ("torch-2.7", "torch-2.8"):
        assert "2.9 or later" in run(FIXTURES / old / "mlp.pt2").stderr
