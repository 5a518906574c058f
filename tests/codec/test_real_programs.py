"""The generated packages against what torch and ExecuTorch really wrote."""

import copy
import json
import pickle
import random

import jsonschema
import pytest

import pt2kit
import pt2schema as s
from tests.codec.programs import as_released, json_members, program_tree
from tests.generator.random_schemas import damage
from tests.generator.support import import_package, pt2gen
from tests.paths import (
    FIXTURES,
    ROOT,
    SHARED,
    case_id,
    corpus,
    quick_corpus,
    shared_files,
)

JSON_SCHEMA = json.loads((ROOT / "generated/json-schema/schema.json").read_text())


def oracle(name):
    return jsonschema.Draft202012Validator(
        {"$defs": JSON_SCHEMA["$defs"], "$ref": f"#/$defs/{name}"}
    )


def written_by(*minors):
    return [x for minor in minors for x in corpus(f"torch-2.{minor}/*.pt2")]


def assert_decodes(archive):
    for name, data in json_members(archive):
        assert isinstance(s.loads(data, getattr(s, name)), getattr(s, name))


def accepts(name, tree):
    try:
        s.loads(json.dumps(tree), getattr(s, name))
    except s.DecodeError:
        return False
    return True


@pytest.mark.parametrize(
    "archive", sorted(FIXTURES.glob("torch-2.13/*.pt2")), ids=case_id
)
def test_round_trips(archive):
    for name, data in json_members(archive):
        value = s.loads(data, getattr(s, name))
        assert as_released(s.dumps(value), data) == data
        assert s.to_dict(value) == json.loads(s.dumps(value))
        assert s.from_dict(type(value), json.loads(data)) == value
        assert copy.copy(value) == copy.deepcopy(value) == value
        for protocol in (0, pickle.HIGHEST_PROTOCOL):
            assert pickle.loads(pickle.dumps(value, protocol)) == value
        assert len(repr(value)) < 400


@pytest.mark.corpus
def test_the_newest_releases_round_trip_byte_for_byte():
    for archive in written_by(*range(12, 17)):
        for name, data in json_members(archive):
            written = s.dumps(s.loads(data, getattr(s, name)))
            assert as_released(written, data) == data, archive


@pytest.mark.corpus
def test_every_program_from_torch_2_6_on_decodes():
    for archive in written_by(*range(6, 17)):
        assert_decodes(archive)


@pytest.mark.shared
def test_other_peoples_programs_decode():
    for archive in shared_files("corpus/public/*.pt2"):
        assert_decodes(archive)
    for path in shared_files("corpus/public/*.model.json"):
        nodes = json.loads(path.read_bytes())["graph_module"]["graph"]["nodes"]
        program = s.loads(path.read_bytes(), s.ExportedProgram)
        assert [x.target for x in program.graph_module.graph.nodes] == [
            x["target"] for x in nodes
        ]


@pytest.mark.parametrize(("version", "release"), [("5.1", "2.3"), ("5.3", "2.4")])
def test_an_old_schema_reads_its_own_release(tmp_path, version, release):
    pt2gen("generate", ROOT / f"schemas/torch/{version}.yaml", "--out", tmp_path)
    old = import_package(tmp_path)
    for archive in quick_corpus(f"torch-{release}/*.pt2"):
        [(_, data)] = json_members(archive)
        assert old.loads(data, old.ExportedProgram).schema_version.major == 5


def assert_package_reads(schema, release, folder):
    pt2gen("generate", schema, "--out", folder)
    package = import_package(folder)
    assert f"checksum<<{package.CHECKSUM}>>" in schema.read_text()
    # These writers step outside their own schema for open ranges and bool inputs.
    lenient = release == "torch-2.5" or release.startswith("executorch")
    for archive in corpus(f"{release}/{'cond' if lenient else '*'}.pt2"):
        for name, data in json_members(archive):
            value = package.loads(data, getattr(package, name))
            assert package.loads(package.dumps(value), type(value)) == value


@pytest.mark.corpus
@pytest.mark.parametrize(
    "folder",
    [x for x in corpus("*-*") if x.name not in ("torch-2.1", "torch-2.2")],  # no schema
    ids=lambda folder: folder.name,
)
def test_each_real_schema_gives_a_working_package(tmp_path, folder):
    release = pt2kit.open(folder / "cond.pt2").release
    major, minor = release.schema_version
    schema = ROOT / "schemas" / release.family / f"{major}.{minor}.yaml"
    assert_package_reads(schema, folder.name, tmp_path)


@pytest.mark.shared
def test_a_schema_as_a_user_pasted_it(tmp_path):
    assert_package_reads(SHARED / "schemas/pasted-5.1.yaml", "torch-2.3", tmp_path)


@pytest.mark.parametrize("case", ["cond", "nonfinite", "sym_float"])
def test_json_schema_agrees_on_damaged_programs(case):
    rng, tree, validator = (
        random.Random(case),
        program_tree(case),
        oracle("ExportedProgram"),
    )
    jsonschema.validate(tree, JSON_SCHEMA, jsonschema.Draft202012Validator)
    damaged = [damage(rng, tree) for _ in range(25)]
    verdicts = [accepts("ExportedProgram", x) for x in damaged]
    assert verdicts == [validator.is_valid(x) for x in damaged]
    assert False in verdicts


@pytest.mark.corpus
def test_json_schema_agrees_on_the_corpus_and_damaged_copies():
    rng = random.Random(0)
    for archive in written_by(*range(3, 17)):
        for name, data in json_members(archive):
            for tree in (json.loads(data), damage(rng, json.loads(data))):
                assert accepts(name, tree) == oracle(name).is_valid(tree), archive


def test_json_schema_differs_on_a_whole_float():
    tree = {"as_int": 1.0}
    assert oracle("SymInt").is_valid(tree)
    assert not accepts("SymInt", tree)
