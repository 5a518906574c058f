"""The column of the installed torch in the table of docs/toolkit/releases.md."""

import io
import sys
from pathlib import Path

import pytest
import torch

import pt2kit
import pt2kit.torch
from proofs.releases import further_cases, run_worker
from proofs.releases.column import run_converted, run_unconverted
from pt2kit import migrate
from tests.graph.tampering import Tampered
from tests.migrate.support import convert, fixture
from tests.paths import FIXTURES, case_id, corpus
from tests.torch_support import assert_runs, executorch_load, torch_load

pytestmark = pytest.mark.torch

PYTHON = Path(sys.executable)
INSTALLED = migrate.parse_release(torch.__version__)


def not_run(outcomes):
    return {
        case_id(p): found for p, found in outcomes.items() if found.verdict != "ran"
    }


def test_every_archive_of_the_corpus_runs_once_converted():
    archives = corpus("torch-*/*.pt2")
    outcomes = run_converted(archives, INSTALLED, PYTHON)
    assert len(outcomes) == len(archives) > 300
    assert not_run(outcomes) == {}


def test_the_runner_notices_failures_and_wrong_results(tmp_path):
    unguarded, other = Tampered("derived_dim"), Tampered("mlp")
    unguarded.program["guards_code"] = []
    other.nodes[1]["target"] = "torch.ops.aten.relu.default"
    paths = [fixture("2.4", "mlp")]
    for case, changed in ("derived_dim", unguarded), ("mlp", other):
        paths.append(tmp_path / f"{case}.pt2")
        paths[-1].write_bytes(changed.archive())
        recording = fixture("2.13", case).with_suffix(".npz")
        (tmp_path / recording.name).write_bytes(recording.read_bytes())
    verdicts = [outcome.verdict for outcome in run_unconverted(paths, PYTHON).values()]
    assert verdicts == ["failed", "wrong", "wrong"]


def test_a_missing_library_excuses_no_other_failure(tmp_path):
    (damaged := tmp_path / "damaged.pt2").write_bytes(b"not an archive")
    verdict, _ = run_worker.judge_model(str(damaged), damaged, "no_such_library")
    assert verdict == "failed"


@pytest.mark.parametrize(
    "case",
    ["mlp", "cond", "constants", "dynamic", "nonfinite", "const_input", "no_grad"],
)
def test_executorch_runs_what_torch_saved(case):
    source = fixture("2.13", case)
    assert_runs(executorch_load(convert(source, "executorch-1.4")[0]), source)


def test_executorch_loads_a_program_with_a_preserved_signature():
    new = Tampered("mlp")
    root, inner = new.module["module_call_graph"][:2]
    inner["signature"] = root["signature"] | {"inputs": new.graph["inputs"][-1:]}
    data, notes = convert(new.archive(), "executorch-1.4")
    assert "dropped the preserved call signatures of submodules" in notes
    assert_runs(executorch_load(data), fixture("2.13", "mlp"))


def test_executorch_still_checks_a_relation():
    data, _ = convert(fixture("2.13", "derived_dim"), "executorch-1.4")
    with pytest.raises(RuntimeError, match="to be equal to 5"):
        executorch_load(data).module()(torch.zeros(4), torch.zeros(7))


def test_torch_runs_what_executorch_saved_in_the_aten_dialect():
    source = fixture("executorch-1.4", "aten_dialect")
    theirs = executorch_load(source)
    ours = torch_load(convert(source, INSTALLED)[0])
    args, kwargs = theirs.example_inputs
    results = (program.module()(*args, **kwargs) for program in (ours, theirs))
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("case", ["edge_mlp", "delegate_xnnpack"])
def test_executorch_1_4_loads_what_1_6_saved(case):
    data, _ = convert(fixture("executorch-1.6", case), "executorch-1.4")
    ours, theirs = map(executorch_load, (data, fixture("executorch-1.4", case)))
    targets = ([str(node.target) for node in p.graph.nodes] for p in (ours, theirs))
    assert next(targets) == next(targets)


@pytest.mark.parametrize(
    ("case", "by_way_of"),
    [("masked_row_2.13", "2.3"), ("rms_half_2.13", "2.4"), ("sdpa_view_2.4", "2.7")],
)
def test_rewrites_keep_the_recorded_outputs(case, by_way_of):
    """`make releases` runs them on the releases that need the rewrites."""
    source = FIXTURES / "faults" / f"{case}.pt2"
    rewritten, _ = convert(source, by_way_of)
    assert_runs(torch_load(convert(rewritten, INSTALLED)[0]), source)


def test_load_rewrites_and_warns_too():
    source = FIXTURES / "faults" / "sdpa_view_2.4.pt2"
    with pytest.warns(pt2kit.KernelWarning, match="scaled_dot_product") as caught:
        assert_runs(pt2kit.torch.load(source), source)
    assert [w.filename for w in caught if w.category is pt2kit.KernelWarning] == [
        __file__
    ]
    with pytest.raises(pt2kit.ConversionError, match="scaled_dot_product"):
        pt2kit.torch.load(source, strict=True)


def test_a_live_program_is_checked_for_the_release_it_is_saved_for():
    program = torch.export.export(torch.nn.Softshrink(), (torch.ones(2),))
    pt2kit.torch.save(program, io.BytesIO(), strict=True)
    with pytest.raises(pt2kit.ConversionError, match="softshrink"):
        pt2kit.torch.save(program, io.BytesIO(), release="2.4", strict=True)


@pytest.mark.parametrize("name", ["inplace_2.13", "sum_dims_2.7", "true_guard_2.13"])
def test_what_is_rewritten_for_an_old_release_still_runs(name):
    source = FIXTURES / "faults" / f"{name}.pt2"
    assert_runs(convert(convert(source, "2.4")[0], INSTALLED)[0], source)


def test_rewritten_writes_and_guards_do_what_the_originals_did(tmp_path):
    """Down to 2.4 and up again. `make releases` runs them on 2.4 itself."""
    paths = []
    for case in *further_cases.mutation_cases(), *further_cases.guard_cases():
        further_cases.write(case, tmp_path)
        paths.append(path := tmp_path / f"{case.name}.pt2")
        path.write_bytes(convert(path, "2.4")[0])
    assert not_run(run_converted(paths, INSTALLED, PYTHON)) == {}
    counting = torch_load(convert(paths[0], INSTALLED)[0]).module()
    ones = torch.ones(3, 3)
    assert [counting(ones, ones)[0].tolist() for _ in "ab"] == [[1, 2, 2], [1, 3, 3]]


def test_a_guard_on_a_tensors_item_is_asserted():
    program = torch.export.export(torch.nn.Tanh(), (torch.ones(1),))
    program._guards_code = ["L['input'].item() > 0.5"]
    torch.export.save(program, saved := io.BytesIO())
    old, _ = convert(saved.getvalue(), "2.4")
    module = torch_load(convert(old, INSTALLED)[0]).module()
    assert module(torch.ones(1)) == torch.ones(1).tanh()
    with pytest.raises(RuntimeError, match="Guard failed"):
        module(torch.zeros(1))


@pytest.mark.filterwarnings("ignore::pt2kit.KernelWarning")
def test_grouped_heads_are_repeated_for_a_release_without_enable_gqa(tmp_path):
    [case] = [x for x in further_cases.operator_cases() if x.name == "grouped_query"]
    further_cases.write(case, tmp_path)
    data, notes = convert(source := tmp_path / "grouped_query.pt2", "2.4")
    assert any("in place of enable_gqa" in note for note in notes)
    assert_runs(convert(data, INSTALLED)[0], source)
