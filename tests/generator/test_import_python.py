"""`pt2gen import --python MODULE`."""

import json
from pathlib import Path

import pytest

from pt2gen.frontend import read_schema
from tests.generator.support import import_package, pt2gen

ORDINARY = '''
from __future__ import annotations
import enum, uuid
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, Optional, TypedDict

class Tone(str, enum.Enum):
    """How it sounds."""
    LOW = "low"
    OFF = "no"

class Notes(TypedDict, total=False):
    text: str

@dataclass
class Point:
    at: tuple[float, float] = (0.0, 1.5)

@dataclass
class Song:
    """One piece."""
    title: str | list[str]
    """What it is called."""
    made: datetime
    parts: tuple[Song, ...] = ()
    tone: Tone = Tone.OFF
    start: Point = field(default_factory=Point)
    mode: Literal["a", "b"] = "a"
    more: dict[str, Any] = field(default_factory=lambda: {"n": "1", "m": 1})
    notes: Optional[Notes] = None
    year: int = None
    key: str = field(default_factory=lambda: uuid.uuid4().hex)
'''
WITH_IDS = '''
from dataclasses import dataclass
from typing import Annotated
SCHEMA_VERSION = (2, 3)

@dataclass
class B:
    """The second."""
    on: Annotated[bool, 20] = False
'''


def test_an_ordinary_module(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "songs.py").write_text(ORDINARY)
    done = pt2gen("import", "--python", "songs", "-o", "schema.yaml")
    places = [line.split(": ")[2] for line in done.stderr.splitlines()]
    assert places == ["Song.made", "Song.key", "Song.year"]
    types = read_schema(tmp_path / "schema.yaml").schema.by_name
    title = types["Song"].fields[0]
    assert (str(title.type), title.doc) == ("StrOrList", "What it is called.")
    assert [types[x].doc for x in ("Song", "Point")] == ["One piece.", ""]
    pt2gen("generate", "schema.yaml", "--out", "pkg")
    package = import_package(tmp_path / "pkg")
    given = {"title": ["a"], "made": "2020-01-01"}
    assert json.loads(
        package.dumps(package.from_dict(package.Song, given))
    ) == given | {
        "parts": [],
        "tone": "no",
        "start": {"at": [0.0, 1.5]},
        "mode": "a",
        "more": {"n": "1", "m": 1},
        "notes": None,
        "year": None,
    }


AWKWARD = """
from dataclasses import dataclass, field
from typing import NamedTuple

class Span(NamedTuple):
    start: int
    label: str

@dataclass
class A:
    n: int

@dataclass
class B:
    n: int

@dataclass
class Job:
    either: A | B
    span: Span = Span(1, "a")
    limit: float = float("inf")
    word: str = "None"
    mode: str | None = "None"
    modes: list[str | None] = field(default_factory=lambda: ["None"])
"""


def test_no_meaning_changes_in_silence(tmp_path):
    (tmp_path / "awkward.py").write_text(AWKWARD)
    path = tmp_path / "s.yaml"
    done = pt2gen("import", "--python", tmp_path / "awkward.py", "-o", path)
    fields = read_schema(path).schema.by_name["Job"].fields
    assert [x.default for x in fields[1:4]] == ['[1, "a"]', '"Infinity"', '"None"']
    assert str(fields[1].type) == "Tuple[int, str]"
    for field in fields[4:]:
        assert field.may_be_absent
        assert f"Job.{field.name}: a schema cannot spell its default" in done.stderr
    assert "s.yaml:" in done.stderr and "never reads its variant 'b'" in done.stderr


def test_ids_and_docs_go_to_annotations(tmp_path):
    (tmp_path / "numbered.py").write_text(WITH_IDS)
    path = tmp_path / "s.yaml"
    pt2gen("import", "--python", tmp_path / "numbered.py", "-o", path)
    assert "second" not in path.read_text()
    schema = read_schema(path, tmp_path / "s.annotations.yaml").schema
    [only] = schema.definitions
    assert (schema.version, only.doc) == ((2, 3), "The second.")
    assert (only.fields[0].id, only.fields[0].default) == (20, "false")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("raising", "1 / 0", "cannot import: ZeroDivisionError"),
        ("vacant", "", "no dataclass and no enum"),
        (
            "unknown",
            WITH_IDS + "    x: 'Gone' = None",
            "B: cannot read its annotations",
        ),
    ],
)
def test_a_bad_module(tmp_path, name, text, message):
    (path := tmp_path / f"{name}.py").write_text(text)
    done = pt2gen("import", "--python", path, "-o", tmp_path / "s.yaml", exits=1)
    assert message in done.stderr


@pytest.mark.torch
def test_torchs_module_gives_torchs_checksum(tmp_path):
    from torch._export.serde import schema as module

    path = tmp_path / "s.yaml"
    done = pt2gen("import", "--python", module.__name__, "-o", path)
    file = read_schema(path, tmp_path / "s.annotations.yaml")
    theirs = read_schema(Path(module.__file__).with_suffix(".yaml"))
    assert file.is_stamped and file.schema.checksum == theirs.source.header[1]
    assert all(x.id for each in file.schema.definitions for x in each.fields)
    assert [x.id for x in file.schema.by_name["Device"].fields] == [10, 20]
    assert done.stderr == ""


@pytest.mark.parametrize("total", [True, False])
def test_required_keys_count_in_postponed_annotations(tmp_path, total):
    module = tmp_path / f"keys_{total}.py"
    module.write_text(
        "from __future__ import annotations\n"
        "from typing import Annotated, TypedDict\n"
        "from typing_extensions import NotRequired, Required\n"
        f"class Keys(TypedDict, total={total}):\n"
        "    a: Required[int]\n"
        "    b: Annotated[NotRequired[int], 'doc']\n"
        "    c: int\n"
    )
    pt2gen("import", "--python", module, "-o", tmp_path / "schema.yaml")
    [keys] = read_schema(tmp_path / "schema.yaml").schema.definitions
    assert [str(x.type) for x in keys.fields] == ["int"] * 3
    assert [x.is_required for x in keys.fields] == [True, False, total]
