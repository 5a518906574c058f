"""Sound files with odd names, with no program, or from a newer release."""

import json

import numpy as np
import pytest

import pt2kit
from pt2kit import graph
from tests.archive.support import (
    MLP,
    PROGRAM,
    altered,
    fixture,
    members_of,
    zipped,
)
from tests.command import run
from tests.paths import FIXTURES

FAULTS = FIXTURES / "faults"
KEYS = [
    "./a",
    "../a",
    "a",
    "/a",
    "b//c",
    "b\\c",
    "b/c",
    "desktop.ini",
    "__MACOSX/a",
    "C:a",
    "../archive_format",
]


@pytest.mark.parametrize(
    ("case", "key"), [("extra_dot", "./config.json"), ("extra_up", "../config.json")]
)
def test_torchs_key_comes_back(case, key):
    assert list(pt2kit.open(FAULTS / f"{case}.pt2").extra_files) == [key]


@pytest.mark.parametrize("release", ["2.7", "2.13"])
def test_any_key_survives_saving_and_merging(release):
    archive, files = pt2kit.open(MLP), {key: key.encode() for key in KEYS}
    archive.extra_files = files
    again = pt2kit.open(archive.tobytes(release))
    assert dict(again.extra_files) == files
    merged = graph.merge_programs(graph.rename_program(MLP, None, "other"), again)
    assert dict(pt2kit.open(merged.tobytes()).extra_files) == files


def test_a_desktops_own_files_are_no_extra_files():
    litter = {"extra/.DS_Store": b"\0\0\0\1Bud1", "extra/": b"", "extra/sub/": b""}
    assert not pt2kit.open(zipped(members_of(MLP) | litter, "m/")).extra_files


@pytest.mark.parametrize("top", ["v:1/", "v:/", "../", "a b/"])
def test_the_top_folder_is_only_the_files_name(top):
    assert (
        pt2kit.open(zipped(members_of(MLP), top)).tobytes()
        == pt2kit.open(MLP).tobytes()
    )


PACKAGE = {
    "archive_format": b"pt2",
    "archive_version": b"0",
    "data/aotinductor/model/k.wrapper.so": b"\x7fELF",
    "data/aotinductor/model/k.kernel_metadata.json": b"{}",
    "data/aotinductor/model/k.wrapper_metadata.json": b'{"AOTI_DEVICE_KEY": "cpu"}',
    "extra/units.json": b"{}",
}


def test_a_compiled_package_opens(tmp_path):
    path, out = tmp_path / "package.pt2", tmp_path / "out.pt2"
    path.write_bytes(zipped(PACKAGE, "package/"))
    archive = pt2kit.open(path)
    assert archive.programs == []
    assert dict(archive.extra_files) == {"units.json": b"{}"}
    [(name, model)] = archive.compiled_models().items()
    assert (name, model.metadata) == ("model", {"AOTI_DEVICE_KEY": "cpu"})
    assert archive.read_member(model.members[1].name) == b"\x7fELF"
    assert "AOTI_DEVICE_KEY" in run("inspect", path).stdout
    assert [finding.code for finding in graph.validate(path)] == ["no-program"]
    run("edit", path, out, "--remove-extra", "units.json")
    assert pt2kit.open(out).compiled_models() == archive.compiled_models()
    for words in [
        ("hash", path),
        ("weights", path),
        ("inspect", "--graph", path),
        ("view", path, "-o", tmp_path / "page.html"),
        ("canonicalize", path, out),
        ("edit", path, out, "--strip-weights"),
    ]:
        assert "no exported program" in run(*words, exits=1).stderr
    assert "no program" in run("convert", path, out, "--to", "2.7", exits=1).stderr


def test_an_archive_that_lost_its_program_is_no_package():
    members = members_of(MLP) | PACKAGE
    del members[PROGRAM]
    with pytest.raises(pt2kit.FormatError, match="no exported program"):
        pt2kit.open(zipped(members, "m/"))


def from_the_future(tree):
    tree["schema_version"]["minor"] = 99
    tree["graph_module"]["graph"]["nodes"][0]["inputs"][0]["arg"] = {"as_later": 1}


@pytest.mark.filterwarnings("always")
def test_a_newer_file_is_called_newer_and_its_weights_work(tmp_path):
    path, out, weights = (
        tmp_path / "m.pt2",
        tmp_path / "out.pt2",
        tmp_path / "w.safetensors",
    )
    path.write_bytes(altered(MLP, {PROGRAM: from_the_future}))
    result = run("validate", path)
    assert "[newer-schema]" in result.stdout and "8.99" in result.stdout
    assert "8.99" in run("hash", path, exits=1).stderr
    listed = run("weights", path)
    assert listed.stdout == run("weights", MLP).stdout and "8.99" in listed.stderr
    run("weights", "export", path, weights)
    run("edit", path, out, "--strip-weights", "--strip-sample-inputs")
    run("weights", "replace", out, weights, "-o", out)
    filled = pt2kit.open(out)
    assert json.loads(filled.program_bytes()) == json.loads(members_of(path)[PROGRAM])
    for name, tensor in pt2kit.open(MLP).tensors().items():
        assert filled.tensors()[name].tobytes() == tensor.tobytes()


@pytest.mark.filterwarnings("ignore::pt2kit.FormatWarning")
def test_a_newer_file_can_still_be_damaged():
    def damage(tree):
        from_the_future(tree)
        del tree["graph_module"]["graph"]["nodes"][1]["target"]

    codes = [
        finding.code for finding in graph.validate(altered(MLP, {PROGRAM: damage}))
    ]
    assert codes == ["newer-schema", "schema"]


@pytest.mark.filterwarnings("always")
def test_a_state_dict_fills_what_was_stripped_of_a_state_dict(tmp_path):
    source, out = FAULTS / "nonpersistent_2.13.pt2", tmp_path / "out.pt2"
    refill = (
        "weights",
        "replace",
        out,
        FAULTS / "nonpersistent_state_dict.safetensors",
        "-o",
        out,
    )
    run("edit", source, out, "--strip-state-dict")
    assert not any(x.has_data for x in pt2kit.open(out).weights().values())
    assert run(*refill).stderr == ""
    assert graph.diff(source, out).same
    run("edit", source, out, "--strip-weights")
    assert "--strip-state-dict" in run(*refill, exits=1).stderr
    assert "still have no data" in run(*refill, "--allow-missing").stderr


def test_a_constant_does_not_keep_the_weight_that_it_views():
    archive = pt2kit.open(fixture("2.13/constants"))
    weight = pt2kit.Tensor.from_numpy(np.arange(100, dtype=np.uint8))
    view = pt2kit.Tensor("uint8", (2,), weight.storage, offset=7)
    archive._set_tables({"weight": weight}, {"view": view}, "model")
    kept = graph.strip_weights(archive, state_dict_only=True).tensors()["view"]
    assert bytes(kept.storage.buffer) == bytes([7, 8])
