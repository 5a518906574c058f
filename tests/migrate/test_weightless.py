"""`convert` and `canonicalize` on a program that came without its weights."""

import json
import zipfile

import pytest

import pt2kit
from pt2kit import graph, migrate
from tests.command import run
from tests.migrate.support import fixture, text_of, written
from tests.paths import FIXTURES

MLP = fixture("2.13", "mlp")


@pytest.mark.parametrize(
    ("archive", "release"),
    [
        (MLP, "2.7"),
        (fixture("2.4", "cond"), "latest"),
        (FIXTURES / "faults" / "guarded_1024.pt2", "2.4"),
    ],
)
def test_bare_json_converts_as_it_does_inside_an_archive(tmp_path, archive, release):
    path = tmp_path / "model.json"
    path.write_bytes(b"\xef\xbb\xbf" + text_of(archive))
    run("convert", path, path, "--to", release)
    assert json.loads(path.read_bytes()) == written(archive, release)


def test_bare_json_is_canonicalized_for_its_own_release(tmp_path):
    source, output = tmp_path / "in.json", tmp_path / "out.json"
    source.write_bytes(text_of(fixture("2.6", "mlp")))
    run("canonicalize", source, output)
    assert migrate.detect_release(output.read_bytes()) == "2.6"
    expected = graph.canonicalize(fixture("2.6", "mlp")).tobytes()
    assert json.loads(output.read_bytes()) == json.loads(text_of(expected))


def test_a_refused_bare_program_is_named_and_nothing_is_written(tmp_path):
    source, output = tmp_path / "in.json", tmp_path / "out.json"
    source.write_bytes(text_of(fixture("2.13", "complex_scalar")))
    message = run("convert", source, output, "--to", "2.7", exits=1).stderr
    assert "in.json: cannot convert to torch 2.7" in message and not output.exists()


@pytest.mark.parametrize("command", ["convert", "canonicalize"])
def test_a_folder_may_lack_all_of_its_weights_but_not_some(tmp_path, command):
    zipfile.ZipFile(MLP).extractall(tmp_path)
    folder, output = tmp_path / "mlp", tmp_path / "out.pt2"
    first, *others = (folder / "data" / "weights").glob("weight_*")
    first.unlink()
    assert "is missing" in run(command, folder, output, "--to", "2.7", exits=1).stderr
    for file in others:
        file.unlink()
    assert "it lacks 'net.0.bias'" in run(command, folder, output, "--to", "2.7").stderr
    with pt2kit.open(output) as archive:
        assert archive.release == "2.7" and not archive.tensors()
