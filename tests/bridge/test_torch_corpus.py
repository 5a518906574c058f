"""The corpus: its cases exported afresh, and its archives from every release."""

import functools
import importlib.util
import json

import pytest
import torch

import pt2kit.torch
from proofs.live.round_trip import check_round_trips, saved
from tests.paths import FIXTURES, case_id, corpus
from tests.torch_support import (
    assert_runs,
    recorded,
    recorded_call,
    register_demo_operators,
    torch_load,
)

pytestmark = pytest.mark.torch

CASES = corpus("torch-2.13/*.pt2")


@functools.cache
def corpus_script():
    spec = importlib.util.spec_from_file_location("cases", FIXTURES / "make_torch.py")
    script = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(script)
    return script


def export_case(name):
    script = corpus_script()
    torch.manual_seed(0)
    if name == "custom_op":  # the script would define the operator a second time
        register_demo_operators()
        model = script.module(lambda self, x: torch.ops.demo.twice(x) + 1)
        return torch.export.export(model, (torch.randn(3),))
    case = script.CASES[name]()
    program = torch.export.export(
        case["model"],
        case["args"],
        case.get("kwargs"),
        dynamic_shapes=case.get("dynamic_shapes"),
    )
    return program.run_decompositions() if case.get("decompose") else program


def test_every_case_of_the_script_has_an_archive():
    assert {path.stem for path in CASES} == set(corpus_script().CASES)


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_case_round_trips_with_torch_both_ways(case):
    program = export_case(case.stem)
    outcome = check_round_trips(
        program, recorded_call(case), recorded(case)[1], exact=False
    )
    assert outcome.torch_runs == (case.stem != "odd_names")
    if not outcome.torch_runs:
        assert_runs(torch_load(saved(program)), case)
        assert_runs(pt2kit.torch.load(saved(program, torch.export.save)), case)


@pytest.mark.parametrize("release", corpus("torch-*"), ids=lambda p: p.name)
def test_every_archive_of_a_release_loads_and_runs(release):
    register_demo_operators()
    cases = sorted(release.glob("*.pt2"))
    assert len(cases) >= 18
    for case in cases:
        extra_files = {}
        assert_runs(pt2kit.torch.load(case, extra_files=extra_files), case)
        facts = json.loads(case.with_suffix(".json").read_text(encoding="utf-8"))
        assert extra_files == facts["extra_files"]


@pytest.mark.parametrize("case", corpus("torch-*/derived_dim.pt2"), ids=case_id)
def test_a_relation_between_sizes_is_checked_whichever_release_wrote_it(case):
    loaded = pt2kit.torch.load(case)
    for program in loaded, torch_load(saved(loaded)):
        module = program.module()
        assert module(torch.ones(6), torch.ones(7)).shape == (12,)
        with pytest.raises((AssertionError, RuntimeError)):
            module(torch.ones(6), torch.ones(9))
