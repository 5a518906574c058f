"""Real programs, through the C++ for torch's schema and through the example."""

import collections
import random
import subprocess
import zipfile
from pathlib import Path
from unittest import mock

import pytest

import pt2kit
import pt2schema
from tests.conformance.programs import (
    MLP,
    check_programs,
    other_programs,
    program_json,
    since,
)
from tests.cpp.building import torch_program
from tests.paths import FIXTURES, ROOT, corpus


@pytest.fixture(scope="module")
def rewrite(tmp_path_factory):
    source = Path(__file__).with_name("rewrite.cpp")
    return torch_program(tmp_path_factory.mktemp("cpp"), "clang++", source)


@pytest.mark.slow
def test_the_fixtures_come_back_as_they_were(rewrite):
    check_programs(rewrite, corpus("torch-*/*.pt2"))


@pytest.mark.shared
def test_other_programs_come_back_as_they_were(rewrite):
    check_programs(rewrite, other_programs())


def zipped_again(path, target, change=lambda name, data: data, **options):
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(target, "w", **options) as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
        new.comment = b"PK\5\6 is how an end record starts"
    return target


# One test, so that parallel workers do not each build the example.
@pytest.mark.slow
def test_the_example(tmp_path):
    source = ROOT / "examples" / "cpp" / "inspect.cpp"
    program = torch_program(tmp_path, "g++", source, "-D_GLIBCXX_ASSERTIONS")

    def run(*arguments):
        return subprocess.run([program, *arguments], capture_output=True, text=True)

    _check_sums(run)
    _check_operators(run)
    _check_archives(run, tmp_path / "other.pt2")


def _check_sums(run):
    checked = 0
    for stem in ("mlp", "views", "tied", "dtypes"):
        for path in since(9, corpus(f"torch-*/{stem}.pt2")):
            with pt2kit.open(path) as archive:
                for name, weight in archive.weights().items():
                    done = run(path, name)
                    if "cannot sum" not in done.stderr:
                        total = weight.numpy().astype(float).sum()
                        assert float(done.stdout.split()[-1]) == pytest.approx(
                            total, rel=1e-5, abs=1e-9
                        ), (path, name)
                        checked += 1
    assert checked > 50


def _check_operators(run):
    path = FIXTURES / "torch-2.13" / "cond.pt2"
    program = pt2schema.loads(program_json(path), pt2schema.ExportedProgram)
    counts = collections.Counter(
        x.target for x in pt2schema.walk(program, pt2schema.Node)
    )
    lines = [x for x in run(path).stdout.splitlines() if not x.startswith("sum of")]
    assert lines == [f"{counts[target]} {target}" for target in sorted(counts)]


def _check_archives(run, other):
    expected = run(MLP).stdout
    assert run(zipped_again(MLP, other)).stdout == expected
    with mock.patch.object(zipfile, "ZIP64_LIMIT", 0):
        wide = zipped_again(MLP, other).read_bytes()
    assert b"PK\6\6" in wide and run(other).stdout == expected

    deflated = zipped_again(MLP, other, compression=zipfile.ZIP_DEFLATED)
    assert "is compressed" in run(deflated).stderr
    short = zipped_again(MLP, other, lambda name, x: x[:4] if "weight_" in name else x)
    assert "reaches past its storage" in run(short).stderr
    first = (b'"use_pickle": false', b'"use_pickle": true', 1)
    pickled = zipped_again(MLP, other, lambda _, data: data.replace(*first))
    assert "sum of net.0.bias" in run(pickled).stdout
    assert "2.9 or later" in run(FIXTURES / "torch-2.7" / "mlp.pt2").stderr

    rng, refused = random.Random(0), 0
    for _ in range(200):
        data = bytearray(wide)
        for _ in range(4):
            data[rng.randrange(wide.index(b"PK\1\2"), len(wide))] = rng.choice([0, 255])
        other.write_bytes(data[: rng.choice([None, None, rng.randrange(len(data))])])
        done = run(other)
        assert done.stdout == expected or done.stderr.startswith("error: ")
        refused += done.returncode
    assert 50 < refused < 200
