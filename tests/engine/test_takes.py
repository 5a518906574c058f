"""What each quick path must read and write by itself, without handing over."""

import json
import pickle
import random

import pytest

import pt2schema as s
from pt2schema._codec import Codec
from pt2schema._decoders import DECODERS
from pt2schema._encoders import ENCODERS
from pt2schema._output import Texts
from pt2schema._streaming import StreamingDecoder
from pt2schema._tables import TABLES, TABLES_VERSION
from pt2schema._text import as_text
from tests.codec.programs import as_released, json_members, program_bytes
from tests.engine.comparison import same
from tests.engine.support import on_a_small_stack
from tests.generator.support import build, struct
from tests.paths import FIXTURES, case_id, corpus, shared_files

PYTHON = Codec(TABLES, DECODERS, ENCODERS, None)
LAYOUTS = {
    "compact": lambda tree: json.dumps(tree, separators=(",", ":")),
    "sorted": lambda tree: json.dumps(tree, sort_keys=True).encode(),
    "edited on Windows": lambda tree: (
        json.dumps(tree, indent=2, ensure_ascii=False)
        .replace("\n", "\r\n")
        .encode("utf-8-sig")
    ),
    "mapped": lambda tree: memoryview(json.dumps(tree).encode() + b"rest")[:-4],
}


def assert_taken(engine, data, cls=s.ExportedProgram):
    value, expected = engine.loads(data, cls), PYTHON.loads(data, cls, "error")
    assert same(value, expected, {})
    assert engine.dumps(value, cls) == PYTHON.dumps(expected)
    return value


def assert_archive_taken(engine, archive):
    members = json_members(archive)
    assert members
    for cls, data in members:
        assert_taken(engine, data, getattr(s, cls))


@pytest.mark.parametrize(
    "archive", sorted(FIXTURES.glob("torch-2.13/*.pt2")), ids=case_id
)
def test_fixtures(engine, archive):
    assert_archive_taken(engine, archive)


@pytest.mark.corpus
def test_the_corpus_from_2_6_on(engine):
    for release in ("2.[6-9]", "2.1[0-9]"):
        for archive in corpus(f"torch-{release}/*.pt2"):
            assert_archive_taken(engine, archive)


@pytest.mark.shared
def test_other_peoples_programs(engine):
    for path in shared_files("corpus/public/*.model.json"):
        assert_taken(engine, path.read_bytes())


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(engine, layout):
    assert_taken(engine, LAYOUTS[layout](json.loads(program_bytes("mlp"))))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_python_reads_any_layout_by_streaming(layout):
    """A fault there would cost only speed, so no other test would show it."""
    tree = json.loads(program_bytes("mlp"))
    value = StreamingDecoder(as_text(LAYOUTS[layout](tree)), TABLES, DECODERS).decode(
        s.ExportedProgram
    )
    assert value == PYTHON.from_dict(s.ExportedProgram, tree, "error")


def test_a_mismatch_in_a_long_text_is_named_as_in_a_short_one():
    tree = json.loads(program_bytes("mlp"))
    nodes = tree["graph_module"]["graph"]["nodes"]
    nodes[:] = [nodes[0]] * 500 + [{**nodes[0], "target": 3}]
    with pytest.raises(s.DecodeError) as caught:
        s.loads(json.dumps(tree), s.ExportedProgram)
    assert caught.value.path == "$.graph_module.graph.nodes[500].target"


@pytest.mark.parametrize(
    "text",
    [
        '{"as_floats": [Infinity, -Infinity, NaN, "Infinity", "NaN", -0.0, -0, 5e-324, 3]}',
        '{"as_ints": [-9223372036854775808, 18446744073709551615, 0, -0]}',
        '{"as_strings": ["größe", "\\ud83d\\ude00", "\\u0000\\/\x7f", ""]}',
        '{"as_device": {"type": "cpu"}}',
    ],
)
def test_unusual_values(engine, text):
    assert_taken(engine, text, s.Argument)


@pytest.mark.parametrize(
    "special",
    ['"', "\\", "\\\\\\", '\\"', "\n", "\x01", "\x7f", "é", "ÿ", "数\n", "😀" * 17],
)
def test_an_escape_at_each_place_of_a_string(engine, special):
    texts = ["a" * i + special + "b" * j for i in range(50) for j in range(50)]
    twice = [text for text in texts for _ in range(2)]
    assert_taken(engine, json.dumps({"as_strings": twice}), s.Argument)


