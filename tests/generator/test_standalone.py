"""The generator without the toolkit."""

import os
import shutil
import subprocess
import sys
import venv

import pytest
import yaml

from pt2gen import __version__
from pt2gen.settings import tomllib
from tests.paths import ROOT

HEAVY = {"numpy", "pygraphviz", "pt2kit", "rich", "safetensors"}


def run(folder, *command):
    ours = ("PYTHONPATH", "MAKE", "MFLAGS")
    env = {key: x for key, x in os.environ.items() if not key.startswith(ours)}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def megabytes(folder):
    return sum(x.lstat().st_size for x in folder.rglob("*")) / 1e6


def packages(environment):
    return {x.name for x in environment.glob("lib/python*/site-packages/*")}


def test_the_whole_project_has_all_that_the_generator_has():
    whole, alone = (
        tomllib.loads((x / "pyproject.toml").read_text())["project"]
        for x in (ROOT, ROOT / "codegen")
    )
    assert whole["version"] == __version__
    assert whole["requires-python"] == alone["requires-python"]
    assert set(alone["dependencies"]) < set(whole["dependencies"])
    assert alone["scripts"].items() < whole["scripts"].items()


@pytest.mark.slow
def test_pip_installs_the_generator_alone(tmp_path):
    environment = tmp_path / "environment"
    venv.create(environment)
    pip = [sys.executable, "-m", "pip", "--python", environment / "bin/python"]
    run(ROOT, *pip, "install", "./codegen")
    assert megabytes(environment) < 40
    assert not packages(environment) & HEAVY
    run(tmp_path, environment / "bin/pt2gen", "init", "--package", "shapes")
    run(tmp_path, environment / "bin/python", "-c", "import shapes")
    assert run(ROOT, environment / "bin/pt2gen", "check") == "in lockstep\n"


@pytest.mark.slow
def test_make_and_the_hook_set_up_only_the_generator(tmp_path):
    clone, project = tmp_path / "clone", tmp_path / "project"
    left_out = ".git", ".venv*", ".*_cache", ".hypothesis", "target", "tests", "docs"
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(*left_out))
    assert run(clone, "make", "regen") == "up to date\n"
    assert run(clone, "make", "check") == "in lockstep\n"
    [environment] = clone.glob(".venv*")
    assert megabytes(environment) < 40
    assert not packages(environment) & HEAVY
    [hook] = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    script, *words = hook["entry"].split()
    run(tmp_path, clone / script, "init", "project")
    (project / "yaml.py").write_text("raise SystemExit('hid the library')")
    assert run(project, clone / script, *words) == "in lockstep\n"
