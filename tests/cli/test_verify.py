"""`pt2kit verify`. Each run starts two processes with torch, so there are few."""

import json
import math
import sys
import venv

import ml_dtypes
import numpy as np
import pytest

from pt2kit.archive import Tensor
from pt2kit.tools.verify.differences import compare_results
from tests.command import run
from tests.graph.tampering import Tampered
from tests.migrate.support import convert, fixture
from tests.paths import FIXTURES

MLP = fixture("2.13", "mlp")
NAN, INF = math.nan, math.inf


def result(value, dtype="f4", **changed):
    tensor = Tensor.from_numpy(np.array(value, dtype))
    return {"outputs": {"output": tensor}, "changed": dict.fromkeys(changed, tensor)}


@pytest.mark.parametrize(
    ("a", "b", "largest", "problem"),
    [
        (result([2, NAN, INF]), result([2 + 2**-12, NAN, INF]), 2**-12, None),
        (result([]), result([]), 0, None),
        (result([1, 2]), result([NAN, 2]), 0, "1 of 2 elements differ in a NaN"),
        (result([INF]), result([-INF]), 0, "or an infinity"),
        (result([-1e30, 1]), result([-1e30, 1.5]), 0.5, "beyond the tolerance 0.001"),
        (result([2**-30]), result([2**-29]), 2**-30, "beyond"),
        (result([1j], "c8"), result([-1j], "c8"), 2, "beyond"),
        (*(result([x], ml_dtypes.bfloat16) for x in (1, 1 + 2**-7)), 2**-7, None),
        (result([2**62], "i8"), result([2**62 + 1], "i8"), 1, "1 of 1 elements differ"),
        (result([-128], "i1"), result([127], "i1"), 255, "differ"),
        (result([True], "?"), result([False], "?"), 1, "differ"),
        (result([1, 1]), result([[1, 1]]), None, "float32[2] and float32[1, 2]"),
        (result(1), result(1, "f8"), None, "float32[] and float64[]"),
        (result(1), result(1, count=True), None, "only B changes it"),
    ],
)
def test_differences(a, b, largest, problem):
    found = compare_results(a, b, None)[-1]
    assert (found.largest, found.agrees) == (largest, problem is None)
    assert (problem or "") in (found.problem or "")


def test_a_given_tolerance_replaces_the_default():
    pair = result([1.0]), result([1.25])
    assert [compare_results(*pair, x)[0].agrees for x in (0.2, 0.3)] == [False, True]


def test_the_help_says_that_torch_loads_the_files():
    assert "has torch load a file" in " ".join(run("verify", "-h").stdout.split())


def test_a_python_without_torch_is_named(tmp_path):
    venv.create(tmp_path, symlinks=True)
    python = tmp_path / "bin" / "python"
    message = run("verify", MLP, MLP, "--python", python, exits=1).stderr
    assert f"{python} cannot import torch" in message and "--python" in message


def test_mistakes_are_found_before_anything_runs(tmp_path):
    run("verify", MLP, MLP, "--python", tmp_path / "none", exits=2)
    run("verify", MLP, MLP, *["--python", sys.executable] * 3, exits=2)
    run("verify", MLP, MLP, "--tolerance", "nan", exits=2)
    old = fixture("2.3", "mlp")
    assert "--inputs" in run("verify", old, old, exits=1).stderr
    np.savez(given := tmp_path / "x.npz", other=np.ones(3))
    message = run("verify", MLP, MLP, "--inputs", given, exits=1).stderr
    assert "takes 'x'" in message and "has 'other'" in message
    given.write_text("text")
    assert "not an .npz" in run("verify", MLP, MLP, "--inputs", given, exits=1).stderr


@pytest.mark.torch
def test_writes_to_an_input_are_compared(tmp_path):
    changed = Tampered("mlp")
    changed.nodes[1]["target"] = "torch.ops.aten.relu_.default"
    changed.nodes[1]["inputs"][0]["arg"] = {"as_tensor": {"name": "x"}}
    changed.nodes[2]["inputs"][0]["arg"] = {"as_tensor": {"name": "linear"}}
    (other := tmp_path / "other.pt2").write_bytes(changed.archive())
    report = json.loads(run("verify", MLP, other, "--json", exits=1).stdout)
    output, written = report["calls"][0]["differences"]
    assert not report["agree"] and output["largest"] > 0.01
    assert written["name"] == "args[0] afterwards"
    assert written["problem"] == "only B changes it"


@pytest.mark.torch
def test_an_asserted_guard_refuses_the_same_inputs_on_executorch(tmp_path):
    source, converted = FIXTURES / "faults" / "guarded_1024.pt2", tmp_path / "et.pt2"
    converted.write_bytes(convert(source, "executorch-1.4")[0])
    options = []
    for side in 31, 32:
        np.savez(path := tmp_path / f"{side}.npz", np.ones((side, side), "f4"))
        options += ["--inputs", path]
    report = json.loads(run("verify", source, converted, *options, "--json").stdout)
    accepted, refused = report["calls"]
    assert accepted["errors"] == [None, None] and accepted["differences"]
    assert all("Guard failed" in error for error in refused["errors"])


DOUBLING = """
import torch

library = torch.library.Library("verified", "DEF")
library.define("twice(Tensor x) -> Tensor")
library.impl("twice", lambda x: x * 2, "CompositeExplicitAutograd")
"""


@pytest.mark.torch
def test_saved_inputs_reach_an_imported_operator(tmp_path, monkeypatch):
    import torch

    monkeypatch.chdir(tmp_path)
    (tmp_path / "doubling.py").write_text(DOUBLING)
    changed = Tampered("mlp")
    changed.nodes[1]["target"] = "torch.ops.verified.twice.default"
    changed.nodes[1]["inputs"][0]["name"] = "x"
    (tmp_path / "a.pt2").write_bytes(changed.archive())
    x, options = torch.ones(3, 4), ["--import", "doubling", "--json"]
    for number, saved in enumerate([x, (x,), ((x,), {}), {"x": x}, x.double()]):
        torch.save(saved, f"{number}.pt")
        options += ["--inputs", f"{number}.pt"]
    calls = json.loads(run("verify", "a.pt2", MLP, *options, exits=1).stdout)["calls"]
    [gap] = {call["differences"][0]["largest"] for call in calls[:-1]}
    assert gap > 0.01 and all(calls[-1]["errors"]) and calls[-1]["agrees"]


@pytest.mark.torch
def test_a_joint_graph_has_its_gradients_compared(tmp_path):
    import torch
    from torch.export.experimental import _export_forward_backward

    class Loss(torch.nn.Linear):
        def forward(self, x):
            return super().forward(x).square().sum()

    program = torch.export.export(Loss(2, 2), (torch.ones(3, 2),))
    torch.export.save(_export_forward_backward(program), path := tmp_path / "a.pt2")
    (other := tmp_path / "b.pt2").write_bytes(convert(path, "2.9")[0])
    [call] = json.loads(run("verify", path, other, "--json").stdout)["calls"]
    assert [each["largest"] for each in call["differences"]] == [0, 0, 0]