def test_a_struct_with_no_fields(extension, tmp_path, monkeypatch):
    monkeypatch.delenv("PT2GEN_PURE_PYTHON", raising=False)
    package = build(tmp_path, {"Empty": struct()})
    engine = package._api._engine
    assert engine.dumps(engine.loads("{ }", package.Empty), package.Empty) == b"{}"


def test_more_strings_than_it_remembers(engine):
    rng = random.Random(0)
    words = [f"word {rng.randrange(100_000)}" for _ in range(150_000)]
    data = json.dumps({"as_strings": words}).encode()
    value = engine.loads(data, s.Argument)
    assert value.as_strings == words
    assert engine.dumps(value, s.Argument) == data


@pytest.mark.parametrize("count", [127, 128, 129, 256, 300])
def test_long_collections_inside_each_other(engine, count):
    """Python's encoder sets these aside behind a mark, which a string may hold too."""
    inner = {"as_int_lists": [list(range(count))] * count}
    entries = {f"\0{i}\0": {"as_strings": ["\0"] * count} for i in range(count)}
    data = json.dumps({"as_string_to_argument": {**entries, "k": inner}}).encode()
    value, texts = assert_taken(engine, data, s.Argument), Texts()
    assert texts.finished(ENCODERS[s.Argument](value, texts, 1)) == data


def test_a_default_is_never_shared(engine):
    graph = {key: [] for key in ("inputs", "outputs", "nodes")}
    graph |= {key: {} for key in ("tensor_values", "sym_int_values", "sym_bool_values")}
    first, second = (assert_taken(engine, json.dumps(graph), s.Graph) for _ in range(2))
    first.custom_obj_values["x"] = None
    assert second.custom_obj_values == first.sym_float_values == {}


def test_a_decoded_list_grows_and_shrinks(engine):
    numbers = engine.loads('{"as_ints": [1, 2, 3]}', s.Argument).as_ints
    numbers += range(4, 100)
    del numbers[2:-1]
    assert numbers == [1, 2, 99]


def test_an_unpickled_program(engine):
    data = program_bytes("mlp")
    twin = pickle.loads(pickle.dumps(engine.loads(data, s.ExportedProgram)))
    assert as_released(engine.dumps(twin, s.ExportedProgram), data) == data


def test_unknown_fields_are_dropped_only_on_request(engine):
    data = '{"new": [{"a": 1.5}], "name": "x"}'
    assert engine.loads(data, s.TensorArgument) is NotImplemented
    assert engine.loads(data, s.TensorArgument, True) == s.TensorArgument(name="x")


def nested(pairs, innermost='{"as_int": 1}'):
    return (
        '{"as_string_to_argument": {"k": ' * pairs + innermost + "}}" * pairs
    ).encode()


def test_the_depth_limit_is_exact_and_fits_a_small_stack(engine):
    pairs = s.MAX_DEPTH // 2 - 1

    def check():
        data = nested(pairs, '{"as_ints": [1]}')
        deepest = engine.loads(data, s.Argument)
        assert engine.dumps(deepest, s.Argument) == data
        assert engine.loads(nested(pairs + 1), s.Argument) is NotImplemented
        assert engine.loads(nested(100_000), s.Argument) is NotImplemented
        assert engine.loads(b"[" * 1_000_000, None) is NotImplemented
        deeper = s.Argument(as_string_to_argument={"k": deepest})
        assert engine.dumps(deeper, s.Argument) is NotImplemented
        deeper.value["k"] = deeper
        assert engine.dumps(deeper, s.Argument) is NotImplemented

    on_a_small_stack(check)


def test_a_field_of_plain_json(extension):
    tables = {s.Device: ("struct", (("any", "type", "json", None),))}
    plan = extension.compile(TABLES_VERSION, tables, (s.Device,), s.MAX_DEPTH)
    data = b'{"any": {"a": [1, -2.5, Infinity, "NaN", null, true], "b": {}}}'
    value = extension.decode(plan, data, s.Device)
    assert same(value.type, json.loads(data)["any"], {})
    assert extension.encode(plan, value, s.Device) == data
