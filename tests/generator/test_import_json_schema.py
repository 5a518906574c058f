"""`pt2gen import FILE`, held to `jsonschema`."""

import json
import random

import jsonschema
import pytest
import yaml

from pt2gen.acceptance import fits
from pt2gen.frontend import read_schema
from pt2gen.model import Named
from tests.generator.json_schemas import (
    DIALECTS,
    damaged_leaves,
    random_instance,
    random_json_schema,
    refused_for_type,
    same_json,
)
from tests.generator.support import import_package, pt2gen
from tests.paths import SHARED

FORMATS = SHARED / "json-formats"
TEXT, FLAG = {"type": "string"}, {"type": "boolean"}


def record(properties, closed=True, **more):
    rules = {"required": list(properties), "additionalProperties": not closed}
    return {"type": "object", "properties": properties, **rules, **more}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


class Imported:
    def __init__(self, folder, source, *options):
        if isinstance(source, (dict, bool)):
            (folder / "format.json").write_text(json.dumps(source))
            source = folder / "format.json"
        self.path = folder / "schema.yaml"
        done = pt2gen("import", source, "-o", self.path, "--root", "Root", *options)
        self.notices, self.file = done.stderr, read_schema(self.path)
        assert self.file.is_stamped and not self.file.warnings

    @property
    def types(self):
        content = yaml.safe_load(self.file.source.text)
        return {k: x for k, x in content.items() if k != "SCHEMA_VERSION"}

    def fields(self, name="Root"):
        fields = self.file.schema.by_name[name].fields
        return {x.name: str(x.type) for x in fields}

    def reads(self, value):
        return fits(value, Named("Root"), self.file.schema.by_name)

    def round_trip(self, values):
        pt2gen("generate", self.path, "--out", self.path.parent / "pkg")
        package = import_package(self.path.parent / "pkg")
        for value in values:
            written = package.dumps(package.loads(json.dumps(value), package.Root))
            assert same_json(json.loads(written), value), value
        return package


def oracle(source):
    return jsonschema.validators.validator_for(source)(source)


def check_random_schemas(tmp_path, seeds, generate_every):
    accepted = refused = 0
    for seed in seeds:
        rng, folder = random.Random(seed), tmp_path / str(seed)
        folder.mkdir()
        imported = Imported(folder, source := random_json_schema(rng))
        is_valid, valid = oracle(source).is_valid, []
        for value in (random_instance(rng) for _ in range(40)):
            if is_valid(value):
                assert imported.reads(value), (seed, value)
                valid.append(value)
            elif imported.reads(value):
                assert imported.notices, (seed, value)
            else:
                refused += 1
        accepted += len(valid)
        if seed % generate_every == 0:
            imported.round_trip(valid)
    assert min(accepted, refused) > 5 * len(seeds)


def test_what_jsonschema_accepts_round_trips(tmp_path):
    check_random_schemas(tmp_path, range(20), generate_every=10)


@pytest.mark.slow
def test_what_jsonschema_accepts_round_trips_on_more_schemas(tmp_path):
    check_random_schemas(tmp_path, range(20, 320), generate_every=15)


def test_names_docs_and_no_twins(tmp_path):
    place = record({"street": TEXT}, description="Where one lives.")
    tone = {"enum": ["dark-red", "no"]}
    properties = {
        "home": ref("postal_address"),
        "work": record({"street": TEXT}),
        "entries": {"type": "array", "items": record({"tone": tone})},
        "$old": {
            **TEXT,
            "description": "Was used.",
            "default": "x",
            "deprecated": True,
        },
    }
    source = {**record(properties), "required": [], "$defs": {"postal_address": place}}
    imported = Imported(tmp_path, source)
    assert list(imported.types) == ["Root", "PostalAddress", "Entry", "Tone"]
    assert imported.fields()["work"] == "PostalAddress"
    assert imported.types["PostalAddress"]["doc"] == "Where one lives."
    assert imported.types["Tone"]["fields"] == {"DARK_RED": "dark-red", "NO": "no"}
    assert imported.types["Root"]["fields"]["$old"] == {
        "type": "str",
        "required": False,
        "name": "old",
        "doc": 'Was used. Absent means "x".',
        "deprecated": "No longer to be used.",
    }
    assert imported.notices == ""


def test_a_title_that_repeats_its_key_is_no_doc(tmp_path):
    lists = {
        key: {"type": "array", "items": {"enum": [key]}}
        for key in ("statuses", "buildCaches", "children", "timeSeries")
    }
    titled = {"pet_name": {**TEXT, "title": "Pet Name"}, "n": {**TEXT, "title": "Nick"}}
    types = Imported(tmp_path, record(titled | lists)).types
    assert [types["Root"]["fields"][x].get("doc") for x in titled] == [None, "Nick"]
    assert list(types)[1:] == ["Status", "BuildCache", "Child", "TimeSeriesItem"]


