"""What the decoder refuses, and how it says so."""

import collections
import contextlib
import gc
import json
import math
import pickle
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pt2schema as s
from tests.codec.programs import program_bytes, program_tree

NODE = "$.graph_module.graph.nodes[1]"


def refusal(data, cls, **options):
    with pytest.raises(s.DecodeError) as caught:
        s.loads(
            data if isinstance(data, (bytes, str)) else json.dumps(data), cls, **options
        )
    return caught.value


@pytest.mark.parametrize(
    ("arg", "path", "expected", "found"),
    [
        ({"as_int": "3"}, ".as_int", "int", 'str "3"'),
        ({"as_int": True}, ".as_int", "int", "true"),
        ({"as_int": 1.0}, ".as_int", "int", "float 1.0"),
        ({"as_int": None}, ".as_int", "int", "null"),
        ({"as_bool": 1}, ".as_bool", "bool", "int 1"),
        ({"as_float": True}, ".as_float", "float", "true"),
        ({"as_float": "1.5"}, ".as_float", "float", 'str "1.5"'),
        ({"as_float": 10**400}, ".as_float", "float", "int of 1329 bits"),
        ({"as_string": 1}, ".as_string", "str", "int 1"),
        ({"as_ints": [1, []]}, ".as_ints[1]", "int", "list"),
        ({"as_strings": "ab"}, ".as_strings", "List[str]", 'str "ab"'),
        ({"as_ints": {}}, ".as_ints", "List[int]", "dict"),
        (
            {"as_layout": 99},
            ".as_layout",
            "a number of enum Layout",
            "unknown number 99",
        ),
        ({"as_layout": True}, ".as_layout", "Layout", "true"),
        ({"as_tensor": []}, ".as_tensor", "TensorArgument", "list"),
        (
            {"as_tensor": {}},
            ".as_tensor",
            'field "name" of TensorArgument',
            "it missing",
        ),
        (
            {"as_device": {"type": "cpu", "id": 0}},
            ".as_device",
            "a field of Device",
            'unknown field "id"',
        ),
        (
            {"as_device": {"type": "cpu", "index": ""}},
            ".as_device.index",
            "Optional[int]",
            'str ""',
        ),
        (
            {"as_string_to_argument": {"a.b": 1}},
            '.as_string_to_argument["a.b"]',
            "Argument",
            "int 1",
        ),
        ({}, "", "exactly one variant of Argument", "none"),
        (
            {"as_int": 1, "as_bool": True},
            "",
            "exactly one variant of Argument",
            '2: "as_int", "as_bool"',
        ),
        ({"as_\x1b": 1}, "", "a variant of Argument", 'unknown variant "as_\\u001b"'),
    ],
)
def test_a_mismatch_is_named(arg, path, expected, found):
    tree = program_tree("mlp")
    tree["graph_module"]["graph"]["nodes"][1]["inputs"][0]["arg"] = arg
    error = refusal(tree, s.ExportedProgram)
    assert (error.path, error.expected, error.found) == (
        f"{NODE}.inputs[0].arg{path}",
        expected,
        found,
    )
    with pytest.raises(ValueError) as caught:
        s.from_dict(s.ExportedProgram, tree)
    assert str(caught.value) == str(error) == str(pickle.loads(pickle.dumps(error)))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "the end of the text at line 1, column 1"),
        (b'{"name": "a"', "the end of the text"),
        (b'{"name": "a"}\n x', '"x" at line 2, column 2'),
        (b'{"name": "\xff"}', "byte 0xff at offset 10"),
        (b'{"name": "\xed\xa0\x80"}', "byte 0xed"),
        (b"PK\x03\x04", "a zip archive"),
        (b"9" * 5000, "an integer too long"),
        (b"[" * 100_000, "deeper nesting"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_broken_text_is_named(data, cause):
    assert cause in refusal(data, s.TensorArgument).found


def nested(levels):
    """An argument whose JSON is that many levels deep."""
    inner = '{"as_ints": []}' if levels % 2 == 0 else '{"as_int": 1}'
    wraps = (levels - 1) // 2
    return '{"as_string_to_argument": {"k": ' * wraps + inner + "}}" * wraps


def test_the_nesting_limit_is_exact():
    deepest = s.loads(nested(s.MAX_DEPTH), s.Argument)
    assert s.dumps(deepest).decode() == nested(s.MAX_DEPTH)
    assert pickle.loads(pickle.dumps(deepest)) == deepest
    assert "200 levels" in refusal(nested(s.MAX_DEPTH + 1), s.Argument).expected
    with pytest.raises(s.DecodeError, match="200 levels"):
        s.dumps(s.Argument(as_string_to_argument={"k": deepest}))


def test_deep_nesting_is_refused_under_a_raised_recursion_limit():
    code = """
import sys, pt2schema as s
sys.setrecursionlimit(10**7)
try: s.loads('["]",' * 10**6, s.Node)
except s.DecodeError as error: print(error.found)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "deeper nesting\n"


def test_unknown_fields_can_be_dropped():
    tree, dropped = program_tree("mlp"), []
    clean = s.from_dict(s.ExportedProgram, tree)
    tree["graph_module"]["graph"]["nodes"][1]["future"] = {"a": [1]}
    assert refusal(tree, s.ExportedProgram).path == NODE
    assert s.loads(json.dumps(tree), s.ExportedProgram, unknown="ignore") == clean
    assert s.from_dict(s.ExportedProgram, tree, unknown=dropped.append) == clean
    assert dropped == [f"{NODE}.future"]
    assert "only unknown" in refusal({"as_new": 1}, s.Argument, unknown="ignore").found
    with pytest.raises(ValueError, match="unknown must be"):
        s.loads("{}", s.Argument, unknown="skip")


def test_an_unknown_field_cannot_hide_behind_a_left_out_default():
    assert "unknown field" in refusal({"type": "cpu", "other": 1}, s.Device).found


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32", "utf-16-be"])
def test_text_as_people_save_it(encoding):
    clean = s.loads(program_bytes("odd_names"), s.ExportedProgram)
    text = json.dumps(
        program_tree("odd_names"), indent=1, sort_keys=True, ensure_ascii=False
    )
    data = text.replace("\n", "\r\n").encode(encoding)
    for form in (data, bytearray(data), memoryview(data), "\ufeff" + text):
        assert s.loads(form, s.ExportedProgram) == clean


@pytest.mark.parametrize(
    ("data", "expected", "found"),
    [
        (b'"\xf6"', "UTF-8 text", "byte 0xf6 at offset 1"),
        (b'\xef\xbb\xbf"\xf6"', "UTF-8 text", "byte 0xf6 at offset 4"),
        (b"\xff\xfe{\0}", "UTF-16-LE text", "byte 0x7d at offset 4"),
    ],
)
def test_a_byte_that_is_no_text_is_named_with_its_offset(data, expected, found):
    with pytest.raises(s.DecodeError) as caught:
        s.parse(data)
    assert (caught.value.expected, caught.value.found) == (expected, found)


@pytest.mark.parametrize("word", ["Infinity", "-Infinity", "NaN"])
def test_nonfinite_floats_read_both_ways_and_are_written_quoted(word):
    quoted = f'{{"as_float": "{word}"}}'.encode()
    for data in (quoted, f'{{"as_float": {word}}}'):
        argument = s.loads(data, s.Argument)
        assert not math.isfinite(argument.as_float)
        assert s.dumps(argument) == quoted


@given(st.floats(allow_nan=False), st.integers(-(2**64), 2**64), st.text())
def test_scalars_survive(number, whole, text):
    for variant in (
        {"as_float": number},
        {"as_float": -0.0},
        {"as_int": whole},
        {"as_string": text},
    ):
        again = s.loads(s.dumps(s.Argument(**variant)), s.Argument)
        assert repr({again.type: again.value}) == repr(variant)


def test_a_whole_number_reads_as_a_float():
    assert repr(s.loads('{"as_float": 2}', s.Argument).as_float) == "2.0"


@given(st.data())
def test_nothing_but_decode_error_escapes(data):
    text = bytearray(program_bytes("cond"))
    start = data.draw(st.integers(0, len(text)))
    text[start : start + data.draw(st.integers(0, 9))] = data.draw(
        st.binary(max_size=4)
    )
    with contextlib.suppress(s.DecodeError):
        program = s.loads(text, s.ExportedProgram)
        assert s.loads(s.dumps(program), s.ExportedProgram) == program


def test_from_dict_takes_subclasses_but_not_other_keys():
    tree = collections.OrderedDict(as_layout=s.Layout.Strided)
    assert s.from_dict(s.Argument, tree).as_layout is s.Layout.Strided
    with pytest.raises(s.DecodeError, match="a key that is int 1"):
        s.from_dict(s.Argument, {"as_string_to_argument": {1: {"as_int": 1}}})


@pytest.mark.parametrize("was_on", [True, False])
def test_the_collector_is_left_as_it_was(was_on):
    (gc.enable if was_on else gc.disable)()
    try:
        s.loads(program_bytes("mlp"), s.ExportedProgram)
        refusal("{}", s.Node)
        assert gc.isenabled() == was_on
    finally:
        gc.enable()


def test_a_foreign_class_is_the_callers_mistake():
    with pytest.raises(TypeError, match="a type of this schema"):
        s.loads("{}", dict)
