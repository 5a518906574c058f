"""A call without options takes a shorter way, with the same results."""

import os
import subprocess
import sys

import pytest

import pt2kit
from pt2kit.ir.additions import ADDITIONS
from pt2kit.migrate import reading, steps
from pt2schema._step_names import FUNCTION_NAME
from tests.command import INSTALLED, run, run_process
from tests.paths import FIXTURES

MLP = FIXTURES / "torch-2.13" / "mlp.pt2"
REPORTS = pytest.mark.parametrize("command", ["inspect", "validate", "hash"])
HEAVY = {"torch", "numpy", "rich", "pt2gen", "yaml", "jinja2", "black", "click"}


@REPORTS
@pytest.mark.parametrize("path, code", [(MLP, 0), (FIXTURES / "README.md", 1)])
def test_both_ways_print_the_same(command, path, code):
    short = run_process(command, path, exits=code)
    parsed = run(command, path, exits=code)
    assert (short.stdout, short.stderr) == (parsed.stdout, parsed.stderr)


@REPORTS
def test_nothing_heavy_is_imported(command):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    lines = run_process(command, MLP, env=environment).stderr.splitlines()
    imported = {line.rpartition(" ")[2] for line in lines}
    assert "pt2schema" in imported and not HEAVY & imported
    assert ADDITIONS or "dataclasses" not in imported
    assert not any(name.startswith("pt2kit.migrate.steps") for name in imported)


def test_a_wrong_call_still_reaches_the_parser():
    assert "extra argument" in run_process("inspect", MLP, MLP, exits=2).stderr


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [INSTALLED, "hash", MLP], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


def test_no_step_is_later_than_the_last():
    names = filter(None, map(FUNCTION_NAME.fullmatch, vars(steps)))
    versions = [(int(name[3]), int(name[4])) for name in names]
    assert max(v for v in versions if v[1]) == reading.LAST_STEP


def test_modules_are_attributes_of_their_packages():
    code = "import pt2kit; pt2kit.archive.Member, pt2kit.syntax.expressions.evaluate"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert set(pt2kit.__all__) <= set(dir(pt2kit))
    assert not hasattr(pt2kit, "Member")