def test_constants_and_conditions_make_tagged_unions(tmp_path):
    def test(value):
        return {"properties": {"kind": {"const": value}}}

    branches = {"a": record({"x": TEXT}, False), "b": record({"x": FLAG}, False)}
    base = record({"kind": {"enum": ["a", "b"]}}, closed=False)
    by_choice = {"oneOf": [{"allOf": [test(k), x]} for k, x in branches.items()]}
    by_test = {"allOf": [{"if": test(k), "then": x} for k, x in branches.items()]}
    for source in (by_choice, by_test):
        imported = Imported(tmp_path, base | source)
        assert imported.types["Root"]["tag"] == "kind"
        assert imported.reads({"kind": "b", "x": True})
        assert not imported.reads({"kind": "a", "x": True})
        assert imported.notices == ""


@pytest.mark.parametrize(
    ("source", "good", "bad"),
    [
        ({"properties": {"a": TEXT}}, [3, None, [], {"b": 1}], [{"a": 1}]),
        ({"type": "array", "items": {"$ref": "#"}}, [[[], [[]]]], [[1]]),
        (
            {"prefixItems": [TEXT, FLAG], "items": False, "minItems": 2},
            [["a", True]],
            [[True, "a"], ["a"]],
        ),
        (
            {"allOf": [record({"a": TEXT}, False) | {"additionalProperties": False}]},
            [{"a": ""}],
            [{"a": "", "b": 1}],
        ),
        (
            {"allOf": [{"properties": {"a": TEXT}}], "unevaluatedProperties": False},
            [{"a": ""}],
            [{"b": ""}],
        ),
        ({"patternProperties": {"^(a|b)$": TEXT}}, [{"c": 1}], [{"b": 1}]),
        (
            {"$schema": DIALECTS[7], **ref("t"), **FLAG, "$defs": {"t": TEXT}},
            [""],
            [True],
        ),
        ({**ref("t"), "enum": ["a", 1], "$defs": {"t": TEXT}}, ["a"], ["b", 1]),
        ({"$schema": DIALECTS[4], "type": "integer", "const": 1}, [2], [1.0]),
        ({"items": False, "minItems": 1}, [1], [[]]),
    ],
)
def test_what_reads(tmp_path, source, good, bad):
    imported = Imported(tmp_path, source)
    for value in (*good, *bad):
        assert (
            imported.reads(value) == oracle(source).is_valid(value) == (value in good)
        )


@pytest.mark.parametrize(
    ("draft", "anchor", "link"),
    [
        (2019, {"$recursiveAnchor": True}, {"$recursiveRef": "#"}),
        (2020, {"$dynamicAnchor": "node"}, {"$dynamicRef": "#node"}),
    ],
)
def test_a_dynamic_reference_leads_to_the_outer_schema(tmp_path, draft, anchor, link):
    tree = {"$id": "tree", **anchor, "type": "object", "properties": {"child": link}}
    source = {"$schema": DIALECTS[draft], "$id": "https://example.com/named", **anchor}
    source |= {"$ref": "tree", "properties": {"name": TEXT}, "$defs": {"tree": tree}}
    assert Imported(tmp_path, source).fields() == {"child": "Root", "name": "str"}


def test_numbers(tmp_path):
    source = record({"count": {"type": "integer"}, "size": {"type": "number"}})
    imported = Imported(tmp_path, source)
    assert imported.fields() == {"count": "integer", "size": "number"}
    imported.round_trip([{"count": 1.0, "size": 2**63 + 1}])


def test_files_beside_it_are_read_and_nothing_is_fetched(tmp_path):
    (tmp_path / "parts").mkdir()
    files = {
        "parts/a.json": {"$ref": "b.json#/$defs/x"},
        "parts/b.json": {"$defs": {"x": TEXT}},
        "copy.json": {"$id": "https://example.org/flag", **FLAG},
    }
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content), encoding="utf-8-sig")
    links = [
        "parts/a.json",
        "https://example.org/flag",
        "https://example.org/format.json",
    ]
    properties = {key: {"$ref": x} for key, x in zip("abc", links, strict=True)}
    imported = Imported(tmp_path, record(properties) | {"$id": "https://example.com/x"})
    assert imported.fields() == {"a": "str", "b": "bool", "c": "Any"}
    assert f"#/properties/c: {links[2]} is not fetched" in imported.notices


def test_each_widening_is_listed_with_its_place(tmp_path):
    source = record({"a/b": {**TEXT, "pattern": "(a+)+$"}, "c": {"oneOf": [TEXT, {}]}})
    lines = Imported(tmp_path, source).notices.splitlines()
    assert [line.partition("format.json: notice: ")[2] for line in lines] == [
        "#/properties/a~1b: not checked: pattern",
        "#/properties/c: not checked: that only one of oneOf fits",
    ]


@pytest.mark.parametrize("source", [False, {"contains": False}, {"type": "null"}])
def test_the_narrowest_schemas_widen_with_a_notice(tmp_path, source):
    assert "notice: #: " in Imported(tmp_path, source).notices


