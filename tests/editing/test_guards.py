"""Guards that the shapes imply can be dropped, and no others."""

import pytest

import pt2kit
from pt2kit import graph
from tests.command import run
from tests.paths import FIXTURES


def test_a_shared_size_needs_no_guard(tmp_path):
    source, out = FIXTURES / "faults" / "shared_dim_2.13.pt2", tmp_path / "out.pt2"
    run("validate", "--no-pickle", source, exits=1)
    run("edit", source, out, "--strip-implied-guards")
    run("validate", "--no-pickle", "--strict", out)
    assert graph.diff(source, out).same


@pytest.mark.parametrize("case", ["faults/guarded_1024", "torch-2.13/derived_dim"])
def test_a_guard_that_alone_checks_something_stays(case):
    with pytest.warns(UserWarning, match="still needs the guards"):
        edited = graph.strip_implied_guards(FIXTURES / f"{case}.pt2")
    assert edited.program().guards_code
    assert graph.diff(FIXTURES / f"{case}.pt2", edited).same


def test_without_sample_inputs_torch_checks_a_derived_size_by_itself():
    archive = pt2kit.open(FIXTURES / "torch-2.13" / "derived_dim.pt2")
    archive.set_sample_inputs(None)
    assert graph.strip_implied_guards(archive).program().guards_code == []
