"""Each way to install gives the engine with a compiler, and succeeds without one."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.engine.support import environment
from tests.paths import ROOT

pytestmark = pytest.mark.slow

SOURCES = ("codegen", "engine", "generated", "src", "templates")
FILES = (
    "pyproject.toml",
    "hatch_build.py",
    "README.md",
    "LICENSE",
    "NOTICE",
    ".gitignore",
)
USE = """
import pt2schema as s, _pt2delegates
assert s.loads('{"as_int": 3}', s.SymInt).as_int == 3
print(s.ENGINE, _pt2delegates.ENGINE)
"""


def run(*command, cwd=None, **variables):
    env = environment(**variables)
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A git repository of the files that a build reads."""
    folder = tmp_path_factory.mktemp("project")
    for name in SOURCES:
        skipped = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / name, folder / name, ignore=skipped)
    for name in FILES:
        shutil.copy(ROOT / name, folder)
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
        run(*git, *step, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def builder(tmp_path_factory):
    """A Python that has the build's requirements, so that they are fetched once."""
    folder = tmp_path_factory.mktemp("builder")
    run(sys.executable, "-m", "venv", folder)
    python = folder / "bin" / "python"
    run(python, "-m", "pip", "install", "hatchling", "editables")
    return python


def installed_engines(builder, folder, *what, **variables):
    options = (
        "--no-deps",
        "--no-build-isolation",
        "--no-cache-dir",
        "--target",
        folder,
    )
    run(builder, "-m", "pip", "install", *options, *what, **variables)
    code = f"import site; site.addsitedir({str(folder)!r})" + USE
    return set(run(sys.executable, "-I", "-S", "-c", code).split())


def test_from_a_git_url(builder, project, tmp_path):
    assert installed_engines(builder, tmp_path, f"git+{project.as_uri()}") == {"c"}


def test_editable(builder, project, tmp_path):
    assert installed_engines(builder, tmp_path, "--editable", project) == {"c"}
    assert run("git", "status", "--short", cwd=project) == ""


def built(builder, project, folder, target, **variables):
    command = ("-m", "hatchling", "build", "-t", target, "-d", folder)
    run(builder, *command, cwd=project, **variables)
    [path] = folder.iterdir()
    return path


def test_from_an_sdist_with_no_warning(builder, project, tmp_path):
    sdist, site = built(builder, project, tmp_path / "dist", "sdist"), tmp_path / "site"
    assert installed_engines(builder, site, sdist, CFLAGS="-Werror") == {"c"}
    [description] = site.glob("*.dist-info/WHEEL")
    assert "none-any" not in description.read_text()


@pytest.mark.parametrize(
    "variables", [{"PATH": os.devnull}, {"CC": "false"}], ids=["absent", "broken"]
)
def test_a_wheel_without_a_compiler_is_pure(builder, project, tmp_path, variables):
    wheel = built(builder, project, tmp_path / "dist", "wheel", **variables)
    assert wheel.name.endswith("-py3-none-any.whl")
    assert installed_engines(builder, tmp_path / "site", wheel) == {"python"}
