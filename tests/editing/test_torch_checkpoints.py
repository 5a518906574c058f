"""Weights from the checkpoints that `torch.save` writes."""

import argparse
import json
import pickle

import pytest

import pt2kit
from pt2kit import graph
from tests.command import run
from tests.editing.support import elements
from tests.editing.test_checkpoints import MLP, NEW, TIED, as_bytes, refusal, replaced

pytestmark = pytest.mark.torch


@pytest.fixture(scope="module")
def torch():
    import torch

    return torch


@pytest.fixture
def state(torch):
    return {name: torch.tensor(array) for name, array in NEW.items()}


def test_a_folder_with_a_file_or_with_shards(torch, state, tmp_path):
    torch.save(state, tmp_path / "pytorch_model.bin")
    torch.save(argparse.Namespace(rate=1), tmp_path / "training_args.bin")
    assert replaced(MLP, tmp_path) == as_bytes(NEW)
    places = {name: f"pytorch_model-{n}.bin" for n, name in enumerate(state)}
    for name, shard in places.items():
        torch.save({name: state[name]}, tmp_path / shard)
    index = tmp_path / "pytorch_model.bin.index.json"
    index.write_text(json.dumps({"weight_map": places}))
    assert "name the one that you mean" in refusal(MLP, tmp_path)
    (tmp_path / "pytorch_model.bin").unlink()
    assert replaced(MLP, tmp_path) == as_bytes(NEW)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_views_and_parameters_give_their_elements(dtype, torch, state, tmp_path):
    def within_a_larger_one(x):
        larger = torch.stack([x.t() * 2, x.t()], -1).contiguous()
        return torch.nn.Parameter(larger.to(getattr(torch, dtype))[..., 1].t())

    views = {name: within_a_larger_one(x) for name, x in state.items()}
    torch.save(views, path := tmp_path / "views.pt")
    wanted = {name: x.detach().float().numpy() for name, x in views.items()}
    assert replaced(MLP, path, cast=True) == as_bytes(wanted)


def test_tied_weights_stay_tied(torch, tmp_path):
    table = torch.randn(7, 4)
    torch.save({"embed.weight": table, "head.weight": table}, tmp_path / "tied.pt")
    embed, head = graph.list_weights(graph.replace_weights(TIED, tmp_path / "tied.pt"))
    assert head.tied_to == embed.name
    assert embed.tensor.tobytes() == table.numpy().tobytes()


def test_a_training_checkpoint_is_told_its_prefix(torch, state, tmp_path):
    optimizer = {"state": {0: {"step": torch.ones(())}}, "param_groups": [{"lr": 1}]}
    saved = {"model": state, "optimizer": optimizer, "epoch": 3}
    torch.save(saved | {"args": argparse.Namespace()}, path := tmp_path / "last.ckpt")
    words = "weights", "replace", MLP, path, "-o", tmp_path / "out.pt2"
    assert "--prefix 'model.='" in run(*words, exits=1).stderr
    done = run(*words, "--prefix", "model.=", "--allow-extra")
    assert "no plain tensors, and are left out: 'args'" in done.stderr
    assert elements(pt2kit.open(tmp_path / "out.pt2")) == as_bytes(NEW)


def test_nothing_is_run(torch, state, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save(state | {"trap": Trap()}, tmp_path / "w.pt", pickle_module=pickle)
    with pytest.warns(UserWarning, match="left out: 'trap'"):
        assert replaced(MLP, tmp_path / "w.pt") == as_bytes(NEW)
    assert not (tmp_path / "ran").exists()


def test_what_is_no_state_dict_is_named(torch, state, tmp_path):
    path, one = tmp_path / "w.pt", torch.ones(1)
    for saved, message in [
        (torch.nn.Linear(1, 1), "save the model's state_dict()"),
        ({"a.b": one, "a": {"b": one}}, "two tensors are called 'a.b'"),
        ({"a" * 600: {"b" * 600: one}}, "past the limit of 1,024"),
        ({name: x.to("meta") for name, x in state.items()}, "is given without data"),
    ]:
        torch.save(saved, path)
        assert message in refusal(MLP, path)
    torch.save(state, path, _use_new_zipfile_serialization=False)
    assert "before torch 1.6" in refusal(MLP, path)


def test_damage_is_found_before_anything_is_written(torch, state, tmp_path):
    torch.save(state, path := tmp_path / "w.pt")
    data, weight = path.read_bytes(), NEW["net.0.weight"].tobytes()
    words = "weights", "replace", MLP, path, "-o", tmp_path / "out.pt2"
    for cast in [], ["--cast"]:
        path.write_bytes(data.replace(weight, weight[::-1]))
        assert "CRC" in run(*words, *cast, exits=1).stderr
    path.write_bytes(data[:-100])
    assert "cut off" in run(*words, exits=1).stderr
    assert not (tmp_path / "out.pt2").exists()
