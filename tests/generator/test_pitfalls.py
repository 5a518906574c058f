"""Schemas that trip a naive generator."""

import io
import os
import pickle
import subprocess
import sys
import typing

import black
import pytest

from tests.generator.support import build, enum, generate, snapshot, struct, union


def test_unusable_names_grow_an_underscore_and_keep_their_wire_name(tmp_path):
    types = {
        "class": struct(
            {
                "from": "int",
                "from_": "int",
                "__x": "int",
                "a-b": "int",
                "to_dict": "int",
            }
        ),
        "loads": union(type="int", value="int", create="class", self="int"),
        "E": enum({"None": 0, "name": 1, "_x_": 2, "mro": 3}),
    }
    s = build(tmp_path, types)
    value = s.loads_(
        create_=s.class_(from__=1, from_=2, a_b=4, to_dict=5, **{"__x___": 3})
    )
    wire = {"create": {"from": 1, "from_": 2, "__x": 3, "a-b": 4, "to_dict": 5}}
    assert s.to_dict(value) == wire
    assert s.from_dict(s.loads_, wire) == value
    assert s.loads('{"type": 1}', s.loads_).type == "type_"
    assert s.loads_.create(self=2).self == 2
    assert [member.name for member in s.E] == ["None_", "name_", "_x__", "mro_"]


def test_a_field_may_share_a_name_with_a_builtin_or_a_type(tmp_path):
    fields = {
        "list": ("List[int]", "[]"),
        "field": ("List[int]", "[1]"),
        "E": ("E", "A"),
        "other": ("E", "A"),
    }
    s = build(tmp_path, {"S": struct(fields), "E": enum(A=1), "int_": struct()})
    assert s.to_dict(s.S()) == {"list": [], "field": [1], "E": 1, "other": 1}
    assert typing.get_type_hints(s.S) == {
        "list": list[int],
        "field": list[int],
        "E": s.E,
        "other": s.E,
    }


def test_defaults_are_fresh_at_every_level(tmp_path):
    s = build(tmp_path, {"S": struct(rows=("Dict[str, List[int]]", {"a": [1]}))})
    for make in (s.S, lambda: s.loads("{}", s.S)):
        make().rows["a"].append(2)
        assert make().rows == {"a": [1]}


def test_forward_and_recursive_references(tmp_path):
    s = build(tmp_path, {"A": struct(b="Optional[B]"), "B": struct(more="List[A]")})
    assert s.loads('{"b": {"more": [{"b": null}]}}', s.A) == s.A(
        b=s.B(more=[s.A(b=None)])
    )


def test_a_long_chain_of_types_keeps_the_nesting_limit(tmp_path):
    chain = {f"T{n}": struct(x=f"List[List[List[T{n + 1}]]]") for n in range(60)}
    s = build(tmp_path, chain | {"T60": struct()})
    assert s.loads('{"x": [[[' * 50 + "]]]}" * 50, s.T0).x
    with pytest.raises(s.DecodeError, match="200 levels"):
        s.loads('{"x": [[[' * 51 + "]]]}" * 51, s.T0)


def test_a_required_field_may_follow_a_default(tmp_path):
    s = build(tmp_path, {"S": struct(a=("int", 1), b="int")})
    assert s.dumps(s.S(b=2)) == b'{"a": 1, "b": 2}'


def test_yaml_booleans_and_octals_stay_as_typed(tmp_path):
    s = build(
        tmp_path,
        """
        S:
          kind: struct
          fields:
            on: {type: str, default: no}
            yes: {type: int, default: 010}
            null: {type: str, default: 1.10}
        E:
          kind: enum
          fields: {OFF: 010, NO: 8}
        SCHEMA_VERSION: [1, 010]
        """,
    )
    assert s.to_dict(s.S()) == {"on": "no", "yes": 10, "null": "1.10"}
    assert (s.E.OFF, s.E.NO, s.SCHEMA_VERSION) == (10, 8, (1, 10))


