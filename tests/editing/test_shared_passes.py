"""A sample of `make passes`: real architectures cut, pinned, pruned, and run by torch."""

import pytest

from proofs.releases.models import unpack_models

pytestmark = [pytest.mark.shared, pytest.mark.filterwarnings("ignore::UserWarning")]


@pytest.mark.parametrize(
    ("release", "model"),
    [("2.13", "llama_kv"), ("2.13", "train_bn_core"), ("2.4", "resnet18")],
)
def test_the_results_compute_what_the_original_did(release, model, tmp_path):
    from proofs.passes import check_model

    paths = unpack_models(tmp_path, [model])
    [path] = [x for x in paths if x.parent.name == f"torch-{release}"]
    done = check_model(path)
    assert {label.split()[0] for label in done} == {"cut", "prune", "strip", "pin"}
