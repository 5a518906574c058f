"""Gate 3, histories and settings, in a project that `pt2gen init` started."""

import re
import shutil
import subprocess

import pytest

from tests.generator.support import (
    build,
    enum,
    import_package,
    module_of,
    pt2gen,
    snapshot,
    struct,
    union,
)

MINOR = "    RED: 1\n", "    RED: 1\n    BLUE: 2\n"
MAJOR = "    RED: 1\n", ""


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    pt2gen("init", folder, "--package", "shapes")
    edit(folder / "pyproject.toml", 'migrations = "shapes_migrations"\n', "")  # gate 4
    pt2gen("freeze", folder / "schema.yaml")
    return folder


@pytest.fixture
def project(released, tmp_path, monkeypatch):
    shutil.copytree(released, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


@pytest.mark.parametrize(("change", "version"), [(MINOR, (1, 1)), (MAJOR, (2, 0))])
def test_an_edit_needs_its_bump(project, change, version):
    edit(project / "schema.yaml", *change)
    before = snapshot(project)
    for command in (["check"], ["generate", "--restamp"]):
        assert (
            f"write `SCHEMA_VERSION: {list(version)}`"
            in pt2gen(*command, exits=1).stderr
        )
    assert snapshot(project) == before
    pt2gen("generate", "--bump")
    pt2gen("check")
    assert version == import_package(project / "shapes").SCHEMA_VERSION


def test_a_minor_bump_is_too_small_for_a_major_change(project):
    edit(project / "schema.yaml", *MAJOR)
    edit(project / "schema.yaml", "[1, 0]", "[1, 9]")
    assert "[member-removed]" in pt2gen("generate", "--restamp", exits=1).stderr


def test_a_fallen_version_is_refused(project):
    edit(project / "schema.yaml", "[1, 0]", "[0, 9]")
    assert "fallen to 0.9 from 1.0" in pt2gen("generate", "--restamp", exits=1).stderr


def test_many_edits_need_one_bump_until_the_next_release(project):
    schema = project / "schema.yaml"
    edit(schema, *MINOR)
    pt2gen("generate", "--bump")
    edit(schema, "BLUE: 2\n", "BLUE: 2\n    GREEN: 3\n")
    pt2gen("generate", "--bump")
    assert "[1, 1]" in schema.read_text()
    assert "schemas/1.1.yaml" in pt2gen("freeze").stdout
    assert "frozen already" in pt2gen("freeze").stdout
    edit(schema, "GREEN: 3\n", "GREEN: 3\n    PINK: 4\n")
    assert "[1, 2]" in pt2gen("check", exits=1).stderr
    assert "stale" in pt2gen("freeze", exits=1).stderr


def test_bump_changes_only_the_numbers_and_the_checksum(project):
    schema = project / "schema.yaml"
    edit(schema, "SCHEMA_VERSION: [1, 0]", "SCHEMA_VERSION:\n- 1  # major\n- '0'")
    edit(schema, *MAJOR)
    before = schema.read_text()
    schema.write_bytes(before.replace("\n", "\r\n").encode("utf-16"))
    pt2gen("generate", "--bump")
    expected = before.replace("- 1 ", "- 2 ").replace("\n", "\r\n")
    assert re.sub("<<.*>>", "", schema.read_bytes().decode("utf-16")) == re.sub(
        "<<.*>>", "", expected
    )


def test_no_version_lets_a_retired_number_return(project):
    edit(project / "schema.yaml", *MAJOR)
    pt2gen("generate", "--bump")
    pt2gen("freeze")
    edit(project / "schema.yaml", "BLACK: 0\n", "BLACK: 0\n    GREEN: 1\n")
    assert (
        "1 meant RED up to version 1.0" in pt2gen("generate", "--bump", exits=1).stderr
    )
    assert (
        "no version allows this"
        in pt2gen("diff", "schemas/2.0.yaml", "schema.yaml").stdout
    )


TAMPERING = {
    "was edited": lambda x: edit(x, "RED", "PINK"),
    "1.0.yaml: error: a frozen schema was edited": lambda x: edit(
        x, "kind: enum", "kind:"
    ),
    "is missing": lambda x: x.unlink(),
    "not listed": lambda x: shutil.copy(x, x.with_name("1.5.yaml")),
    "does not exist": lambda x: shutil.rmtree(x.parent),
    "DIGEST": lambda x: x.with_name("SHA256SUMS").write_text("<<<<<<< HEAD x"),
}


@pytest.mark.parametrize("words", TAMPERING)
def test_a_history_cannot_change(project, words):
    TAMPERING[words](project / "schemas/1.0.yaml")
    assert words in pt2gen("check", exits=1).stderr


def test_restamping_a_frozen_schema_does_not_hide_an_edit(project):
    frozen = project / "schemas/1.0.yaml"
    edit(frozen, "RED", "PINK")
    assert (
        "frozen"
        in pt2gen("generate", frozen, "--out", "x", "--restamp", exits=1).stderr
    )
    pt2gen("generate", shutil.copy(frozen, "copy.yaml"), "--out", "x", "--restamp")
    shutil.copy("copy.yaml", frozen)
    assert "was edited" in pt2gen("check", exits=1).stderr


def test_a_stale_package_is_not_released(project):
    edit(project / "schema.yaml", *MINOR)
    pt2gen("generate", "--bump")
    (project / "shapes/_types.py").unlink()
    assert "is missing" in pt2gen("freeze", exits=1).stderr


def test_a_folder_that_cannot_be_imported_gives_a_warning(project):
    assert "can import" in pt2gen("generate", "--out", "my-pkg").stderr
    assert "standard module" in pt2gen("init", "x", "--package", "json", exits=2).stderr


def test_a_crlf_history_is_not_an_edit(project):
    for path in (project / "schemas").iterdir():
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert pt2gen("check").output == "in lockstep\n"


def test_a_history_is_for_its_own_schema_alone(project):
    shutil.copy("schema.yaml", "other.yaml")
    for name in ("schema.yaml", "other.yaml"):
        edit(project / name, *MAJOR)
    assert (
        "skipped" in pt2gen("generate", "other.yaml", "--out", "o", "--restamp").stderr
    )
    pt2gen("generate", "schema.yaml", "--out", "o", "--restamp", exits=1)
    assert (
        "[2, 0]"
        in pt2gen(
            "check",
            "other.yaml",
            "--out",
            "o",
            "--against",
            "schemas/1.0.yaml",
            exits=1,
        ).stderr
    )


def test_against_a_git_ref(project):
    git("init")
    git("commit", "--allow-empty", "-m", "empty")
    git("add", ".")
    git("commit", "-m", "first")
    edit(project / "schema.yaml", *MINOR)
    pt2gen("generate", "--bump")
    git("commit", "-am", "second")
    edit(project / "schema.yaml", "    BLUE: 2\n", "")
    pt2gen("generate", "--restamp")
    assert (
        "since 1.1 (HEAD:schema.yaml)"
        in pt2gen("check", "--against", "HEAD", exits=1).stderr
    )
    pt2gen("check", "--against", "HEAD~1")
    pt2gen("check", "--against", "HEAD:schemas/1.0.yaml")
    assert "member-added" in pt2gen("diff", "1.0", "HEAD").stdout
    assert "member-removed" in pt2gen("diff", "HEAD", "schema.yaml").stdout
    for bad in ("nowhere", "--output=x"):
        assert (
            "neither a file nor a git ref"
            in pt2gen("check", f"--against={bad}", exits=1).stderr
        )


def test_the_history_stands_in_for_a_ref_without_the_schema(project):
    git("init")
    git("commit", "--allow-empty", "-m", "empty")
    edit(project / "schema.yaml", *MAJOR)
    report = pt2gen("generate", "--restamp", "--against", "HEAD", exits=1).stderr
    assert "is not in HEAD" in report
    assert "[2, 0]" in report


def test_settings_are_found_from_a_subfolder(project, monkeypatch):
    monkeypatch.chdir(project / "shapes")
    assert pt2gen("check").output == "in lockstep\n"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('histroy = "x"', "did you mean 'history'?"),
        ("only = 1", "must be a list"),
        ('only = ["Circel"]', "did you mean 'Circle'?"),
        ('emit = "cobol"', "unknown emitter"),
        ('outputs = [{out = "shapes"}]', "same `out`"),
        ("outputs = [{out = 'a\\b'}]", "write paths with /"),
        ("oops", "line 5"),
    ],
)
def test_a_bad_setting_is_named(project, line, words):
    with (project / "pyproject.toml").open("a") as file:
        file.write(line + "\n")
    assert words in pt2gen("check", exits=1).stderr


