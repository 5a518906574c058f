"""A project that the release generated and froze, with every key of the settings."""

import subprocess
import sys
import zipfile

import pytest

import pt2schema
from tests.generator.support import diff_report, pt2gen, snapshot
from tests.promises.stored import RECORDS

# In a process of its own, because the pickles name the package.
USE = """\
import pathlib, pickle, circles, shapes as s, shapes_history
data = pathlib.Path("drawing.json").read_bytes()
drawing = s.loads(data, s.Drawing)
assert s.dumps(drawing) == data
assert s.from_dict(s.Drawing, s.to_dict(drawing)) == drawing
assert drawing.shapes[1].from_.was == s.Any(walk=True, größe=10)
assert drawing.shapes[2].type_ == "text"
assert (s.SCHEMA_VERSION, s.TREESPEC_VERSION) == ((1, 1), 1)
assert f"checksum<<{s.CHECKSUM}>>".encode() in pathlib.Path("drawing.yaml").read_bytes()
for protocol in range(6):
    stored, error = pickle.loads(pathlib.Path(f"drawing.{protocol}.pickle").read_bytes())
    assert stored == drawing and s.dumps(stored) == data
    assert isinstance(error, s.DecodeError) and error.path == "$.name"
try:
    s.loads('{"name": 1}', s.Drawing)
except s.DecodeError as error:
    print(error.path)
print(circles.loads('{"radius": 1}', circles.Circle).color.name)
print(hasattr(circles, "Drawing"), s.ENGINE)
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    with zipfile.ZipFile(RECORDS / "project.zip") as file:
        file.extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def assert_packages_work():
    command = [sys.executable, "-B", "-W", "error", "-c", USE]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stderr == ""
    assert done.stdout.split() == ["$.name", "BLACK", "False", pt2schema.ENGINE]


def test_the_stored_packages_run_with_this_engine(project):
    assert_packages_work()


def test_the_history_opens(project):
    [change] = diff_report("1.0", "1.1")["changes"]
    assert change["rule"] == "member-added"
    assert diff_report("1.1", "drawing.yaml")["changes"] == []


def test_generate_takes_the_project_over(project):
    history = snapshot(project / "schemas")
    schema = (project / "drawing.yaml").read_bytes()
    pt2gen("generate")
    assert "in lockstep" in pt2gen("check").stdout
    assert snapshot(project / "schemas") == history
    assert (project / "drawing.yaml").read_bytes() == schema
    assert_packages_work()


def test_messages_name_the_commands_of_the_settings(project):
    (project / "shapes" / "__init__.py").unlink()
    assert "just regen" in pt2gen("check", exits=1).stderr
    schema = project / "drawing.yaml"
    schema.write_bytes(schema.read_bytes().replace(b"BLUE: 2", b"BLUE: 2\n    TAN: 3"))
    assert "just bump" in pt2gen("generate", "--restamp", exits=1).stderr
