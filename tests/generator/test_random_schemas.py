"""Random schemas: generate, import, round-trip."""

import copy
import json
import pickle
import random
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.generator.random_schemas import damage, random_schema, random_value
from tests.generator.support import (
    assert_black_leaves,
    build,
    generate,
    module_of,
    pt2gen,
)


def classes_of(package, schema):
    return dict(
        zip(
            schema,
            (getattr(package, x) for x in package.__all__[-len(schema) :]),
            strict=True,
        )
    )


@settings(max_examples=15)
@given(seed=st.integers(0, 2**32))
def test_values_round_trip(tmp_path_factory, seed):
    rng = random.Random(seed)
    schema = random_schema(rng)
    package = build(tmp_path_factory.mktemp("random"), schema)
    assert_black_leaves(Path(package.__file__).parent)
    for name, cls in list(classes_of(package, schema).items()) * 8:
        text = json.dumps(random_value(rng, schema, name, whole=True))
        value = package.loads(text, cls)
        assert package.dumps(value) == text.encode()
        assert package.from_dict(cls, package.to_dict(value)) == value
        assert pickle.loads(pickle.dumps(value)) == copy.deepcopy(value) == value
        assert repr(value)


def check_whole_language(folder, seed):
    rng = random.Random(seed)
    schema = random_schema(rng, 8, whole_language=True)
    s = build(folder, schema)
    is_exact = not any("untagged" in each for each in schema.values())
    for name, cls in list(classes_of(s, schema).items()) * 6:
        text = json.dumps(random_value(rng, schema, name, whole=True))
        value = s.loads(text, cls)
        written = s.dumps(value, cls)
        assert written == text.encode() or not is_exact
        assert s.dumps(s.loads(written, cls), cls) == written
        short = s.dumps(value, cls, omit_defaults=True, indent=1, ascii=False)
        assert s.dumps(s.loads(short, cls), cls) == written
        for twin in pickle.loads(pickle.dumps(value)), s.transform([value], {})[0]:
            assert s.dumps(twin, cls) == written
            assert twin == value or b"NaN" in written
        for tree in (x := random_value(rng, schema, name)), damage(rng, x):
            # The validator alone, which no fast path goes before.
            shape = s._api._codec.shape(cls, "")
            try:
                module_of(s, "_validator").Validator(s._tables.TABLES).check(
                    tree, shape
                )
            except s.DecodeError as error:
                assert tree is not x
                with pytest.raises(s.DecodeError) as caught:
                    s.from_dict(cls, tree)
                assert caught.value.args == error.args
            else:
                slowly = (
                    module_of(s, "_keeping")
                    .KeepingReader(s._tables.TABLES)
                    .check(tree, shape)
                )
                plain = (
                    module_of(s, "_objects")
                    .ObjectValidator(s._tables.TABLES)
                    .check(slowly, shape)
                )
                assert (
                    s.dumps(s.from_dict(cls, tree), cls) == json.dumps(plain).encode()
                )


@pytest.mark.parametrize("seed", range(6))
def test_the_whole_language(tmp_path, seed):
    check_whole_language(tmp_path, seed)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6, 40))
def test_the_whole_language_at_length(tmp_path, seed):
    check_whole_language(tmp_path, seed)


@settings(max_examples=8)
@given(seed=st.integers(0, 2**32))
def test_constructor_and_decoder_agree_on_defaults(tmp_path_factory, seed):
    rng = random.Random(seed)
    schema = random_schema(rng, size=8)
    package = build(tmp_path_factory.mktemp("random"), schema)
    for name, cls in classes_of(package, schema).items():
        if schema[name]["kind"] == "struct":
            tree = random_value(rng, schema, name)
            decoded = package.from_dict(cls, tree)
            attributes = dict(zip(schema[name]["fields"], cls.__slots__, strict=True))
            given_fields = {
                attributes[k]: getattr(decoded, attributes[k]) for k in tree
            }
            assert package.dumps(cls(**given_fields)) == package.dumps(decoded)


@settings(max_examples=8)
@given(seed=st.integers(0, 2**32))
def test_decoder_and_json_schema_agree_on_damage(tmp_path_factory, seed):
    rng, folder = random.Random(seed), tmp_path_factory.mktemp("random")
    schema = random_schema(rng, 8, whole_language=True)
    package = build(folder, schema)
    pt2gen("generate", folder / "schema.yaml", "--out", folder, "--emit", "json-schema")
    definitions = json.loads((folder / "schema.json").read_text())["$defs"]
    for name, cls in classes_of(package, schema).items():
        oracle = jsonschema.Draft202012Validator(
            {"$defs": definitions, **definitions[name]}
        )
        for _ in range(20):
            tree = damage(rng, random_value(rng, schema, name))
            try:
                package.loads(json.dumps(tree), cls)
                accepted = True
            except package.DecodeError:
                accepted = False
            assert accepted == oracle.is_valid(tree), tree


@pytest.mark.slow
def test_packages_with_awkward_names_pass_mypy(tmp_path):
    for seed in range(12):
        package = generate(
            tmp_path / str(seed), random_schema(random.Random(seed), 8, seed > 3)
        )
        package.rename(tmp_path / f"package_{seed}")
    packages = sorted(x.name for x in tmp_path.glob("package_*"))
    command = [sys.executable, "-m", "mypy", "--strict", *packages]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
