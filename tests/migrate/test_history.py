"""The steps and the table of releases keep up with schemas/."""

import json

import pytest

import pt2kit
import pt2schema
from pt2kit import migrate
from pt2kit.migrate.history import migrations_of
from tests.migrate.support import fixture, text_of
from tests.paths import ROOT, case_id, quick_corpus

SCHEMAS = ROOT / "schemas"


def frozen(folder):
    paths = folder.glob("*.yaml")
    return {tuple(map(int, path.stem.split("."))): path for path in paths}


@pytest.mark.parametrize("family", ["torch", "executorch"])
def test_each_step_up_by_hand_has_a_way_down(family):
    functions = migrations_of(family).functions
    assert {v for v, _ in functions[True]} == {v for v, _ in functions[False]}


@pytest.mark.parametrize("release", ["2.3", "2.4", "2.5", "2.6", "2.8"])
@pytest.mark.parametrize("name", ["mlp", "cond"])
def test_the_generated_package_reads_as_the_toolkit_does(release, name):
    data = text_of(fixture(release, name))
    version = migrate.read_stamp(data).version
    program = pt2schema.loads(data, pt2schema.ExportedProgram, version=version)
    assert program.graph_module == migrate.read_program(data).graph_module


def test_each_release_that_is_written_has_a_frozen_schema():
    for release in migrate.RELEASES:
        known = frozen(SCHEMAS / release.family)
        assert (release.schema_version in known) == release.writable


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
