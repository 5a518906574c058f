"""The product as users get it: built, installed and run outside the checkout."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.paths import FIXTURES, ROOT

pytestmark = pytest.mark.slow

USE = """
import pt2kit, pt2schema, new_schema as s
assert s.loads('{"name": "a"}', s.Drawing).shapes == []
with pt2kit.open("old.pt2") as archive:
    assert isinstance(archive.program(), pt2schema.ExportedProgram)
print(pt2schema.ENGINE, s.ENGINE)
"""


def run(*command, cwd, **env):
    inherited = {k: v for k, v in os.environ.items() if k != "PT2GEN_PURE_PYTHON"}
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=inherited | env,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def repository(tmp_path):
    """The working tree as one commit, without what git ignores."""
    copy = tmp_path / "repository"
    for name in run("git", "ls-files", "-zco", "--exclude-standard", cwd=ROOT).split(
        "\0"
    ):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], ["add", "."], ["commit", "-m", "all"]):
        run("git", *identity, *words, cwd=copy)
    return copy


@pytest.mark.parametrize(("source", "engine"), [("wheel", "c"), ("git", "python")])
def test_both_commands_work_once_installed(tmp_path, repository, source, engine):
    run(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    tools = tmp_path / "env" / "bin"
    if source == "wheel":
        run(tools / "pip", "wheel", "--no-deps", repository, cwd=tmp_path)
        run(
            tools / "pip",
            "install",
            "--no-compile",
            *tmp_path.glob("*.whl"),
            cwd=tmp_path,
        )
    else:
        url = f"git+{repository.as_uri()}"
        run(
            tools / "pip",
            "install",
            "--no-compile",
            url,
            cwd=tmp_path,
            CC="no-such-compiler",
        )
    shutil.rmtree(repository)

    project = tmp_path / "new"
    run(tools / "pt2gen", "init", project, cwd=tmp_path)
    assert run(tools / "pt2gen", "check", cwd=project) == "in lockstep\n"
    delegated = FIXTURES / "executorch-1.4" / "delegate_xnnpack.pt2"
    assert "Xnnpack" in run(tools / "pt2kit", "inspect", delegated, cwd=project)
    run(tools / "pt2kit", "example", "new.pt2", cwd=project)
    run(tools / "pt2kit", "convert", "new.pt2", "old.pt2", "--to", "2.6", cwd=project)
    run(tools / "pt2kit", "view", "old.pt2", "-o", "old.html", cwd=project)
    assert "<svg" in (project / "old.html").read_text(encoding="utf-8")
    assert run(tools / "python", "-c", USE, cwd=project) == f"{engine} {engine}\n"
