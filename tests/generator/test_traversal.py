"""`walk` and `transform`, against a search that looks at every attribute."""

import copy
import dataclasses
import json
import random
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pt2schema as s
from tests.generator.random_schemas import random_schema, random_value
from tests.generator.support import build, struct
from tests.paths import ROOT


def parts(value):
    if dataclasses.is_dataclass(value):
        return [getattr(value, field.name) for field in dataclasses.fields(value)]
    if hasattr(value, "__variants__"):
        return [value.value]
    if isinstance(value, dict):
        return list(value.values())
    return value if isinstance(value, list) else []


def everything(value, skip=()):
    yield value
    for part in parts(value):
        yield from [part] if type(part) in skip else everything(part, skip)


def mutable_ids(value):
    mutable = (x for x in everything(value) if parts(x) or x in ([], {}))
    return set(map(id, mutable))


@settings(max_examples=8)
@given(seed=st.integers(0, 2**32))
def test_random_schemas(tmp_path_factory, seed):
    rng = random.Random(seed)
    schema = random_schema(rng)
    package = build(tmp_path_factory.mktemp("random"), schema)
    classes = [getattr(package, x) for x in package.__all__[-len(schema) :]]
    for name, cls in list(zip(schema, classes, strict=True)) * 8:
        value = package.loads(json.dumps(random_value(rng, schema, name)), cls)
        wanted = tuple(x for x in classes if rng.random() < 0.5)
        skip = tuple(x for x in classes if rng.random() < 0.2)
        expected = [id(x) for x in everything(value, skip) if type(x) in wanted]
        assert list(map(id, package.walk(value, wanted, skip=skip))) == expected
        placed = package.walk_paths(value, wanted, skip=skip)
        assert [id(x) for _, x in placed] == expected

        seen = []
        changes = dict.fromkeys(wanted, lambda x, seen=seen: seen.append(x) or x)
        assert package.transform(value, changes, skip=skip) == value
        assert len(seen) == len(expected)
        assert mutable_ids(package.transform(value, {})).isdisjoint(mutable_ids(value))


@pytest.fixture
def program():
    with zipfile.ZipFile(ROOT / "tests/fixtures/torch-2.13/cond.pt2") as file:
        return s.loads(file.read("cond/models/model.json"), s.ExportedProgram)


def test_a_replacement_reaches_subgraphs_and_leaves_the_original(program):
    before = copy.deepcopy(program)
    moved = s.transform(program, {s.Device: lambda _: s.Device(type="meta")})
    assert b'"cpu"' in s.dumps(program) and b'"cpu"' not in s.dumps(moved)
    assert program == before


def test_a_function_sees_the_insides_already_replaced():
    inner = s.Argument(as_string_to_argument={"a": s.Argument(as_int=1)})
    seen = []

    def double(argument):
        seen.append(s.to_dict(argument))
        return s.Argument(as_int=2) if argument.type == "as_int" else argument

    s.transform([inner], {s.Argument: double})
    assert seen == [{"as_int": 1}, {"as_string_to_argument": {"a": {"as_int": 2}}}]


def test_a_path_leads_to_its_object(program):
    path, graph = list(s.walk_paths(program, s.Graph))[1]
    index = next(
        i for i, n in enumerate(program.graph_module.graph.nodes) if "cond" in n.target
    )
    assert path == f"$.graph_module.graph.nodes[{index}].inputs[1].arg.as_graph.graph"
    assert graph is program.graph_module.graph.nodes[index].inputs[1].arg.value.graph


@pytest.mark.parametrize(
    "call",
    [
        lambda: s.walk(s.Device(type="cpu"), str),
        lambda: s.walk("text", s.Device),
        lambda: s.transform(s.Device(type="cpu"), {"Device": id}),
        lambda: s.transform(3, {}),
    ],
)
def test_a_wrong_call_says_what_is_expected(call):
    with pytest.raises(TypeError, match="of this schema"):
        call()


def test_a_cycle_is_an_error_not_a_crash():
    argument = s.Argument(as_string_to_argument={})
    argument.value["self"] = argument
    for call in (s.walk, s.walk_paths, lambda x, cls: s.transform(x, {cls: id})):
        with pytest.raises(s.DecodeError, match="nesting"):
            call(argument, s.Device)


def test_a_type_keeps_the_name_of_a_function(tmp_path):
    package = build(tmp_path, {"walk": struct(steps="int")})
    value = package.walk(steps=3)
    assert list(package.walk_(value, package.walk)) == [value]
