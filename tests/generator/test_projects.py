"""Settings in a team's hands: annotations, new histories, several projects."""

import json
import shutil
import subprocess

import pytest
import yaml

from pt2gen.frontend import read_schema
from pt2gen.history import read_history
from tests.generator.support import pt2gen, snapshot, struct, write_schema
from tests.paths import ROOT

SETTINGS = """\
[tool.pt2gen]
out = "pkg"
history = "schemas"
annotations = "notes.yaml"
[[tool.pt2gen.outputs]]
emit = "json-schema"
out = "json"
"""
NOTES = "A:\n  doc: All about A.\n  fields:\n    x: {id: 7, doc: The x.}\n"


def start(folder):
    write_schema(folder / "schema.yaml", {"A": struct(x="int")})
    (folder / "pyproject.toml").write_text(SETTINGS)
    (folder / "notes.yaml").write_text(NOTES)


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    start(tmp_path)
    pt2gen("generate", "--restamp")
    return tmp_path


def frozen_ids(project):
    frozen = read_history(project / "schemas").frozen
    return [each.schema.by_name["A"].fields[0].id for each in frozen]


def test_a_history_that_does_not_exist_is_started(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    start(tmp_path)
    assert "`pt2gen generate` start it" in pt2gen("check", exits=1).stderr
    assert "an empty one is started" in pt2gen("generate", "--restamp").stderr
    pt2gen("freeze")
    assert pt2gen("check").output == "in lockstep\n"


def test_annotations_reach_every_output(project):
    assert "All about A." in (project / "pkg/_types.py").read_text()
    described = json.loads((project / "json/schema.json").read_text())["$defs"]["A"]
    assert described["properties"]["x"]["description"] == "The x."
    (project / "notes.yaml").write_text(NOTES.replace("All", "More"))
    assert "More about A." in pt2gen("check", exits=1).stderr


def test_annotations_are_checked_against_the_schema(project):
    (project / "notes.yaml").write_text(NOTES.replace("x:", "y:"))
    assert "notes.yaml:4:5: error: A has no field" in pt2gen("check", exits=1).stderr
    (project / "notes.yaml").unlink()
    assert "notes.yaml: error: cannot read" in pt2gen("generate", exits=1).stderr


def test_each_frozen_version_keeps_its_own_ids(project):
    pt2gen("freeze")
    types = {"A": struct(x="int", y=("int", 0))}
    write_schema(project / "schema.yaml", types)
    (project / "notes.yaml").write_text(NOTES + "    y: {id: 8}\n")
    pt2gen("generate", "--bump")
    pt2gen("freeze")
    old, new = (x.schema.by_name["A"] for x in read_history(project / "schemas").frozen)
    assert [[x.id for x in each.fields] for each in (old, new)] == [[7], [7, 8]]


def test_a_version_frozen_without_annotations_gains_them_once(project):
    (project / "pyproject.toml").write_text(SETTINGS.replace("annotations", "# "))
    pt2gen("generate")
    pt2gen("freeze")
    assert frozen_ids(project) == [None]
    (project / "pyproject.toml").write_text(SETTINGS)
    pt2gen("generate")
    assert "wrote schemas/annotations/1.0.yaml" in pt2gen("freeze").stdout
    assert frozen_ids(project) == [7]
    assert "frozen already" in pt2gen("freeze").stdout


@pytest.mark.parametrize(
    ("words", "damage"),
    [
        ("were edited", lambda x: x.write_text(NOTES.replace("7", "8"))),
        ("are missing", lambda x: x.unlink()),
        ("0.9.yaml", lambda x: shutil.copy(x, x.with_name("0.9.yaml"))),
    ],
)
def test_frozen_annotations_cannot_change(project, words, damage):
    pt2gen("freeze")
    damage(project / "schemas/annotations/1.0.yaml")
    assert words in pt2gen("check", exits=1).stderr


def test_each_side_of_a_diff_has_its_own_annotations(project):
    pt2gen("freeze")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in ("init -q", "add .", "commit -qm start"):
        subprocess.run([*git, *words.split()], check=True)
    (project / "notes.yaml").write_text(NOTES.replace("All", "More"))
    for old in ("1.0", "HEAD", "schemas/1.0.yaml"):
        report = json.loads(pt2gen("diff", old, "schema.yaml", "--json").stdout)
        assert [(x["rule"], x["path"]) for x in report["changes"]] == [
            ("doc-changed", "A")
        ]


def test_one_check_covers_several_projects(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a", "deep/b", ".hidden", "node_modules/c"):
        start(tmp_path / name)
    assert "no pyproject.toml" in pt2gen("check", "deep", exits=1).stderr
    pt2gen("generate", "--all", "--restamp")
    assert not (tmp_path / ".hidden/pkg").exists()
    pt2gen("check", "a", "deep/b/schema.yaml")
    (tmp_path / "a/notes.yaml").write_text("B: {}")
    (tmp_path / "deep/b/pkg/_types.py").unlink()
    before = snapshot(tmp_path)
    report = pt2gen("check", "--all", exits=1).stderr
    assert "a/notes.yaml:1:1: error" in report
    assert "deep/b/pkg/_types.py: error" in report
    assert "`pt2gen generate deep/b --restamp`" in report
    assert snapshot(tmp_path) == before


def test_finding_no_project_is_no_success(tmp_path):
    assert "no pyproject.toml" in pt2gen("check", "--all", tmp_path, exits=1).stderr


@pytest.mark.parametrize("checkout", ["", "source/"])
def test_github_gets_paths_from_the_checkouts_root(tmp_path, monkeypatch, checkout):
    folder = tmp_path / checkout / "services/api"
    write_schema(folder / "schema.yaml", {"A": struct(x="nothing")})
    (tmp_path / checkout / ".git").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    report = pt2gen("check", "schema.yaml", "--out", "pkg", exits=1).stderr
    assert "::error file=services/api/schema.yaml,line=" in report


def test_every_released_type_of_torch_has_a_doc_and_ids():
    path = ROOT / "schemas/torch/8.20.yaml"
    schema = read_schema(path, path.parent / "annotations" / path.name).schema
    assert all(x.doc and all(f.id for f in x.fields) for x in schema.definitions)


@pytest.mark.shared
def test_the_ids_are_torchs():
    ids = yaml.safe_load((ROOT / "../shared/schemas/torch-field-ids.yaml").read_text())
    types = read_schema(ROOT / "schema.yaml", ROOT / "annotations.yaml").schema.by_name
    assert ids == {
        name: {x: types[name].fields_by_name[x].id for x in ids[name]} for name in ids
    }


@pytest.mark.parametrize("root", ["", "src"])
def test_init_puts_a_subpackage_where_its_parent_is(tmp_path, monkeypatch, root):
    monkeypatch.chdir(tmp_path)
    (tmp_path / root / "app").mkdir(parents=True)
    (tmp_path / root / "app/__init__.py").touch()
    (tmp_path / "one.json").write_text('{"name": "dot"}')
    pt2gen("init", "--package", "app.shapes")
    assert (tmp_path / root / "app/shapes/__init__.py").is_file()
    pt2gen("freeze", "--sample", "Drawing", "one.json")
    write_schema(tmp_path / "schema.yaml", {"Drawing": struct(name="int")})
    pt2gen("generate", "--bump")
    assert f"{root}/app/shapes_migrations.py".lstrip("/") in pt2gen("migration").stdout


def test_diff_compares_a_version_with_the_projects_schema(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "give NEW" in pt2gen("diff", "1.0", exits=2).stderr
    pt2gen("init")
    pt2gen("freeze")
    schema = tmp_path / "schema.yaml"
    schema.write_text(schema.read_text().replace("RED: 1", "RED: 1\n    BLUE: 2"))
    assert "Color.BLUE" in pt2gen("diff", "1.0").stdout
    assert "the history has 1.0" in pt2gen("diff", "7.0", exits=1).stderr
