"""A check that passed is not repeated, but no change of any input goes unseen."""

import os
import shutil
import subprocess
import sys

import pytest

from pt2gen import workflow
from tests.generator.support import pt2gen
from tests.paths import ROOT


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("PT2GEN_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    pt2gen("init", "--package", "pkg")
    (tmp_path / "notes.yaml").write_text("Drawing: {doc: One.}")
    with open("pyproject.toml", "a") as settings:
        settings.write('annotations = "notes.yaml"\n')
    pt2gen("generate")
    return tmp_path


def edit_unnoticeably(path, old, new):
    """With the same size and time."""
    before, text = path.stat(), path.read_text()
    assert old in text and len(old) == len(new)
    path.write_text(text.replace(old, new, 1))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_passed_check_is_skipped_and_says_the_same(project, monkeypatch):
    first = pt2gen("check").output
    assert "notice" in first
    monkeypatch.delattr(workflow, "check")
    assert pt2gen("check").output == first


def test_no_edit_of_the_project_passes(project):
    pt2gen("freeze")
    for name, old, new in [
        ("pkg/_types.py", "name: str", "name: int"),
        ("schema.yaml", "type: str", "type: int"),
        ("notes.yaml", "One", "Two"),
        ("schemas/1.0.yaml", "type: str", "type: int"),
        ("schemas/annotations/1.0.yaml", "One", "Two"),
        ("pyproject.toml", '"pkg"', '"pkh"'),
    ]:
        pt2gen("check")
        saved = (project / name).read_bytes()
        edit_unnoticeably(project / name, old, new)
        pt2gen("check", exits=1)
        (project / name).write_bytes(saved)
    pt2gen("check")
    (project / "pkg/mine.py").touch()
    pt2gen("check", exits=1)


def test_a_damaged_receipt_is_no_receipt(project):
    pt2gen("check")
    [receipt] = (project / "cache").iterdir()
    receipt.write_text("[")
    assert pt2gen("check").stdout == "in lockstep\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("pt2gen_templates/python/_stamp.py.jinja", "The schema", "The SCHEMA"),
        ("pt2gen/emit/__init__.py", "Do not edit", "Do NOT edit"),
    ],
)
def test_no_edit_of_the_generator_passes(project, name, old, new):
    for source in ("codegen/pt2gen", "templates/pt2gen_templates"):
        ignore = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / source, source.split("/")[1], ignore=ignore)
    check = [sys.executable, "-B", "-m", "pt2gen", "check"]
    assert subprocess.run(check, capture_output=True).returncode == 0
    edit_unnoticeably(project / name, old, new)
    assert new in subprocess.run(check, capture_output=True, text=True).stderr
