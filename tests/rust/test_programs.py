"""Real programs, through the crate for torch's schema and through the example."""

import collections
import subprocess

import numpy as np
import pytest

import pt2kit
import pt2schema
from benchmarks.cargo import CRATE, TARGET, build_program, cargo, copy_example
from tests.conformance.programs import check_programs, program_json, since
from tests.paths import FIXTURES, corpus, shared_files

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
    models = shared_files("models/torch-*/*.pt2.xz")
    check_programs(rewrite, models + shared_files("corpus/torch-*/*.pt2"))


@pytest.mark.slow
def test_the_example(tmp_path):
    cargo(copy_example(tmp_path), "build")

    def run(*arguments):
        command = [TARGET / "debug" / "inspect", *arguments]
        return subprocess.run(command, capture_output=True, text=True)

    checked = 0
    for path in since(9, [*corpus("torch-*/mlp.pt2"), *corpus("torch-*/views.pt2")]):
        with pt2kit.open(path) as archive:
            for name, weight in archive.weights().items():
                if (values := weight.numpy()).dtype == np.float32:
                    total = float(run(path, name).stdout.split()[-1])
                    assert total == pytest.approx(values.sum(dtype=float), abs=1e-5)
                    checked += 1
    assert checked > 30

    cond = FIXTURES / "torch-2.13" / "cond.pt2"
    program = pt2schema.loads(program_json(cond), pt2schema.ExportedProgram)
    nodes = pt2schema.walk(program, pt2schema.Node)
    counts = collections.Counter(node.target for node in nodes)
    lines = [f"{counts[target]} {target}" for target in sorted(counts)]
    assert run(cond).stdout.splitlines()[:-1] == lines
    assert "no float32 weight" in run(cond, "missing").stderr
    assert "2.9 or later" in run(FIXTURES / "torch-2.7" / "mlp.pt2").stderr