@pytest.mark.parametrize(
    "text",
    [
        '"""; raise SystemExit; """',
        "'); raise SystemExit #",
        'ends "',
        "back\\",
        "{{ 1 }} {x}",
        "a\nb\n\n  c",
        "\\N{x} \\u",
        '""""',
    ],
)
def test_schema_text_stays_text(tmp_path, text):
    field = {"type": "str", "default": text, "doc": text}
    s = build(
        tmp_path,
        {
            "S": {**struct({text: field}), "doc": text},
            "E": enum({text: {"value": 1, "doc": text}}),
        },
    )
    assert s.to_dict(s.S()) == {text: text}
    assert s.loads(s.dumps(s.S()), s.S) == s.S()
    assert s.S.__doc__.split() == text.split()


def test_output_ignores_hash_order_and_the_projects_black_settings(tmp_path):
    types = {name: union(list=name + "x", b="List[int]") for name in "ABC"}
    types |= {name + "x": struct({name: f"Optional[{name}]"}) for name in "ABC"}
    expected = snapshot(generate(tmp_path, types))
    (tmp_path / "pyproject.toml").write_text("[tool.black]\nline-length = 20\n")
    for seed in "12":
        command = [
            sys.executable,
            "-m",
            "pt2gen",
            "generate",
            "schema.yaml",
            "--out",
            seed,
        ]
        subprocess.run(
            command,
            cwd=tmp_path,
            env={**os.environ, "PYTHONHASHSEED": seed},
            check=True,
        )
        assert snapshot(tmp_path / seed) == expected


def test_black_is_held_to_one_style_year():
    assert black.__version__.startswith("26."), "regenerate, and move the pin with it"


def test_bytes_and_the_empty_tuple(tmp_path):
    s = build(tmp_path, {"S": struct(data=("bytes", "b'a'"), none="Tuple[()]")})
    assert (
        s.dumps(s.S(data="é".encode(), none=())) == b'{"data": "\\u00e9", "none": []}'
    )
    assert s.loads('{"none": []}', s.S) == s.S(data=b"a", none=())
    with pytest.raises(s.DecodeError, match="bytes that is not UTF-8"):
        s.dumps(s.S(data=b"\xff", none=()))
    with pytest.raises(s.DecodeError, match="str that is not UTF-8"):
        s.loads('{"data": "\\ud800", "none": []}', s.S)
    with pytest.raises(s.DecodeError, match=r"expected Tuple\[\(\)\], found list"):
        s.loads('{"none": [1]}', s.S)


def test_a_schema_without_types(tmp_path):
    assert build(tmp_path, {}).SCHEMA_VERSION == (1, 0)


def test_a_pickle_opens_whole_after_the_schema_gains_fields(tmp_path):
    old = build(tmp_path / "old", {"A": struct(parts="List[B]"), "B": struct()})
    types = {
        "A": struct(parts="List[B]", note=("str", "none")),
        "B": struct({"from": ("List[int]", "[1]")}),
    }
    new = build(tmp_path / "new", types)

    class Regenerated(pickle.Unpickler):
        def find_class(self, module, name):
            return super().find_class(module.replace(old.__name__, new.__name__), name)

    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        data = pickle.dumps(old.A(parts=[old.B(), old.B()]), protocol)
        value = Regenerated(io.BytesIO(data)).load()
        assert value == new.A(parts=[new.B(from_=[1]), new.B(from_=[1])], note="none")
        assert value.parts[0].from_ is not value.parts[1].from_


def test_a_type_keeps_its_name_whatever_the_modules_are_called(tmp_path):
    s = build(tmp_path, {"_validator": struct(x="int"), "_careful": struct()})
    assert s.loads("{}", s._careful_) == s._careful_()
    with pytest.raises(s.DecodeError, match="expected int"):
        s.loads('{"x": ""}', s._validator)
