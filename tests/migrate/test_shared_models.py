"""Real architectures, converted to the installed torch and run at both recorded sizes."""

import importlib.metadata
import sys
from pathlib import Path

import pytest

from proofs.releases.column import run_converted
from proofs.releases.models import unpack_models
from pt2kit import migrate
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
    lacking = {"torch-2.13/mixtral": ("library", "transformers.integrations.moe")}
    assert others in ({}, lacking)
