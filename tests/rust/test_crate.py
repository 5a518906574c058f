"""The Rust emitter's refusals, and its crate as a programmer meets it."""

import re
import subprocess
from pathlib import Path

import pytest

from benchmarks.cargo import CRATE, build_program
from tests.conformance.schemas import schema_source
from tests.generator.support import enum, pt2gen, struct, write_schema
from tests.paths import ROOT


def generate(folder, types, name, exits=0):
    schema = write_schema(folder / "schema.yaml", types)
    options = "--emit", "rust", "--out", folder / name, "--restamp"
    return pt2gen("generate", schema, *options, exits=exits).output


def test_an_integer_past_64_bits_is_refused_at_its_place(tmp_path):
    types = {"A": struct(x=("List[int]", [2**63])), "B": enum(LOW=-(2**63) - 1)}
    report = generate(tmp_path, types, "made", exits=1)
    assert len(re.findall(r"schema.yaml:\d+:\d+: error: .* 64 bits", report)) == 2
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("name", ["2d", "a b", "match", "serde"])
def test_a_folder_that_cannot_name_a_crate_is_refused(tmp_path, name):
    assert "name of a Rust crate" in generate(tmp_path, {"A": struct()}, name, exits=1)


@pytest.mark.slow
def test_the_behaviour_beyond_conformance(tmp_path):
    generate(tmp_path, schema_source("features"), "behaviour_types")
    source = Path(__file__).with_name("behaviour.rs").read_text()
    crates = {"behaviour_types": tmp_path / "behaviour_types", "serde": "1"}
    program = build_program(tmp_path, "behaviour", source, crates | {"serde_json": "1"})
    subprocess.run([program], check=True, timeout=120)


@pytest.mark.slow
def test_the_code_in_the_docs(tmp_path):
    page = (ROOT / "docs/generator/rust.md").read_text(encoding="utf-8")
    [source] = re.findall(r"^```rust\n(.*?)^```", page, re.M | re.S)
    program = build_program(tmp_path, "docs", source, {"pt2schema": CRATE})
    subprocess.run([program], check=True)
