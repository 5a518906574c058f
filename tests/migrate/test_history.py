"""The steps and the table of releases keep up with schemas/."""

import itertools
import json
import shutil

import pytest
import yaml

import pt2kit
import pt2schema
from pt2kit import migrate
from pt2kit.migrate.steps import EXECUTORCH_STEPS, TORCH_STEPS
from tests.generator.support import pt2gen
from tests.migrate.support import fixture, text_of
from tests.paths import ROOT, case_id, quick_corpus

SCHEMAS = ROOT / "schemas"


def frozen(folder):
    paths = folder.glob("*.yaml")
    return {tuple(map(int, path.stem.split("."))): path for path in paths}


def breaking_changes(schemas):
    for older, newer in itertools.pairwise(sorted(schemas)):
        diff = pt2gen("diff", schemas[older], schemas[newer], "--json")
        for change in json.loads(diff.stdout)["changes"]:
            if change["bump"] in ("major", "error"):
                yield newer, change["path"]


def covered(steps):
    return {(step.newer, path) for step in steps for path in step.covers}


def test_each_breaking_change_of_torch_has_a_step():
    schemas = {pt2schema.SCHEMA_VERSION: ROOT / "schema.yaml"} | frozen(
        SCHEMAS / "torch"
    )
    assert set(breaking_changes(schemas)) == covered(TORCH_STEPS)


def test_each_breaking_change_of_executorch_has_a_step():
    changes = breaking_changes(frozen(SCHEMAS / "executorch"))
    assert set(changes) == covered(EXECUTORCH_STEPS)


def test_a_new_breaking_change_would_be_noticed(tmp_path):
    schema = yaml.safe_load(
        shutil.copy(SCHEMAS / "torch/8.20.yaml", tmp_path / "8.20.yaml").read_text()
    )
    del schema["Node"]["fields"]["metadata"]
    schema["SCHEMA_VERSION"] = [9, 0]
    (tmp_path / "9.0.yaml").write_text(yaml.safe_dump(schema, sort_keys=False))
    uncovered = set(breaking_changes(frozen(tmp_path))) - covered(TORCH_STEPS)
    assert uncovered == {((9, 0), "Node.metadata")}


def test_each_release_that_is_written_has_a_frozen_schema_and_a_way_down():
    for release in migrate.RELEASES:
        known = frozen(SCHEMAS / release.family)
        assert (release.schema_version in known) == release.writable
    oldest = min(frozen(SCHEMAS / "torch"))
    assert all(step.down for step in TORCH_STEPS if step.newer > oldest)


@pytest.mark.parametrize("path", quick_corpus("*-*/*mlp.pt2"), ids=case_id)
def test_the_writer_is_told_from_the_content(path):
    data, expected = text_of(path), path.parent.name.removeprefix("torch-")
    reordered = json.dumps(json.loads(data), sort_keys=True, indent=1).encode()
    for text in data, reordered, b"\xef\xbb\xbf" + data:
        assert migrate.detect_release(text) == expected


def test_operators_do_not_decide_the_writer():
    data = text_of(fixture("executorch-1.4", "aten_dialect"))
    assert b"executorch.exir" not in data
    assert migrate.detect_release(data) == "executorch-1.4"


@pytest.mark.parametrize(
    ("minor", "torch_version", "expected"),
    [
        (5, "2.7.0.dev20250110", "2.7"),
        (8, "2.9.0.dev20250701", "2.8"),
        (19, "2.12.0a0+git", "2.12"),
        (20, "2.15.1+cpu", "2.15"),
        (20, "2.31.0", "2.16"),
        (20, "unheard of", "2.12"),
        (21, "2.17.0", "2.16"),
    ],
)
def test_a_nightly_counts_as_the_nearest_release(minor, torch_version, expected):
    tree = {"schema_version": {"major": 8, "minor": minor}}
    data = json.dumps(tree | {"torch_version": torch_version}).encode()
    assert migrate.detect_release(data) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2.10", "2.10"),
        ("torch-2.6", "2.6"),
        ("2.6.0+cu124", "2.6"),
        (" LATEST ", "2.16"),
        ("executorch-1.4", "executorch-1.4"),
    ],
)
def test_release_names(text, expected):
    assert str(migrate.parse_release(text)) == expected


@pytest.mark.parametrize("text", ["", "2", "2.0", "3.1", "executorch-2.6", 2.10])
def test_an_unknown_release_is_refused(text):
    with pytest.raises(pt2kit.Error, match="release"):
        migrate.parse_release(text)
