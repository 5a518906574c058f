"""Ordinary mistakes, and inputs that would give an output which torch cannot use."""

import subprocess
import sys
import zipfile

import numpy as np
import pytest

import pt2kit
from pt2kit import graph
from tests.command import run
from tests.paths import FIXTURES

MLP = FIXTURES / "torch-2.13" / "mlp.pt2"


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def with_first_weight(data):
    """The MLP with other bytes, or none, for its first weight."""
    with zipfile.ZipFile(MLP) as old, zipfile.ZipFile("in.pt2", "w") as new:
        for name in old.namelist():
            content = data if name.endswith("weight_0") else old.read(name)
            if content is not None:
                new.writestr(name, content)
    return "in.pt2"


@pytest.mark.parametrize(
    ("data", "cause"), [(None, "missing"), (b"12345678", "too short")]
)
def test_a_damaged_weight_is_not_passed_on(tmp_path, data, cause):
    source = with_first_weight(data)
    assert cause in run("convert", source, "o.pt2", "--to", "2.13", exits=1).stderr
    assert cause in run("edit", source, "o.pt2", "--strip-debug", exits=1).stderr
    assert not (tmp_path / "o.pt2").exists()
    assert "damaged" in run("weights", source).stdout


def test_an_emptied_weight_gets_a_note():
    result = run("convert", with_first_weight(b""), "o.pt2", "--to", "2.13")
    assert "as zeros, since they have no data: 'net.0.weight'" in result.stderr


@pytest.mark.parametrize("bias", [np.zeros(8), np.zeros(9, np.float32)])
def test_a_weight_that_does_not_fit_gets_a_note(bias):
    archive = pt2kit.open(MLP)
    archive.set_tensors({**archive.tensors(), "net.0.bias": bias})
    [note] = archive.save("o.pt2")
    assert "another dtype or shape for 'net.0.bias'" in note


def test_lost_data_gets_a_warning():
    assert "lose their data" in run("edit", MLP, "a.pt2", "--device", "meta").stderr
    assert "stay on meta" in run("edit", "a.pt2", "b.pt2", "--device", "cpu").stderr
    delegated = FIXTURES / "executorch-1.4" / "delegate_several.pt2"
    assert "compiled" in run("edit", delegated, "c.pt2", "--strip-weights").stderr
    assert {finding.code for finding in graph.validate("c.pt2")} == {"empty-delegate"}


def test_a_binary_extra_file_is_a_finding():
    run("edit", MLP, "o.pt2", "--add-extra", MLP.with_suffix(".npz"))
    assert [finding.code for finding in graph.validate("o.pt2")] == [
        "binary-extra-file"
    ]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["convert", MLP, "o.pte", "--to", "executorch-1.4"], "not a .pte file"),
        (["convert", MLP, "-", "--to", "2.6"], "name a file"),
        (["weights", "export", MLP, "-", "--format", "npz"], "name a file"),
        (["view", MLP, "-o", "o.svg"], "HTML or DOT"),
        (["edit", MLP, "o.pt2", "--extract", "a", "--extract", "b"], "one program"),
        (["edit", MLP, "o.pt2", "--add-extra", MLP, "--add-extra", MLP], "twice"),
        (["edit", MLP, "o.pt2", "--device", "0"], "not a device"),
    ],
)
def test_a_wrong_call_writes_nothing(tmp_path, words, cause):
    assert cause in run(*words, exits=2).stderr
    assert list(tmp_path.iterdir()) == []


def test_weights_says_that_there_are_several_programs():
    run("edit", MLP, "a.pt2", "--merge", f"other={MLP}")
    assert "--program" in run("weights", "a.pt2").stderr
    run("edit", "a.pt2", "b.pt2", "--rename", "model=first")
    assert "--program" in run("weights", "b.pt2", exits=1).stderr


def test_wrong_arguments_in_python_are_refusals():
    archive = pt2kit.open(MLP)
    with pytest.raises(pt2kit.Error, match="a release is text"):
        archive.save("o.pt2", release=2.6)
    with pytest.raises(pt2kit.Error, match="program first"):
        archive.set_program("model", archive.program())
    with pytest.raises(pt2kit.Error, match="not a folder"):
        archive.save("new/")
    with pytest.raises(pt2kit.Error, match="ExportedProgram"):
        graph.strip_debug(archive.program())
    dynamic = pt2kit.open(MLP.with_stem("dynamic")).program()
    with pytest.raises(pt2kit.Error, match="not a shape"):
        graph.bind_sizes(dynamic, {"x": (-3, 4)})


def test_graph_functions_take_a_path():
    for function in (graph.canonicalize, graph.strip_debug, graph.strip_sample_inputs):
        assert graph.digest(function(MLP)) == graph.digest(MLP)
    assert len(graph.list_weights(MLP)) == 4


def test_an_archive_can_go_to_a_pipe():
    words = [
        sys.executable,
        "-m",
        "pt2kit",
        "convert",
        MLP,
        "/dev/stdout",
        "--to",
        "2.6",
    ]
    piped = subprocess.run(words, capture_output=True, check=True).stdout
    assert piped == pt2kit.open(MLP).tobytes("2.6")


def test_the_example_never_takes_a_files_place(tmp_path):
    run("example", path := tmp_path / "m.pt2")
    run("validate", "--strict", "--no-pickle", path)
    path.write_bytes(b"mine")
    assert "exists" in run("example", path, exits=1).stderr
    assert path.read_bytes() == b"mine"