def test_a_struct_that_must_contain_itself_becomes_any(tmp_path):
    imported = Imported(tmp_path, record({"a": {"$ref": "#"}}))
    assert imported.types == {"Root": {"kind": "alias", "type": "Any"}}
    assert "must contain itself" in imported.notices


def test_awkward_keys_and_texts(tmp_path):
    keys = ["on", "010", "<<", "", "a\tb", "\u200b", "extra", "class", "$", "k" * 2000]
    members = {"enum": ["no", "No", "", "~", "1", "é"], "description": "\x1b\ud800\n x"}
    source = record(dict.fromkeys(keys, members) | {"None": record({"Any": {}})})
    value = dict.fromkeys(keys, "~") | {"None": {"Any": 1}}
    Imported(tmp_path, source).round_trip([value])


def test_many_combinations_and_long_chains_end(tmp_path):
    pairs = [[record({f"{x}{i}": TEXT}, False) for x in "ab"] for i in range(20)]
    imported = Imported(tmp_path, {"allOf": [{"anyOf": x} for x in pairs]})
    assert imported.reads({f"b{i}": "" for i in range(20)})
    assert "combinations" in imported.notices
    for link in (ref, lambda name: {"type": "array", "items": ref(name)}):
        chain = {str(i): link(i + 1) for i in range(300)} | {"300": TEXT}
        assert Imported(tmp_path, ref(0) | {"$defs": chain}).reads([[]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"type":', "format.json:1:9: error: not JSON"),
        ("[]", "not a JSON Schema"),
        ('{"items": {"$ref": "#/x"}}', "#/items: $ref '#/x' leads nowhere"),
        ('{"$ref": "gone.json"}', "$ref 'gone.json' leads nowhere"),
        ('{"items":' * 300 + "{}" + "}" * 300, "deeper than 256 levels"),
        (
            '{"$schema": "http://json-schema.org/draft-03/schema#"}',
            "older than draft 4",
        ),
    ],
    ids=range(6),
)
def test_bad_input_writes_nothing(tmp_path, text, message):
    (tmp_path / "format.json").write_text(text)
    done = pt2gen("import", tmp_path / "format.json", "-o", tmp_path / "s", exits=1)
    assert message in done.stderr and not (tmp_path / "s").exists()


def test_wrong_calls(tmp_path):
    file, out = tmp_path / "format.json", tmp_path / "s.yaml"
    file.write_text("{}")
    pt2gen("import", "-o", out, exits=2)
    pt2gen("import", file, "--python", "json", "-o", out, exits=2)
    pt2gen("import", file, "-o", out, "--root", "Any", exits=2)
    pt2gen("import", file, "-o", file, exits=2)
    assert file.read_text() == "{}" and not out.exists()


def read_json(path):
    return json.loads(path.read_bytes())


@pytest.mark.shared
@pytest.mark.parametrize(
    ("source", "examples"),
    [
        ("oci/image-index-schema.json", "oci/examples/ex-image-index-*"),
        ("oci/image-manifest-schema.json", "oci/examples/ex-manifest-*"),
        ("nbformat/schema.json", "nbformat/examples/test4.5.ipynb"),
    ],
)
def test_images_and_notebooks(tmp_path, source, examples):
    values = list(map(read_json, FORMATS.glob(examples)))
    assert values
    Imported(tmp_path, FORMATS / source).round_trip(values)


@pytest.mark.shared
def test_schemastore_round_trips_and_refuses_damage(tmp_path):
    sources = sorted(FORMATS.glob("schemastore/*/schema.json"))
    assert len(sources) == 135
    verdicts = []
    for source in sources:
        (folder := tmp_path / source.parent.name).mkdir()
        examples = list(map(read_json, sorted(source.parent.glob("examples/*"))))
        package = Imported(folder, source).round_trip(examples)
        validator = oracle(read_json(source))
        for _, copy in (x for each in examples for x in damaged_leaves(each, 10)):
            try:
                package.loads(json.dumps(copy), package.Root)
                is_refused = False
            except package.DecodeError:
                is_refused = True
            if refused_for_type(validator, copy):
                verdicts.append(is_refused)
            elif is_refused:
                assert not validator.is_valid(copy), source
    print(f"refused {sum(verdicts)} of {len(verdicts)} damaged copies")
    assert sum(verdicts) >= 0.96 * len(verdicts) > 1000


@pytest.mark.parametrize(
    ("name", "text", "exits", "said"),
    [
        ("data.json", '{"name": "Ada"}', 0, "warning: this file describes no type"),
        ("models.py", "import enum", 1, "pt2gen import --python"),
        ("format.yaml", "type: object", 1, "to JSON first"),
    ],
)
def test_a_file_that_is_no_json_schema_is_named_so(tmp_path, name, text, exits, said):
    (tmp_path / name).write_text(text)
    done = pt2gen("import", tmp_path / name, "-o", tmp_path / "out.yaml", exits=exits)
    assert said in done.stderr
