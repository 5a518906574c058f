"""Gates 1 and 2, and the care that `generate` takes of a folder."""

import os
import shutil

import pytest

from tests.generator.support import (
    generate,
    import_package,
    pt2gen,
    snapshot,
    struct,
    write_schema,
)
from tests.paths import ROOT

TYPES = {"A": struct(x="int")}
OTHER = {"B": struct(y="str")}


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("pristine"), TYPES).parent


@pytest.fixture
def project(pristine, tmp_path, monkeypatch):
    shutil.copytree(pristine, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run(command, *options, exits=0):
    return pt2gen(command, "schema.yaml", "--out", "pkg", *options, exits=exits)


def test_this_repository_is_in_lockstep(monkeypatch):
    monkeypatch.chdir(ROOT)
    assert pt2gen("check").output == "in lockstep\n"


def test_only_what_changed_is_written(project):
    for path in project.rglob("*"):
        os.utime(path, (0, 0))
    assert run("generate", "--restamp").stdout == "up to date\n"
    write_schema(project / "schema.yaml", OTHER)
    run("generate", "--restamp")
    assert (project / "pkg/_types.py").stat().st_mtime > 0
    assert (project / "pkg/_base.py").stat().st_mtime == 0


@pytest.mark.parametrize("command", ["check", "generate"])
@pytest.mark.parametrize(
    ("old", "new", "cause"), [("int", "str", "stale"), ("checksum", "", "no checksum")]
)
def test_a_bad_checksum_is_refused(project, command, old, new, cause):
    schema = project / "schema.yaml"
    schema.write_text(schema.read_text().replace(old, new))
    before = snapshot(project)
    report = run(command, exits=1).stderr
    assert cause in report and "+++ regenerated" not in report
    assert "`pt2gen generate schema.yaml --out pkg --restamp`" in report
    assert snapshot(project) == before


DRIFT = {
    "-    x: float\n    +    x: int": lambda x: (x / "_types.py").write_text(
        (x / "_types.py").read_text().replace("x: int", "x: float")
    ),
    "-garbage": lambda x: (x / "_api.py").write_bytes(b"garbage\xff"),
    "_tables.py: error: a generated file is missing": lambda x: (
        x / "_tables.py"
    ).unlink(),
    "old.py: error: a generated file is left over": lambda x: shutil.copy(
        x / "_types.py", x / "old.py"
    ),
    "py.typed: error: a generated file is missing": shutil.rmtree,
}


@pytest.mark.parametrize("words", DRIFT)
def test_drift_is_shown_and_mended(project, pristine, words):
    DRIFT[words](project / "pkg")
    drifted = snapshot(project)
    assert words in run("check", exits=1).stderr
    assert snapshot(project) == drifted
    run("generate")
    assert snapshot(project) == snapshot(pristine)


def test_a_crlf_checkout_passes(project):
    for name, data in snapshot(project).items():
        (project / name).write_bytes(data.replace(b"\n", b"\r\n"))
    assert run("check").stdout == "in lockstep\n"


def test_the_users_files_are_never_deleted(project):
    (project / "pkg/notes.txt").write_text("mine")
    shutil.copy(project / "pkg/_types.py", project / "pkg/_types.py.bak")
    run("check")
    (project / "pkg/mine.py").write_text("x = 1")
    before = snapshot(project)
    assert "pt2gen did not write" in run("check", exits=1).stderr
    run("generate")
    assert snapshot(project) == before


def test_another_package_is_not_overwritten(project):
    (project / "app").mkdir()
    (project / "app/__init__.py").write_text("x = 1")
    assert (
        "will not overwrite"
        in pt2gen("generate", "schema.yaml", "--out", "app", exits=1).stderr
    )
    assert snapshot(project / "app") == {"__init__.py": b"x = 1"}


def test_an_output_that_is_a_file_is_refused(project):
    result = pt2gen("generate", "schema.yaml", "--out", "schema.yaml", exits=1)
    assert "cannot be the output folder" in result.stderr


def test_a_failed_write_leaves_everything_as_it_was(project, monkeypatch):
    write_schema(project / "schema.yaml", OTHER)
    before, replace, calls = snapshot(project), os.replace, []

    def fail_the_fourth(source, target):
        calls.append(target)
        if len(calls) == 4:
            raise OSError(28, "No space left on device")
        replace(source, target)

    monkeypatch.setattr(os, "replace", fail_the_fourth)
    assert "No space left" in run("generate", "--restamp", exits=1).stderr
    assert snapshot(project) == before


def test_a_package_mixed_from_two_schemas_does_not_import(project):
    mine, theirs = snapshot(project / "pkg"), snapshot(
        generate(project / "other", OTHER)
    )
    differing = [name for name in mine if mine[name] != theirs[name]]
    assert "_types.py" in differing
    for name in differing:
        (project / "pkg" / name).write_bytes(theirs[name])
        shutil.rmtree(project / "pkg/__pycache__", ignore_errors=True)
        with pytest.raises(ImportError, match="generated from different schemas"):
            import_package(project / "pkg").transform([], {})  # which loads the copiers
        (project / "pkg" / name).write_bytes(mine[name])
