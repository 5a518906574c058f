"""The engine alone, on tagged and untagged unions and the rest of the language."""

import base64
import gc
import itertools
import json
import random
import weakref

import pytest

from tests.engine import language, texts
from tests.engine.comparison import Comparison, same
from tests.engine.support import on_a_small_stack
from tests.engine.test_memory import Witness, growth
from tests.generator.support import build

EVERYTHING = b"""[{"items": [{"up": 2, "kind": "dot"}, {"kind": "label", "y": "rot"},
  {"a": [{"b": ["%s"]}], "kind": "open", "id": "QQ=="}], "kind": "group"},
  {"next": {"next": [1, 2], "side": "\\u00e9"}, "side": "b"}, {"pair": [1, [1.5]]},
  {"k": null}, [1, 2.5], "gr\xc3\xbcn"]""" % (b"long " * 30)


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    pytest.importorskip("pt2gen_engine")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PT2GEN_PURE_PYTHON", raising=False)
        return Comparison(build(tmp_path_factory.mktemp("language"), language.SCHEMA))


@pytest.fixture
def s(both):
    return both.package


def taken(both, data, cls, unknown="error"):
    value = both.c.loads(data, cls, unknown == "ignore")
    assert same(value, both.python.loads(data, cls, unknown), {})
    assert both.c.dumps(value, cls) == both.python.dumps(value)
    return value


@pytest.mark.parametrize(
    ("text", "variant"),
    [
        ("1", "whole"),
        ("1.0", "real"),
        ("1e2", "real"),
        ('"\\u004eaN"', "real"),
        ('"rot"', "colour"),
        ('"\\/\\/8="', "blob"),
        ('"QQ="', "text"),
    ],
)
def test_the_first_scalar_that_fits(both, s, text, variant):
    assert taken(both, text, s.Scalar).type == variant


@pytest.mark.parametrize(
    ("text", "variant"),
    [
        ("[1, 2]", "pair"),
        ("[1, 2, 3]", "numbers"),
        ('[1, 2, "x"]', "values"),
        ('{"up": 1}', "keyed"),
        ('{"y": 1, "x": 2}', "point"),
        ('{"y": "x"}', "label"),
        ('{"y": 1, "kind": "point"}', "shape"),
        ('{"next": [[1], "x"], "side": "r"}', "right"),
        ('{"side": true}', "flags"),
    ],
)
@pytest.mark.parametrize("unknown", ["error", "ignore"])
def test_the_first_container_that_fits(both, s, text, variant, unknown):
    assert taken(both, text, s.Value, unknown).type == variant


@pytest.mark.parametrize(
    ("first", "second", "text"),
    [("str", "float", "NaN"), ("int", "integer", "1.0"), ("New", "Old", '{"old": 1}')],
)
def test_a_dropped_field_changes_no_variant(first, second, text, tmp_path, monkeypatch):
    """In its usual form, each of these values would fit the first variant."""
    monkeypatch.setenv("PT2GEN_PURE_PYTHON", "1")
    variants = {"first": {"type": first}, "second": {"type": second}}
    schema = {
        "New": {"kind": "struct", "fields": {"new": {"type": "int"}}},
        "Old": {"kind": "struct", "fields": {"new": {"type": "int", "was": "old"}}},
        "Either": {"kind": "union", "untagged": True, "fields": variants},
        "Root": {"kind": "struct", "fields": {"x": {"type": "Either"}}},
    }
    s = build(tmp_path, schema)
    plain = s.loads(f'{{"x": {text}}}', s.Root)
    assert plain.x.type == "second"
    assert s.loads(f'{{"x": {text}, "y": 0}}', s.Root, unknown="ignore") == plain


def test_the_variant_that_drops_the_fewest_fields(both, s):
    text = '{"next": null, "side": "r", "new": 1}'
    assert taken(both, text, s.Loose, "ignore").type == "anything"
    text = '{"items": [], "kind": "group", "new": 1}'
    assert both.c.loads(text, s.Shape) is NotImplemented
    assert taken(both, text, s.Shape, "ignore").type == "group"


@pytest.mark.parametrize(
    "text",
    [
        str(2**64),
        '"QR=="',
        '{"next": null, "side": "first", "side": 1}',
        '{"kind": "label", "kind": "point", "y": 1}',
    ],
)
def test_no_later_variant_takes_what_the_engine_cannot_judge(both, s, text):
    assert both.c.loads(text, s.Loose) is NotImplemented
    assert s.loads(text, s.Loose).type != "anything"


def test_a_tag_at_each_place(both, s):
    decoy = '"note": {"kind": "point", "x": ["}\\"", "%s\\\\"]}' % ('\\"' * 2000)
    for parts in itertools.permutations(
        ['"\\u006bind" : "group"', '"items": []', decoy]
    ):
        assert taken(both, "{" + ",".join(parts) + "}", s.Shape).type == "group"


