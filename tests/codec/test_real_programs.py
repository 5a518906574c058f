"""The generated packages against what torch and ExecuTorch really wrote."""

import copy
import json
import pickle
import random

import jsonschema
import pytest

import pt2schema as s
from tests.codec.programs import json_members, program_tree
from tests.generator.random_schemas import damage
from tests.generator.support import import_package, pt2gen
from tests.paths import FIXTURES, ROOT, SHARED, case_id, shared_files

JSON_SCHEMA = json.loads((ROOT / "generated/json-schema/schema.json").read_text())


def oracle(name):
    return jsonschema.Draft202012Validator(
        {"$defs": JSON_SCHEMA["$defs"], "$ref": f"#/$defs/{name}"}
    )


def corpus(*minors):
    return [
        x for minor in minors for x in shared_files(f"corpus/torch-2.{minor}/*.pt2")
    ]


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
        assert s.dumps(value) == data
        assert s.to_dict(value) == json.loads(data)
        assert s.from_dict(type(value), json.loads(data)) == value
        assert copy.copy(value) == copy.deepcopy(value) == value
        for protocol in (0, pickle.HIGHEST_PROTOCOL):
            assert pickle.loads(pickle.dumps(value, protocol)) == value
        assert len(repr(value)) < 400


@pytest.mark.shared
def test_the_head_release_round_trips_byte_for_byte():
    for archive in corpus(*range(12, 17)):
        for name, data in json_members(archive):
            assert s.dumps(s.loads(data, getattr(s, name))) == data, archive


@pytest.mark.shared
def test_every_program_from_torch_2_6_on_decodes():
    for archive in [*corpus(*range(6, 17)), *shared_files("corpus/public/*.pt2")]:
        for name, data in json_members(archive):
            assert isinstance(s.loads(data, getattr(s, name)), getattr(s, name))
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
    for archive in FIXTURES.glob(f"torch-{release}/*.pt2"):
        [(_, data)] = json_members(archive)
        assert old.loads(data, old.ExportedProgram).schema_version.major == 5


@pytest.mark.shared
@pytest.mark.parametrize("schema", shared_files("schemas/*.yaml"), ids=lambda x: x.stem)
def test_each_real_schema_gives_a_working_package(tmp_path, schema):
    pt2gen("generate", schema, "--out", tmp_path)
    package = import_package(tmp_path)
    assert f"checksum<<{package.CHECKSUM}>>" in schema.read_text()
    release = schema.stem.replace("pasted-5.1", "torch-2.3")
    # These writers step outside their own schema for open ranges and bool inputs.
    lenient = release == "torch-2.5" or release.startswith("executorch")
    for archive in shared_files(f"corpus/{release}/{'cond' if lenient else '*'}.pt2"):
        for name, data in json_members(archive):
            value = package.loads(data, getattr(package, name))
            assert package.loads(package.dumps(value), type(value)) == value


@pytest.mark.shared
def test_the_head_is_the_newest_torch_schema():
    assert (
        f"checksum<<{s.CHECKSUM}>>" in (SHARED / "schemas/torch-2.16.yaml").read_text()
    )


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


@pytest.mark.shared
def test_json_schema_agrees_on_the_corpus_and_damaged_copies():
    rng = random.Random(0)
    for archive in corpus(*range(3, 17)):
        for name, data in json_members(archive):
            for tree in (json.loads(data), damage(rng, json.loads(data))):
                assert accepts(name, tree) == oracle(name).is_valid(tree), archive


def test_json_schema_differs_on_a_whole_float():
    tree = {"as_int": 1.0}
    assert oracle("SymInt").is_valid(tree)
    assert not accepts("SymInt", tree)
