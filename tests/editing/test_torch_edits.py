"""torch and ExecuTorch load what the edits write, and compute the same."""

import io
import os

import pytest
import torch
from safetensors.torch import load_file, save_file

import pt2kit
from pt2kit import graph
from tests.editing.support import EDGE, HARMLESS_EDITS, HEAD, holding, saved
from tests.paths import FIXTURES, case_id, corpus
from tests.torch_support import assert_runs, executorch_load, torch_load

pytestmark = [pytest.mark.torch, pytest.mark.filterwarnings("ignore")]

CORPUS = corpus("torch-*/*.pt2")
# Trying each edit alone on the whole corpus takes minutes, so it is asked for.
EXHAUSTIVE = bool(os.environ.get("PT2KIT_EVERY_EDIT"))
SOME = [
    FIXTURES / f"torch-{release}" / f"{case}.pt2"
    for release, case in [("2.1", "constants"), ("2.6", "cond"), ("2.13", "views")]
]


@pytest.mark.parametrize("path", CORPUS, ids=case_id)
def test_after_all_edits_in_a_row_the_outputs_are_the_recorded(path, tmp_path):
    archive = pt2kit.open(path)
    for edit in HARMLESS_EDITS.values():
        archive = saved(edit(archive, tmp_path))
    assert_runs(archive.tobytes("2.13"), path)


@pytest.mark.parametrize("edit", HARMLESS_EDITS)
@pytest.mark.parametrize("path", CORPUS if EXHAUSTIVE else SOME, ids=case_id)
def test_after_one_edit_the_outputs_are_the_recorded(path, edit, tmp_path):
    edited = saved(HARMLESS_EDITS[edit](pt2kit.open(path), tmp_path))
    assert_runs(edited.tobytes("2.13"), path)


@pytest.mark.parametrize("case", ["delegate_nested", "delegate_xnnpack", "cond"])
def test_executorch_loads_each_edit(case, tmp_path):
    source = pt2kit.open(EDGE / f"{case}.pt2")
    targets = [str(n.target) for n in executorch_load(source.tobytes()).graph.nodes]
    names = ("strip debug", "strip modules", "move devices", "replace weights")
    edited = [HARMLESS_EDITS[name](source, tmp_path) for name in names]
    for archive in (*edited, graph.strip_weights(source)):
        program = executorch_load(archive.tobytes())
        assert [str(node.target) for node in program.graph.nodes] == targets


def test_a_stripped_program_still_decomposes_and_unflattens():
    path = HEAD / "attention.pt2"
    program = torch_load(graph.strip_debug(pt2kit.open(path)).tobytes())
    assert_runs(program.run_decompositions(), path)
    assert "qkv" in dict(torch.export.unflatten(program).named_modules())


@pytest.mark.parametrize("release", ["2.8", "2.13"])
def test_stripped_weights_load_as_meta_tensors(release):
    source = pt2kit.open(FIXTURES / f"torch-{release}" / "views.pt2")
    state = torch_load(graph.strip_weights(source).tobytes()).state_dict
    assert {name: (t.shape, t.is_meta) for name, t in state.items()} == {
        name: (tensor.shape, True) for name, tensor in source.tensors().items()
    }


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = torch.nn.Conv2d(2, 4, 3).to(memory_format=torch.channels_last)
        self.up, self.down = torch.nn.Linear(4, 4), torch.nn.Linear(4, 4)
        self.down.weight = self.up.weight

    def forward(self, x):
        x = self.conv(x).mean((2, 3)) + torch.ones(4, device=x.device)
        with torch.autocast(x.device.type, torch.bfloat16):
            return self.down(self.up(x))


def exported(model, *args):
    buffer = io.BytesIO()
    torch.export.save(torch.export.export(model, args), buffer)
    return pt2kit.open(buffer.getvalue())


def test_another_models_checkpoint_gives_that_models_outputs(tmp_path):
    torch.manual_seed(0)
    x, first, second = torch.randn(1, 2, 5, 5), Net(), Net()
    state = {name: t.contiguous().clone() for name, t in second.state_dict().items()}
    save_file(state, tmp_path / "in.safetensors")
    result = graph.replace_weights(exported(first, x), tmp_path / "in.safetensors")
    result = HARMLESS_EDITS["move devices"](result, tmp_path)
    program = torch_load(result.tobytes())
    torch.testing.assert_close(program.module()(x), second(x))
    up, down = (program.state_dict[f"{name}.weight"] for name in ("up", "down"))
    assert up.data_ptr() == down.data_ptr()
    graph.export_weights(result, tmp_path / "out.safetensors")
    torch.testing.assert_close(load_file(tmp_path / "out.safetensors"), state)


def test_a_program_exported_on_meta_runs_once_it_is_moved_and_filled():
    def build():
        return torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.LayerNorm(2))

    real, x = build(), torch.randn(4, 3)
    archive = graph.move_devices(exported(build().to("meta"), x.to("meta")), "cpu")
    state = {name: tensor.numpy() for name, tensor in real.state_dict().items()}
    program = torch_load(graph.replace_weights(archive, state).tobytes())
    torch.testing.assert_close(program.module()(x), real(x))


@pytest.mark.parametrize("source", ["float64", "float32", "bfloat16", "float16"])
@pytest.mark.parametrize(
    "target", ["float32", "bfloat16", "float16", "float8_e4m3fn", "float8_e5m2"]
)
def test_a_cast_rounds_as_torch_does(source, target):
    def held(values):
        data = values.view(torch.uint8).numpy().tobytes()
        name = str(values.dtype).removeprefix("torch.")
        return pt2kit.Tensor(name, tuple(values.shape), pt2kit.Storage(data))

    noise = torch.randn(20_000, generator=torch.Generator().manual_seed(0)).double()
    values = (noise * torch.logspace(-9, 1, 20_000)).to(getattr(torch, source))
    expected = values.to(getattr(torch, target))
    program = holding(w=held(torch.zeros_like(expected)))
    result = graph.replace_weights(program, {"w": held(values)}, cast=True)
    assert result.tensors()["w"].tobytes() == held(expected).tobytes()
