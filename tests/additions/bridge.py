"""The bridge refuses what it was not taught. test_schema_edits.py runs this in its copy."""

import re
from functools import partial

import pytest
import torch

import pt2kit
import pt2kit.torch
import pt2schema as s
from pt2kit import schema_check
from tests.additions import uses
from tests.additions.commands import WEIGHT_FIELDS, each_use, weight_with_field
from tests.graph.tampering import Tampered
from tests.paths import FIXTURES


@each_use
def test_load_refuses_it_by_name(use, tmp_path):
    _, used = use.files(tmp_path)
    with pytest.raises(pt2kit.Error, match=re.escape(use.addition)):
        pt2kit.torch.load(used)


def test_a_use_in_a_subgraph_is_refused(tmp_path):
    def use(program):
        next(s.walk(program, s.GraphArgument)).graph.nodes[0].trial_note = "x"

    with pytest.raises(pt2kit.Error, match=r"as_graph\.graph.*Node\.trial_note"):
        pt2kit.torch.load(uses.write(tmp_path / "used.pt2", "cond", use))


@pytest.mark.parametrize("addition", WEIGHT_FIELDS)
def test_a_use_in_the_weights_config_is_refused(addition, tmp_path):
    with pytest.raises(pt2kit.Error, match=addition):
        pt2kit.torch.load(weight_with_field(tmp_path / "used.pt2", addition))


def test_a_taught_addition_loads(tmp_path, monkeypatch):
    monkeypatch.setattr(schema_check, "TAUGHT_TO_BRIDGE", {"Node.trial_note"})
    used = uses.write(tmp_path / "used.pt2", "mlp", partial(uses.note_on, s.Node))
    assert pt2kit.torch.load(used).module()(torch.ones(3, 4)).shape == (3, 2)


def test_a_dtype_that_torch_has_needs_only_its_row(tmp_path):
    use = partial(uses.set_on_result, dtype=s.ScalarType.UINT4, requires_grad=False)
    loaded = pt2kit.torch.load(uses.write(tmp_path / "used.pt2", "mlp", use))
    again = pt2kit.torch.from_torch(loaded).program()
    meta = uses.top(again).tensor_values[uses.first_result(again)]
    assert meta.dtype is s.ScalarType.UINT4


@pytest.mark.parametrize("case", ["mlp", "cond", "dynamic"])
def test_other_programs_go_both_ways_with_torch(case, tmp_path):
    ours = pt2kit.torch.load(FIXTURES / "torch-2.13" / f"{case}.pt2")
    pt2kit.torch.save(ours, tmp_path / "out.pt2")
    assert b"trial" not in (tmp_path / "out.pt2").read_bytes()
    theirs = torch.export.load(tmp_path / "out.pt2")
    args, kwargs = ours.example_inputs
    results = [program.module()(*args, **kwargs) for program in (ours, theirs)]
    torch.testing.assert_close(*results)


def test_a_use_in_a_delegate_is_refused():
    def use(module):
        inner = module["original_module"]["graph_module"]["graph"]
        inner["nodes"][0]["trial_note"] = "x"

    archive = Tampered("delegate_xnnpack", "executorch-1.4")
    archive.change_delegate(use)
    with pytest.raises(pt2kit.Error, match=r"Node\.trial_note"):
        pt2kit.torch.load(archive.archive())
