"""A command that is stopped while it writes leaves nothing behind."""

import signal
import subprocess
import sys

import pytest

import pt2kit
from pt2kit.archive import atomic_write
from tests.paths import FIXTURES

MLP = FIXTURES / "torch-2.13" / "mlp.pt2"
# Sends itself a signal after a given number of calls of a function of `os`.
STOPPED = """
import importlib, os, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
signal.signal(signal.SIGHUP, signal.SIG_DFL)
tool, function, calls, number, *words = sys.argv[1:]
real, left = getattr(os, function), int(calls)
def stopping(*arguments):
    global left
    real(*arguments)
    if (left := left - 1) == 0:
        os.kill(os.getpid(), int(number))
setattr(os, function, stopping)
importlib.import_module(tool + ".cli").main(words)
"""


def stopped(folder, tool, function, calls, number, *words):
    words = map(str, (tool, function, calls, int(number), *words))
    command = [sys.executable, "-c", STOPPED, *words]
    return subprocess.run(command, cwd=folder, capture_output=True).returncode


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {str(x.relative_to(folder)): x.read_bytes() for x in found}


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_signal_leaves_no_partial_archive(number, tmp_path):
    (tmp_path / "out.pt2").write_bytes(b"old")
    words = "convert", MLP, "out.pt2", "--to", "2.7"
    code = stopped(tmp_path, "pt2kit", "fsync", 1, number, *words)
    assert code == (1 if number == signal.SIGINT else -number)
    assert files(tmp_path) == {"out.pt2": b"old"}


@pytest.mark.slow
def test_the_next_save_removes_what_a_kill_left(tmp_path):
    words = "edit", MLP, "out.pt2", "--strip-debug"
    stopped(tmp_path, "pt2kit", "fsync", 1, signal.SIGKILL, *words)
    assert [name[:8] for name in files(tmp_path)] == [".pt2kit-"]
    pt2kit.open(MLP).save(tmp_path / "other.pt2")
    assert list(files(tmp_path)) == ["other.pt2"]


def test_a_save_spares_the_partial_file_of_another(tmp_path):
    before = signal.getsignal(signal.SIGTERM)
    with atomic_write(tmp_path / "first") as file:
        file.write(b"first")
        pt2kit.open(MLP).save(tmp_path / "second")
    assert files(tmp_path).keys() == {"first", "second"}
    assert signal.getsignal(signal.SIGTERM) == before


SCHEMA = "Point:\n  kind: struct\n  fields:\n    x:\n      type: int\nSCHEMA_VERSION: [1, 0]\n"
GENERATE = "generate", "schema.yaml", "--restamp", "--out", "points"


def generated(folder, function, calls, number):
    folder.mkdir(exist_ok=True)
    if not (folder / "schema.yaml").exists():
        (folder / "schema.yaml").write_text(SCHEMA)
    return stopped(folder, "pt2gen", function, calls, number, *GENERATE)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    assert generated(folder, "replace", 0, 0) == 0
    return files(folder)


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_signal_among_the_renames_lets_them_finish(number, whole, tmp_path):
    assert generated(tmp_path, "replace", 2, number) != 0
    assert files(tmp_path) == whole


@pytest.mark.slow
@pytest.mark.parametrize("renames", [1, 3])
def test_the_next_run_removes_what_a_kill_left(renames, whole, tmp_path):
    generated(tmp_path, "replace", renames, signal.SIGKILL)
    assert any(name.endswith(".tmp") for name in files(tmp_path))
    assert generated(tmp_path, "replace", 0, 0) == 0
    assert files(tmp_path) == whole
