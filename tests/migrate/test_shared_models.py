"""Real architectures, converted to the installed torch and run at both recorded sizes."""

import importlib.metadata
import sys
from pathlib import Path

import pytest

import pt2kit
from proofs.releases.column import run_converted
from proofs.releases.models import unpack_models
from pt2kit import migrate
from tests.migrate.support import convert
from tests.paths import case_id

pytestmark = pytest.mark.shared


def test_every_model_runs_once_converted(tmp_path):
    installed = migrate.parse_release(importlib.metadata.version("torch"))
    models = unpack_models(tmp_path)
    assert len(models) >= 48
    outcomes = run_converted(models, installed, Path(sys.executable), models)
    others = {
        case_id(path): x[:2] for path, x in outcomes.items() if x.verdict != "ran"
    }
    assert others == {}


def test_a_written_cache_is_detached_for_loaders_that_do_not(tmp_path):
    [path] = unpack_models(tmp_path, ["llama_staticcache"])
    cache = "m.model.model.layers.0.self_attn.lifted_tensor_2"
    for release, requires_grad in ("2.4", False), ("2.5", True):
        tensors = pt2kit.open(convert(path, release)[0]).tensors()
        assert tensors[cache].requires_grad == requires_grad


@pytest.mark.parametrize(
    ("model", "release", "named"),
    [
        ("mixtral", "2.7", "custom operators: 'transformers.grouped_mm_fallback"),
        ("torchao_int8", "2.16", "torch 2.16 needs their classes"),
    ],
)
def test_a_note_names_what_the_target_must_have(model, release, named, tmp_path):
    [path] = unpack_models(tmp_path, [model])
    assert any(named in note for note in convert(path, release)[1])
