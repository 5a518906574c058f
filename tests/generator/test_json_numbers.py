"""`integer` and `number`, which mean what they do in JSON Schema."""

import json

import pytest

from tests.generator.support import build, diff_report, struct, write_schema

SCHEMA = """
Point:
  kind: struct
  fields:
    count: {type: integer, default: 2}
    size: {type: number, default: 1}
    ratio: {type: "Optional[number]", default: 0.5}
Counts: {kind: alias, type: "List[integer]"}
Size: {kind: alias, type: number}
Either: {kind: union, untagged: true, fields: {a: {type: integer}, b: {type: number}, c: {type: str}}}
SCHEMA_VERSION: [1, 0]
"""


@pytest.fixture(scope="module")
def s(tmp_path_factory):
    return build(tmp_path_factory.mktemp("numbers"), SCHEMA)


def readings(s, text, cls):
    """From text, which the C engine takes, and from values, which Python does."""
    yield lambda: s.loads(text, cls)
    yield lambda: s.from_dict(cls, json.loads(text))
    yield lambda: s.loads(text, cls, unknown="keep")


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        *(("count", *x) for x in [("1.0", 1), ("1e3", 1000), ("-0.0", 0), ("7", 7)]),
        *(("size", repr(x), x) for x in [3, 3.0, 2**63 + 1, 10**400, -1.5e-7]),
    ],
    ids=range(9),
)
def test_values(s, key, text, value):
    for read in readings(s, f'{{"{key}": {text}}}', s.Point):
        assert repr(getattr(point := read(), key)) == repr(value)
        assert s.dumps(point, omit_defaults=True) == json.dumps({key: value}).encode()
        assert repr(s.to_dict(point)[key]) == repr(value)


@pytest.mark.parametrize(
    ("key", "name", "texts"),
    [
        ("count", "integer", ["1.5", "true", '"1"', "Infinity", "NaN"]),
        ("size", "number", ['"NaN"', "true", "null"]),
    ],
)
def test_refusals(s, key, name, texts):
    for text in texts:
        for read in readings(s, f'{{"{key}": {text}}}', s.Point):
            with pytest.raises(s.DecodeError, match=f"{key}: expected {name}"):
                read()


def test_defaults_aliases_and_unions(s):
    assert s.dumps(s.Point()) == b'{"count": 2, "size": 1, "ratio": 0.5}'
    assert repr(s.loads("[1.0]", s.Counts)) == "[1]"
    assert repr(s.loads("2", s.Size)) == "2"
    for text, variant in ("2.0", "a"), ("2.5", "b"), ('"NaN"', "c"):
        assert {read().type for read in readings(s, text, s.Either)} == {variant}


@pytest.mark.parametrize(
    ("old", "new", "rule"),
    [
        ("int", "integer", "type-widened"),
        ("integer", "number", "type-widened"),
        ("integer", "int", "type-changed"),
        ("float", "number", "type-changed"),
        ("number", "float", "type-changed"),
    ],
)
def test_changes(tmp_path, old, new, rule):
    paths = [write_schema(tmp_path / x, {"A": struct(x=x)}) for x in (old, new)]
    assert [x["rule"] for x in diff_report(*paths)["changes"]] == [rule]
