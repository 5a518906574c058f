"""What `--emit json-schema` makes of earlier names, deprecations and base64."""

import itertools
import json

import jsonschema

from tests.generator.support import build, pt2gen

SCHEMA = """
Note:
  kind: struct
  extra: int
  deprecated: Use Page.
  fields:
    title: {type: str, was: [head, name]}
    tone: {type: Tone, required: false, was: mood}
    blob: {type: base64, required: false}
Tone: {kind: enum, base: str, fields: {LOW: {value: low, was: quiet}}}
Tagged: {kind: union, tag: kind, fields: {note: {type: Note, was: memo}}}
Keyed: {kind: union, fields: {note: {type: Note, was: memo}}}
SCHEMA_VERSION: [1, 0]
"""
TITLES = [{}, {"title": ""}, {"name": ""}, {"head": 1}, {"head": "", "name": ""}]
TONES = [{}, {"mood": "quiet"}, {"tone": "LOW"}, {"tone": "low", "mood": "low"}]
BLOBS = ["", "aGk=", "aGk", "aGk=\n", "aG==aGk=", "a-k=", "====", "aGk==", "aGkh="]


def reads(package, name, tree):
    try:
        package.from_dict(getattr(package, name), tree)
    except package.DecodeError:
        return False
    return True


def test_decoder_and_json_schema_agree(tmp_path):
    s = build(tmp_path, SCHEMA)
    pt2gen(
        "generate", tmp_path / "schema.yaml", "--out", tmp_path, "--emit", "json-schema"
    )
    document = json.loads((tmp_path / "schema.json").read_text())
    jsonschema.Draft202012Validator.check_schema(document)
    note = document["$defs"]["Note"]
    assert (note["deprecated"], note["description"]) == (True, "Deprecated: Use Page.")
    notes = [a | b for a, b in itertools.product(TITLES, TONES)]
    notes += [{"title": "", "blob": x} for x in BLOBS]
    names = ("note", "memo", "other")
    values = {
        "Note": notes,
        "Tagged": [{"kind": name, **x} for name in names for x in notes],
        "Keyed": [dict.fromkeys(names[:n], notes[4]) for n in range(3)]
        + [{"memo": notes[4]}],
    }
    for name, trees in values.items():
        one = document | {"anyOf": [{"$ref": f"#/$defs/{name}"}]}
        oracle = jsonschema.Draft202012Validator(one)
        verdicts = [reads(s, name, tree) for tree in trees]
        assert {*verdicts} == {True, False}
        for tree, verdict in zip(trees, verdicts, strict=True):
            assert oracle.is_valid(tree) == verdict, tree
