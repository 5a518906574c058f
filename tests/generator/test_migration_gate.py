"""Gate 4, `--fail-on`, and merges."""

import shutil
import subprocess
from pathlib import Path

import pytest

from pt2gen.frontend import parse_schema
from pt2gen.model import Version
from tests.generator.projects import Project
from tests.generator.support import enum, pt2gen, snapshot, struct

FIRST = {"Task": struct(id="int", state="State"), "State": enum(OPEN=0, DELETED=1)}
TEXT_ID = FIRST | {"Task": struct(id="str", state="State")}
STEP = "def upgrade_Task_to_2_0(task): return task | {'id': str(task['id'])}\n"


@pytest.fixture
def project(tmp_path, monkeypatch):
    project = Project(tmp_path, monkeypatch)
    project.edit(FIRST)
    pt2gen("freeze")
    return project


def replace(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_change_needs_its_step(project):
    assert (
        "1.0 -> 2.0: the changes since 1.0 need a major bump\n    major  Task.id"
        in project.edit(TEXT_ID).stdout
    )
    for command in "check", "freeze":
        assert "upgrade_Task_to_2_0 is missing" in pt2gen(command, exits=1).stderr
    pt2gen("migration")
    assert "Task.id: type changed from int to str" in project.steps.read_text()
    assert "is not written yet" in pt2gen("check", exits=1).stderr
    replace(project.steps, "raise NotImplementedError", "value.clear()")
    assert "upgrade_Task_to_2_0 returns nothing" in pt2gen("check", exits=1).stderr
    replace(project.steps, "value.clear()", "return value")
    pt2gen("check")
    assert pt2gen("migration").stdout == "no step is missing\n"
    project.edit(TEXT_ID | {"Task": struct(id="str", state="State", due="int")})
    report = pt2gen("check", exits=1).stderr
    assert "does not cover every change\n    Task.due" in report
    replace(project.steps, "Covers:", "Covers: Task.due")
    pt2gen("check")
    replace(project.steps, "def upgrade_Task", "def upgrade_Tsak")
    assert "did you mean 'upgrade_Task_to_2_0'?" in pt2gen("check", exits=1).stderr
    project.steps.write_text("\ndef oops(")
    assert ".py:2:1: error: not valid Python" in pt2gen("check", exits=1).stderr


def test_nothing_is_derived_from_a_guess(project):
    project.edit(FIRST | {"State": enum(OPEN=0, ACTIVE=1)})
    report = pt2gen("check", exits=1).stderr
    assert "member renamed to ACTIVE (a guess)" in report and "`was: []`" in report
    s = project.load()
    assert s.loads("0", s.State, version=(1, 0)) is s.State.OPEN
    with pytest.raises(s.DecodeError, match="no function upgrade_State_to_1_1"):
        s.loads("1", s.State, version=(1, 0))
    replace(project.folder / "pyproject.toml", "migrations =", "# migrations =")
    pt2gen("generate")
    pt2gen("check")
    assert "migrations = " in pt2gen("migration", exits=1).stderr


def test_frozen_samples_must_still_read(project):
    sample = project.folder / "a task.json"
    sample.write_text('{"id": "x"}')
    before = snapshot(project.folder)
    assert (
        "$.id: expected int"
        in pt2gen("freeze", "--sample", "Task", sample, exits=1).stderr
    )
    assert (
        "did you mean 'Task'"
        in pt2gen("freeze", "--sample", "Tsak", sample, exits=1).stderr
    )
    assert snapshot(project.folder) == before
    sample.write_text('{"id": 1,\n"state": 1}')
    pt2gen("freeze", "--sample", "Task", sample)
    project.edit(TEXT_ID, STEP)
    frozen = project.folder / "schemas/samples/1.0/Task/a task.json"
    frozen.write_bytes(frozen.read_bytes().replace(b"\n", b"\r\n"))
    pt2gen("check")
    replace(project.steps, "str(", "float(")
    report = pt2gen("check", exits=1).stderr
    assert (
        "a task.json: error: this sample of version 1.0 does not read: $.id" in report
    )
    replace(frozen, "1}", "0}")
    assert "a frozen sample was edited" in pt2gen("check", exits=1).stderr


def test_fail_on_refuses_a_break_whatever_the_version(project):
    project.edit(FIRST | {"State": enum(OPEN=0, DELETED=1, DONE=2)})
    pt2gen("check", "--fail-on", "data,code")
    report = pt2gen("check", "--fail-on", "data,old-readers", exits=1).stderr
    assert "State.DONE: member added" in report and "breaks old readers" in report
    assert "is not one of" in pt2gen("check", "--fail-on", "readers", exits=2).stderr
    with (project.folder / "pyproject.toml").open("a") as file:
        file.write('fail-on = ["old-readers"]\n')
    pt2gen("check", exits=1)
    pt2gen("freeze", exits=1)
    pt2gen("freeze", "--fail-on", "none")
    pt2gen("check")


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ('version-field = "Task.di"', "Task has no such field"),
        ('version-field = "Task.state"', "that is of type State"),
        ('version-field = "id"', "write it as `Type.field`"),
        ('migrations = "steps.py"', "must name a module"),
        ('fail-on = "readers"', "is not one of"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, monkeypatch, setting, words):
    with pytest.raises(AssertionError, match=words):
        Project(tmp_path, monkeypatch, setting, gate=False).edit(FIRST)


def git(*arguments):
    identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    return subprocess.run(
        ["git", *identity, *arguments], capture_output=True
    ).returncode


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize(
    "style", ["merge", pytest.param("diff3", marks=pytest.mark.slow)]
)
def test_unrelated_edits_merge(project, style):
    git("init", "-b", "main")
    git("add", ".")
    git("commit", "-m", "first")
    edits = {
        "one": ("    state:", "    due: {type: int, default: 0}\n    state:"),
        "two": ("    OPEN: 0", "    DONE: 2\n    OPEN: 0"),
    }
    for branch, edit in edits.items():
        git("checkout", "-b", branch, "main")
        replace(project.schema, *edit)
        pt2gen("generate", "--bump")
        git("add", ".")
        git("commit", "-m", branch)
    assert git("-c", f"merge.conflictStyle={style}", "merge", "one") == 1
    assert "version has a merge conflict" in pt2gen("check", exits=1).stderr
    pt2gen("generate", "--restamp")
    pt2gen("check")
    assert git("diff", "--check") == 0
    assert project.schema.read_text().count("checksum") == 1
    s = project.load()
    assert s.Task(id=1, state=s.State.DONE).due == 0
    replace(
        project.schema, "    DONE: 2\n", "<<<<<<< a\n    A: 2\n=======\n>>>>>>> b\n"
    )
    assert "needs a person" in pt2gen("generate", "--restamp", exits=1).stderr


def test_steps_under_src_serve_a_package_outside_the_project(project, tmp_path_factory):
    project.edit(TEXT_ID)
    source = Path("src")
    source.mkdir(exist_ok=True)
    project.steps.unlink(missing_ok=True)
    (source / project.steps.name).write_text(STEP)
    out = tmp_path_factory.mktemp("elsewhere") / "tasks"
    pt2gen("generate", "--out", out)
    pt2gen("check", "--out", out)
    (source / project.steps.name).unlink()
    assert "is missing" in pt2gen("check", "--out", out, exits=1).stderr


@pytest.mark.parametrize(
    ("above", "sides", "resolved"),
    [
        ("", ["SCHEMA_VERSION: [1, 10]", "SCHEMA_VERSION: [2, 0]"], 1),
        ("SCHEMA_VERSION:\n", ["- 2\n- 0", "- 1\n- 9"], 0),
        ("SCHEMA_VERSION:\n- 1\n", ["- 9", "- 10"], 1),
    ],
)
def test_of_two_merged_versions_the_higher_stays(above, sides, resolved):
    start = f"E: {{kind: enum, fields: {{A: 0}}}}\n{above}"
    text = start + "<<<<<<< a\n{}\n=======\n{}\n>>>>>>> b\n".format(*sides)
    clean = parse_schema("s", f"{start}{sides[resolved]}\n".encode()).stamped()
    file = parse_schema("s", f"# checksum<<{clean.schema.checksum}>>\n{text}".encode())
    assert not file.is_stamped
    assert file.stamped().source.text == clean.source.text
    assert file.stamped().with_version(Version(3, 0)).schema.version == (3, 0)