def test_further_outputs(project):
    with (project / "pyproject.toml").open("a") as file:
        file.write(
            'outputs = [{out = "part", only = ["Drawing"]}, {out = "past", emit = "history"}]'
        )
    edit(project / "schema.yaml", *MAJOR)
    pt2gen("generate", "--bump")
    part, past = import_package(project / "part"), import_package(project / "past")
    assert part.loads(
        '{"name": "", "shapes": [{"text": ""}]}', part.Drawing
    ).shapes == [{"text": ""}]
    assert past.CHANGES == {
        (1, 0): (),
        (2, 0): (("member-removed", "Color.RED", "major"),),
    }
    assert [list(past.types(x)["Color"].members) for x in past.VERSIONS] == [
        ["BLACK", "RED"],
        ["BLACK"],
    ]
    pt2gen("freeze")
    pt2gen("check")


def test_a_history_has_the_rows_of_the_package(tmp_path):
    types = {
        "Color": enum({"from": 3}),
        "A": struct({"class": ("Optional[List[B]]", "None"), "n": "Dict[str, int]"}),
        "B": union(a="A", color="Color"),
    }
    package = build(tmp_path, types)
    out = tmp_path / "past"
    pt2gen("generate", tmp_path / "schema.yaml", "--out", out, "--emit", "history")
    past = import_package(out)
    assert past.types((1, 0))["A"] == past.TypeDef(
        "struct",
        {
            "class": past.Field(("optional", ("list", ("ref", "B"))), "null"),
            "n": past.Field(("dict", ("int",))),
        },
    )
    assert past.types((1, 0))["Color"] == past.TypeDef("enum", {}, {"from": 3})
    tree = {"n": {}, "class": [{"color": 3}, {"a": {"n": {"x": True}}}]}
    own = package._tables.TABLES, package.A
    for tables, root in own, (past.tables((1, 0)), ("ref", "A")):
        with pytest.raises(package.DecodeError) as caught:
            module_of(package, "_validator").Validator(tables).check(tree, root)
        assert str(caught.value) == '$.class[1].a.n["x"]: expected int, found true'


@pytest.mark.parametrize("text", ["[project]", '[tool.pt2gen]\nout = "x"'])
def test_a_pyproject_in_utf_16_is_named_and_left_alone(tmp_path, monkeypatch, text):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "pyproject.toml"
    path.write_text(text, encoding="utf-16")
    command = "check" if "pt2gen" in text else "init"
    assert "save it as UTF-8" in pt2gen(command, exits=1).stderr
    assert path.read_text(encoding="utf-16") == text


def test_init_adds_to_a_pyproject_and_overwrites_nothing(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[project]\nname = "app"')
    pt2gen("init", tmp_path)
    assert (
        (tmp_path / "pyproject.toml")
        .read_text()
        .startswith('[project]\nname = "app"\n\n[tool.pt2gen]')
    )
    before = snapshot(tmp_path)
    assert "overwrites nothing" in pt2gen("init", tmp_path, exits=1).stderr
    assert snapshot(tmp_path) == before