def test_nested_unions_take_no_exponential_time_and_fit_a_small_stack(both, s):
    """Each level is read as a `Left` until its last key, and then as a `Right`."""
    levels = s.MAX_DEPTH - 3

    def check():
        valid, invalid = (
            '{"next": ' * levels + innermost + ', "side": "r"}' * levels
            for innermost in ("null", "true")
        )
        value = both.c.loads(valid, s.Value)
        assert both.c.dumps(value, s.Value).count(b'"more": [[1, 2]]') == levels
        assert both.c.loads(invalid, s.Value) is NotImplemented
        assert both.c.loads(b"[" * 100_000, s.Value) is NotImplemented
        assert both.c.loads(b'{"items": [' * 100_000, s.Shape) is NotImplemented
        value.value.next = value
        assert both.c.dumps(value, s.Value) is NotImplemented

    on_a_small_stack(check)


def test_late_tags_inside_each_other(both, s):
    text = '{"items": [' * 30 + '], "kind": "group"}' * 30
    taken(both, '{"items": [' + ", ".join([text] * 9) + '], "kind": "group"}', s.Shape)


@pytest.mark.parametrize("indent", [None, 0, 3])
@pytest.mark.parametrize("omit_defaults", [False, True])
@pytest.mark.parametrize("ascii", [False, True])
def test_the_options_of_dumps(both, s, indent, omit_defaults, ascii):
    items = [
        {"kind": "label", "größe": 1},
        {"kind": "label", "text": "\x7f\U0001f600, [{"},
        {"kind": "point", "x": -0.0, "y": 0},
        {"kind": "open", "é": [[], {}, "\x7f"]},
    ]
    value = s.from_dict(s.Group, {"items": items})
    options = indent, omit_defaults, ascii
    data = both.c.dumps(value, s.Group, *options)
    assert data == both.python.dumps(value, None, *options)
    assert (b'"at"' in data, b"-0.0" in data) == (not omit_defaults, True)


def test_no_default_is_omitted_that_tells_variants_apart(both, s):
    value = s.Value(point=s.Point(y=1.0))
    assert both.c.dumps(value, s.Value, None, True) is NotImplemented
    assert s.loads(s.dumps(value, omit_defaults=True), s.Value) == value


@pytest.mark.parametrize("key", ["id", "kind"])
def test_an_extra_key_may_not_pose_as_a_field_or_the_tag(both, s, key):
    value = s.Shape(open=s.Open(extra={key: 1}))
    assert both.c.dumps(value, s.Shape) is NotImplemented


def test_base64_of_each_length(both):
    blobs = [random.Random(size).randbytes(size) for size in range(70)]
    data = json.dumps([base64.b64encode(blob).decode() for blob in blobs]).encode()
    assert both.c.loads(data, ("list", "base64")) == blobs
    assert both.c.dumps(blobs, ("list", "base64")) == data


def test_strings_that_never_repeat(both):
    """After a few thousand, the engine reads them in another way."""
    rng = random.Random(0)
    lines = [f"line number {i} {texts.random_text(rng)}" for i in range(6000)]
    lines += [f"{'x' * size}\\\"\n" for size in range(2030, 2070)]
    for ascii in (False, True):
        data = json.dumps(lines, ensure_ascii=ascii).encode()
        assert both.c.loads(data, ("list", "str")) == lines
        assert both.c.dumps(lines, ("list", "str"), None, False, ascii) == data
    for ending in (b', "a\\', b', "a', b', "\n"]', b', "\\x"]', b", 1]"):
        assert both.c.loads(data[:-1] + ending, ("list", "str")) is NotImplemented


def test_what_is_no_shape_is_declined(both):
    for shape in ("set", ("list", int), ("tuple", "int"), ["list"]):
        assert both.c.loads("[]", shape) is NotImplemented


def test_nothing_leaks_wherever_it_stops(both, s):
    rng, tokens = random.Random(0), texts.tokens(EVERYTHING)
    inputs = [EVERYTHING[:size] for size in range(0, len(EVERYTHING), 2)]
    inputs += [texts.damaged(rng, tokens) for _ in range(60)]
    value = taken(both, EVERYTHING, s.Value)

    def work():
        for data in inputs:
            both.c.loads(data, s.Value)
            both.c.loads(data, s.Loose, True)
        for options in itertools.product([None, 2, -1], [False, True], [False, True]):
            both.c.dumps(value, s.Value, *options)

    assert growth(work) < 10


@pytest.mark.parametrize(
    ("text", "name", "innermost"),
    [
        ('{"a": [[]]}', "Open", lambda x: x.extra["a"][0]),
        ('{"items": [], "note": []}', "Group", lambda x: x.note),
        ('{"pair": [1, []]}', "Keyed", lambda x: x.pair[1]),
    ],
)
def test_a_cycle_is_collected(both, s, text, name, innermost):
    value, witness = both.c.loads(text, getattr(s, name)), Witness()
    is_alive = weakref.ref(witness)
    innermost(value).extend([value, witness])
    del value, witness
    gc.collect()
    assert not is_alive()


def test_a_tuple_that_cannot_join_a_cycle_is_hidden(both, s):
    flat = taken(both, '{"data": "", "pair": ["red", [1]], "p": {"y": 1}}', s.Flat)
    assert not any(map(gc.is_tracked, [flat, flat.pair, flat.pair[1], flat.extra["p"]]))
