"""A schema as people save and type it gives the same package."""

import hashlib
import json

import pytest
import yaml

from tests.generator.support import (
    build,
    enum,
    generate,
    pt2gen,
    snapshot,
    struct,
    union,
    write_schema,
)

CLEAN = """\
# checksum<<0>>
Point:
  kind: struct
  fields:
    x:
      type: List[int]
    größe:
      type: List[int]
SCHEMA_VERSION:
- 1
- 2
"""
CHECKSUM = hashlib.sha256(repr(yaml.safe_load(CLEAN)).encode()).hexdigest()
HEADER, BODY = CLEAN.split("\n", 1)
FORMS = {
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "powershell": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-without-mark": CLEAN.encode("utf-16-be"),
    "big-endian": f"\ufeff{CLEAN}".encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "comments": CLEAN.replace(":\n", ":  # note\n\n# more\n").encode(),
    "trailing-spaces": CLEAN.replace("\n", "  \n").encode(),
    "no-last-newline": CLEAN.rstrip().encode(),
    "document-marks": f"%YAML 1.1\n---\n{CLEAN}...\n".encode(),
    "trailing-document-mark": f"{CLEAN}---\n".encode(),
    "flow": f"{HEADER}\n{json.dumps(yaml.safe_load(CLEAN), ensure_ascii=False)}".encode(),
    "anchors": CLEAN.replace("x:", "x: &a")
    .replace("größe:\n      type: List[int]", "größe: *a")
    .encode(),
    "merge": CLEAN.replace("x:", "x: &a")
    .replace("größe:\n      type: List[int]", "größe: {<<: *a}")
    .encode(),
    "pasted-path": f"C:\\My Files\\schema.yaml\n\n{CLEAN}".encode(),
}


@pytest.fixture(scope="module")
def clean_package(tmp_path_factory):
    return snapshot(generate(tmp_path_factory.mktemp("clean"), CLEAN.encode()))


@pytest.mark.parametrize("form", FORMS)
def test_same_package_and_only_the_checksum_changes(tmp_path, clean_package, form):
    assert snapshot(generate(tmp_path, FORMS[form])) == clean_package
    encoding = {
        "powershell": "utf-16-le",
        "utf-16-without-mark": "utf-16-be",
        "big-endian": "utf-16-be",
        "utf-32": "utf-32-le",
    }.get(form, "utf-8")
    stamped = FORMS[form].replace(
        "<<0>>".encode(encoding), f"<<{CHECKSUM}>>".encode(encoding)
    )
    assert (tmp_path / "schema.yaml").read_bytes() == stamped


def test_an_absent_header_is_added_in_the_files_own_style(tmp_path):
    generate(tmp_path, BODY.replace("\n", "\r\n").encode("utf-8-sig"))
    expected = f"# checksum<<{CHECKSUM}>>\n{BODY}".replace("\n", "\r\n")
    assert (tmp_path / "schema.yaml").read_bytes() == expected.encode("utf-8-sig")


def test_a_pasted_path_gives_a_warning(tmp_path):
    schema = write_schema(tmp_path / "s.yaml", FORMS["pasted-path"])
    result = pt2gen("generate", schema, "--out", tmp_path / "p", "--restamp")
    assert "s.yaml:1:1: warning: ignored a file path" in result.stderr


DEFAULTS = [
    ("list[int]", [1, 2], [1, 2]),
    ("typing.List[str]", "['a', 'None', 'it\\'s']", ["a", "None", "it's"]),
    ("List[Optional[str]]", "[None, 'None']", [None, "None"]),
    ("dict[str, list[float]]", "{'a': [1, -inf]}", {"a": [1.0, "-Infinity"]}),
    ("List[float]", "['NaN']", ["NaN"]),
    ("int | None", "None", None),
    ("None | int", None, None),
    ("Optional[ Optional[int] ]", 3, 3),
    ("bool", False, False),
    ("bool", "True", True),
    ("int", 0, 0),
    ("int", "-0x10", -16),
    ("float", "1e-5", 1e-5),
    ("float", float("nan"), "NaN"),
    ("str", "<=2.4", "<=2.4"),
    ("str", "None", "None"),
    ("str", "[]", "[]"),
    ("Color", "RED", 1),
    ("Color", "Color.RED", 1),
    ("Color", 1, 1),
    ("List[Color]", "[<Color.RED: 1>, Color.RED, RED]", [1, 1, 1]),
    ("Size", {"w": 2}, {"w": 2, "h": 1}),
    ("Either", {"size": {"w": 2}}, {"size": {"w": 2, "h": 1}}),
    ("tuple[()]", "()", []),
]


def test_the_spellings_that_people_type(tmp_path):
    fields = {
        f"f{n}": (type_, default) for n, (type_, default, _) in enumerate(DEFAULTS)
    }
    others = {
        "Color": enum(RED=1),
        "Size": struct(w="int", h=("int", 1)),
        "Either": union(size="Size"),
    }
    s = build(tmp_path, {"S": struct(fields), **others})
    expected = json.dumps([wire for _, _, wire in DEFAULTS])
    for value in (s.S(), s.loads("{}", s.S)):
        assert json.dumps(list(s.to_dict(value).values())) == expected


@pytest.mark.parametrize(
    "text",
    [
        "A: &a {kind: struct, doc: a}\nB: {doc: b, <<: *a}\n",
        "A: &a {kind: struct}\nB: &b {doc: b, kind: struct}\nC: {<<: [*a, *b], was: D}\n",
        "A: &a {doc: a, kind: struct}\nB: &b {<<: *a, doc: b}\nC: {<<: *b, <<: *a}\n",
        "A: {kind: enum, fields: {on: 010, 1.5: 0x10, ~: 2_0, =: !!int '3'}}\n",
        "A: {kind: struct, doc: 2001-01-01, deprecated: !!str 1, fields: !!map {}}\n",
    ],
)
def test_the_checksum_is_of_what_safe_load_gives(tmp_path, text):
    text += "SCHEMA_VERSION: [1, 0]\n"
    expected = hashlib.sha256(repr(yaml.safe_load(text)).encode()).hexdigest()
    assert expected == build(tmp_path, text).CHECKSUM
