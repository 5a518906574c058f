"""The Thrift file, and the ids that `generate` writes for it."""

import random
import re
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest
import yaml

from pt2gen.emit.thrift.names import NAMER
from tests.generator.random_schemas import random_schema
from tests.generator.support import enum, pt2gen, snapshot, struct, union, write_schema
from tests.paths import ROOT

SCHEMA, NOTES = Path("schema.yaml"), Path("notes.yaml")
TORCH_FILE = ROOT / "generated/thrift/pt2schema/pt2schema.thrift"
EVERY_FEATURE = Path(__file__).with_name("every_feature.yaml").read_bytes()


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pyproject.toml").write_text(
        '[tool.pt2gen]\nemit = "thrift"\nout = "idl"\n'
        'history = "schemas"\nannotations = "notes.yaml"\n'
    )


def blocks(path=Path("idl/idl.thrift")):
    text = re.sub(r"//.*", "", path.read_text(encoding="utf-8"))
    return {
        name: [kind, *(x.strip(" ,;") for x in body.splitlines() if x.strip())]
        for kind, name, body in re.findall(r"^(\w+) (\w+) \{(.*?)\}", text, re.M | re.S)
    }


def generated(types, *flags, version=(1, 0)):
    write_schema(SCHEMA, types, version)
    pt2gen("generate", "--bump", *flags)
    pt2gen("check")
    return blocks()


def test_what_thrift_has_no_word_for():
    found = generated(EVERY_FEATURE, "--assign-ids")
    assert found["Drawing"] == [
        "struct",
        "10: string title",
        "20: Shapes shapes",
        "30: Color color",
        "40: optional OptionalStr note",
        "50: optional TupleFloatCircle origin",
        "60: Icon icon",
        "70: Text label",
        "80: i64 scale (deprecated)",
        "32767: map<string, Json> extra",
    ]
    assert found["OptionalStr"] == ["struct", "1: optional string value"]
    assert found["TupleFloatCircle"] == ["struct", "1: double item1", "2: Circle item2"]
    assert 'const string Color_GREY = "grey"' in Path("idl/idl.thrift").read_text()


@pytest.mark.parametrize(
    ("types", "said"),
    [
        ({"A": struct(x="int")}, "schema.yaml:5:5: error: A.x has no id"),
        ({"A": union({x: {"type": "int", "id": 1} for x in "xy"})}, "the id 1"),
        ({"A": enum(BIG=2**31)}, "schema.yaml:5:5: error: A.BIG is 2147483648"),
        ({"A": struct(x={"type": "int", "id": 32767}) | {"extra": "int"}}, "further"),
    ],
)
def test_what_thrift_cannot_take(types, said):
    NOTES.write_text("A:\n")
    write_schema(SCHEMA, types)
    before = snapshot(Path())
    assert said in pt2gen("generate", "--restamp", exits=1).stderr
    assert snapshot(Path()) == before


def test_new_fields_get_ids_that_the_history_never_used():
    generated({"A": struct(x="int", y="str")}, "--assign-ids")
    pt2gen("freeze")
    generated({"A": struct(x="int")})
    pt2gen("freeze")
    released = NOTES.read_bytes()

    added = {"A": struct(z=("bool", False), x="int"), "B": union(w="int")}
    write_schema(SCHEMA, added, (2, 0))
    said = pt2gen("check", exits=1).stderr
    assert "A.z has no id" in said and "need a minor bump" in said
    assert generated(added, version=(2, 0)) == {
        "A": ["struct", "30: bool z", "10: i64 x"],
        "B": ["union", "10: i64 w"],
    }
    generated({"A": struct(x="int")}, version=(2, 0))
    assert NOTES.read_bytes() == released

    renamed = {"A": struct(v={"type": "int", "was": "x"}, y=("str", ""))}
    assert generated(renamed, version=(2, 0))["A"][1:] == ["10: i64 v", "20: string y"]


def test_a_released_field_that_lost_its_id_is_an_error():
    generated({"A": struct(x="int")}, "--assign-ids")
    pt2gen("freeze")
    NOTES.write_text("A:\n")
    assert "A.x has no id" in pt2gen("generate", "--bump", exits=1).stderr


@pytest.mark.parametrize(
    "text",
    [
        "# only a comment\n",
        "A:\nB:",
        "A:\n  doc: |\n    one\n\n    # two\n\n# about B\nB: {doc: b}\n",
        "\ufeffA:\r\n    fields:\r\n        x:\r\n            doc: é\r\n",
        "A:\n  fields:\n    x: {doc: x}  # note\n    'a b':\nB: {fields: {}}\n",
        "{A: {fields: {x: {}}}}",
    ],
)
def test_ids_join_annotations_of_any_layout(text):
    def keeps(new, old):
        if not isinstance(old, dict):
            return old is None or new == old
        return all(keeps(new[key], x) for key, x in old.items())

    NOTES.write_bytes(text.encode())
    found = generated(
        {"A": struct({"x": "int", "a b": "int"}), "B": struct(no="int")}, "--assign-ids"
    )
    assert found["A"] == ["struct", "10: i64 x", "20: i64 a_b"]
    after = NOTES.read_bytes().decode()
    assert keeps(yaml.safe_load(after), yaml.safe_load(text))
    assert all(x in after for x in re.findall(r"#.*|\ufeff", text))
    assert after.count("\r") == (after.count("\n") if "\r" in text else 0)


@pytest.mark.torch
def test_the_types_fields_and_ids_are_those_of_torch():
    folder = Path(find_spec("torch").origin).parent
    theirs = blocks(folder / "_export/serde/export_schema.thrift")
    frozen = ROOT / "schemas/torch"
    SCHEMA.write_bytes((frozen / "8.20.yaml").read_bytes())
    NOTES.write_bytes((frozen / "annotations/8.20.yaml").read_bytes())
    pt2gen("generate")
    assert len(theirs) > 50
    assert blocks() == theirs


@pytest.mark.slow
def test_the_compiler_accepts_each_file():
    def compile_(path):
        for language in ("cpp", "py", "java"):
            command = ["thrift", "-o", ".", "--gen", language, path]
            done = subprocess.run(command, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr

    compile_(TORCH_FILE)
    words = [*sorted(NAMER.reserved), "2d", "é", "e", "a.b", "名", "extra"]
    awkward = {
        "struct": struct(dict.fromkeys(words, "List[Optional[Tuple[Any, Json]]]"))
        | {"extra": "Maybe", "doc": 'ends */ here\u2028 """ \\'},
        "Maybe": {"kind": "alias", "type": "Optional[Tuple[()]]"},
        "Json": union(void="Maybe", again="Json"),
        "list": enum({x: n - 1 for n, x in enumerate(words)}),
        "Quoted": {"kind": "enum", "base": "str", "fields": {"a": '"\\\n', "b": "é"}},
        "CHECKSUM": "mine",
    }
    randoms = [random_schema(random.Random(x), 8, True) for x in range(20)]
    for types in (EVERY_FEATURE, awkward, *randoms):
        NOTES.unlink(missing_ok=True)
        generated(types, "--assign-ids")
        compile_("idl/idl.thrift")
