"""The generated package of a schema that uses the whole language."""

import copy
import dataclasses
import inspect
import json
import os
import pickle
import subprocess
import sys
import typing
from pathlib import Path

import pytest

from tests.generator.support import (
    assert_black_leaves,
    build,
    import_package,
    struct,
    union,
)
from tests.paths import ROOT, case_id, shared_files

SCHEMA = Path(__file__).with_name("every_feature.yaml").read_bytes()
NEWER = {
    "kind": "group",
    "parts": [
        {"kind": "circle", "radius": 1.0, "fill": "teal", "glow": {"a": [1]}},
        {"kind": "star", "points": 5},
    ],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return Path(build(tmp_path_factory.mktemp("language"), SCHEMA).__file__).parent


@pytest.fixture(scope="module", params=["0", "1"], ids=["either engine", "python"])
def s(request, folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PT2GEN_PURE_PYTHON", request.param)
        return import_package(folder)


def test_it_is_laid_out_as_black_would(folder):
    assert_black_leaves(folder)


def test_each_feature_reads_and_writes(s):
    tree = {"z": [1], "name": "t", "class": "gray", "origin": [1, {}], "a": None}
    value = s.from_dict(s.Drawing, tree | {"shapes": [{"radius": 2, "kind": "round"}]})
    assert value == s.Drawing(
        title="t",
        shapes=[s.Shape(circle=s.Circle(radius=2.0))],
        color=s.Color.GREY,
        origin=(1.0, s.Circle()),
        extra={"z": [1], "a": None},
    )
    assert (value.icon, value.label.lines, value.note) == (b"hi", ["a"], s.ABSENT)
    assert s.dumps(value) == (
        b'{"title": "t", "shapes": [{"kind": "circle", "radius": 2.0}], "class": "grey",'
        b' "origin": [1.0, {"radius": 0.0}], "icon": "aGk=", "label": ["a"], "scale": 1,'
        b' "z": [1], "a": null}'
    )
    assert pickle.loads(pickle.dumps(value)) == copy.deepcopy(value) == value
    assert repr(value.origin[1]) == "Circle(radius=0.0)"


def test_names_constants_and_deprecations(s):
    assert (s.MAX_SHAPES, s.ENGINE_, str(s.Color.title_)) == (100, "v8", "title")
    assert s.Dot.__deprecated__ == "Use Circle."
    assert (s.Dot.__doc__, s.Circle.__doc__) == ("Deprecated: Use Circle.", None)
    assert typing.get_type_hints(s.Drawing)["scale"] is int


def test_absent_is_not_null(s):
    assert "note" not in s.to_dict(s.Drawing(title=""))
    assert s.to_dict(s.Drawing(title="", note=None))["note"] is None
    assert not s.ABSENT


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        ({"name": ""}, '$: expected one name for each part of Drawing, found both "title" and "name"'),
        ({"class": "blue"}, '$.class: expected a value of enum Color, found unknown value "blue"'),
        ({"icon": "aGk"}, '$.icon: expected base64, found str "aGk"'),
        ({"icon": "aGkh===="}, '$.icon: expected base64, found str "aGkh===="'),
        ({"origin": [1]}, "$.origin: expected Tuple[float, Circle], found 1 item"),
        ({"label": 3}, "$.label: expected Text (str or List[str]), found int 3"),
        ({"label": ["a", 3]}, "$.label[1]: expected str, found int 3"),
        ({"shapes": [{}]}, '$.shapes[0]: expected the tag "kind" of Shape, found it missing'),
        ({"shapes": [{"kind": "x"}]}, '$.shapes[0].kind: expected a variant of Shape, found unknown variant "x"'),
        ({"shapes": [{"kind": "group", "parts": [], "x": 1}]}, "$.shapes[0].x: expected Circle, found int 1"),
    ],
)  # fmt: skip
def test_errors(s, tree, message):
    with pytest.raises(s.DecodeError) as caught:
        s.loads(json.dumps({"title": ""} | tree), s.Drawing)
    assert str(caught.value) == message


def test_a_further_key_cannot_pass_for_a_field_or_the_tag(s):
    for key in "title", "name":
        with pytest.raises(s.DecodeError, match="as a further key"):
            s.dumps(s.Drawing(title="", extra={key: 1}))
    with pytest.raises(s.DecodeError, match='its tag "kind"'):
        s.dumps(s.Shape(group=s.Group(parts=[], extra={"kind": s.Circle()})))


def test_any_is_json_alone_and_keeps_the_nesting_limit(s):
    with pytest.raises(s.DecodeError, match=r"\$.x\[0\]: expected Any, found set"):
        s.dumps(s.Drawing(title="", extra={"x": [set()]}))
    for cls in typing.Any, s.Tree:
        assert s.dumps(s.loads(text := b"[" * 200 + b"]" * 200, cls), cls) == text
        assert s.dumps(s.loads(text, cls), cls, omit_defaults=True) == text
        with pytest.raises(s.DecodeError, match="200 levels"):
            s.loads("[" * 201 + "]" * 201, cls)


@pytest.mark.parametrize("unknown", ["error", "ignore", "keep"])
def test_nested_untagged_unions_take_no_exponential_time(s, unknown):
    def nested(innermost):
        return '{"child": ' * 100 + innermost + ', "mark": "m"}' * 100

    value = s.loads(nested("null"), s.Tree, unknown=unknown)
    assert s.dumps(value, omit_defaults=True) == nested("null").encode()
    if unknown == "keep":
        kept = s.loads(nested("7"), s.Tree, unknown=unknown)
        assert s.dumps(kept) == nested("7").encode()
    else:
        with pytest.raises(s.DecodeError) as caught:
            s.loads(nested("7"), s.Tree, unknown=unknown)
        assert caught.value.path == "$" + ".child" * 100


def test_a_value_that_stands_twice_gives_two_objects(s):
    part = {"child": None, "mark": 1}
    first, second = s.from_dict(s.Tree, [part, part]).many
    assert first == second and first is not second


def test_ignoring_picks_the_variant_that_drops_least(s):
    text = '{"radius": 1, "hole": 2, "x": 0}'
    assert s.loads(text, s.Point, unknown="ignore").ring.hole == 2


def test_type_expressions(s):
    assert s.loads('[{"kind": "dot"}]', s.Shapes) == [s.Shape(dot=s.Dot())]
    assert s.loads('"aGk="', s.Icon) == b"hi"
    hint = dict[str, tuple[s.Width | None, bytes]]
    assert s.loads('{"a": [null, "aGk="]}', hint) == {"a": (None, b"aGk=")}
    assert s.dumps(b"hi", s.Icon) == b'"aGk="'
    assert s.dumps({"a": [s.Width.THIN, s.Dot(), None]}) == b'{"a": [1, {}, null]}'
    with pytest.raises(s.DecodeError, match=r"\$\[1\]: expected Dot, found Circle"):
        s.dumps([s.Dot(), s.Circle()], list[s.Dot])
    with pytest.raises(TypeError, match="name its type"):
        s.dumps([b"hi"])
    with pytest.raises(TypeError, match=r"got set\[int\]"):
        s.loads("[]", list[set[int]])


def test_options_of_dumps(s):
    value = s.Drawing(title="é\ud800", shapes=[s.Shape(circle=s.Circle(radius=-0.0))])
    short = {"title": "é\ud800", "shapes": [{"kind": "circle", "radius": -0.0}]}
    assert s.dumps(value, indent=2, omit_defaults=True).decode() == json.dumps(
        short, indent=2
    )
    assert s.dumps(value, ascii=False).startswith('{"title": "é\\ud800"'.encode())
    # Without its hole, a ring would be read as a circle.
    assert s.to_dict(s.Point(ring=s.Ring(radius=2)), omit_defaults=True)["hole"] == 1


def test_walk_and_transform_reach_everything(s):
    group = s.Group(parts=[s.Shape(circle=s.Circle())], extra={"x": s.Circle()})
    value = s.Drawing(title="", shapes=[s.Shape(group=group)], origin=(0.0, s.Circle()))
    paths = ["$.shapes[0].parts[0]", "$.shapes[0].x", "$.origin[1]"]
    assert [path for path, _ in s.walk_paths(value, s.Circle)] == paths
    assert list(s.walk(value, s.Color)) == [s.Color.RED]
    grown = s.transform(value, {s.Circle: lambda _: s.Circle(radius=9)})
    assert [x.radius for x in s.walk([grown, value], s.Circle)] == [9] * 3 + [0] * 3


def test_newer_data_survives(s):
    value = s.loads(json.dumps(NEWER), s.Shape, unknown="keep")
    twins = [copy.deepcopy(value), s.transform(value, {s.Color: lambda _: 1 / 0})]
    twins += [pickle.loads(pickle.dumps(value, protocol)) for protocol in range(6)]
    for twin in twins:
        assert twin == value and s.dumps(twin) == json.dumps(NEWER).encode()
    assert list(s.walk_unknown(value)) == [
        ("$.parts[0].fill", s.UnknownMember(value="teal")),
        ("$.parts[0].glow", {"a": [1]}),
        ("$.parts[1]", s.UnknownVariant(name="star", value={"points": 5})),
    ]
    [circle] = s.walk(value, s.Circle)
    assert s.unknown_fields(dataclasses.replace(circle, radius=2)) == {
        "glow": {"a": [1]}
    }
    assert not list(s.walk(value, s.Color))
    s.unknown_fields(twins[1].group.parts[0].circle)["glow"]["a"].clear()
    assert twins[1] != value


@pytest.mark.parametrize("text", ['{"width": 7}', '{"nib": [1]}'])
def test_newer_variants_and_numbers_survive(s, text):
    assert (
        s.dumps(s.transform(s.loads(text, s.Pen, unknown="keep"), {})).decode() == text
    )


def test_keeping_lets_no_bad_data_pass(s):
    for text in '{"width": "7"}', '{"width": 1, "nib": 1}', '{"tip": {"radius": []}}':
        with pytest.raises(s.DecodeError):
            s.loads(text, s.Pen, unknown="keep")


def test_structs_are_dataclasses_however_they_are_first_used(folder):
    s = import_package(folder)
    assert [x.name for x in dataclasses.fields(s.Ring)] == ["radius", "hole"]
    assert list(inspect.signature(s.Group).parameters) == ["parts", "extra"]
    assert s.loads("{}", s.Dot) == s.loads("{}", s.Dot)

    class Own(s.Circle):
        def __init__(self):
            super().__init__(radius=3)

    assert Own().radius == 3
    assert not hasattr(s.Circle(), "__dict__")
    with pytest.raises(TypeError, match="unhashable"):
        hash(s.loads('{"child": null, "mark": 1}', s.Counted))


USER_PROGRAM = """\
import dataclasses

import pkg as s

drawing = s.loads("{}", s.Drawing)
shapes: list[s.Shape] = s.loads("[]", s.Shapes)
if drawing.origin is not s.ABSENT:
    radius: float = drawing.origin[1].radius
s.Drawing(title="", scale=2, label=s.Text(whole=""), extra={"a": 1})
dataclasses.replace(drawing, title="new")
drawing.origin[1]  # mistake
s.Drawing()  # mistake
s.Drawing(title=1)  # mistake
s.Drawing(title="", color="red")  # mistake
s.Text(lines="one")  # mistake
s.loads("[]", list[s.Circle])[0].side  # mistake
drawing.label.whole + 1  # mistake
s.dumps(drawing, indent="2")  # mistake
s.Dot()  # mistake
print(drawing.scale)  # mistake
print(shapes[0].dot)  # mistake
"""
CHECKERS = {
    "mypy": ["--strict", "--enable-error-code", "deprecated", "pkg", "program.py"],
    "pyright": ["--pythonpath", sys.executable],
}


@pytest.mark.slow
@pytest.mark.parametrize("checker", CHECKERS)
def test_type_checkers_pass_the_package_and_catch_mistakes(folder, checker):
    (folder.parent / "program.py").write_text(USER_PROGRAM)
    (folder.parent / "pyrightconfig.json").write_text('{"reportDeprecated": "error"}')
    done = subprocess.run(
        [sys.executable, "-m", checker, *CHECKERS[checker]],
        cwd=folder.parent,
        env=os.environ | {"PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"},  # no look for updates
        capture_output=True,
        text=True,
    )
    errors = [x.split(":") for x in done.stdout.splitlines() if " error: " in x]
    lines = enumerate(USER_PROGRAM.splitlines(), 1)
    assert {(Path(file).name, int(line)) for file, line, *_ in errors} == {
        ("program.py", number) for number, line in lines if "# mistake" in line
    }, (done.stdout + done.stderr)


@pytest.fixture(scope="module")
def notebooks(tmp_path_factory):
    schema = (ROOT / "examples/notebook.yaml").read_bytes()
    return build(tmp_path_factory.mktemp("notebooks"), schema)


@pytest.mark.shared
@pytest.mark.parametrize(
    "path", shared_files("json-formats/nbformat/examples/*"), ids=case_id
)
def test_real_notebooks_round_trip(notebooks, path):
    notebook = notebooks.loads(path.read_bytes(), notebooks.Notebook)
    assert notebooks.to_dict(notebook) == json.loads(path.read_bytes())


def test_long_names_may_differ_only_at_their_end(tmp_path):
    a, b = ("x" * 70 + end for end in "ab")
    strings = {"kind": "enum", "base": "str", "fields": {a: a, b: b}}
    s = build(tmp_path, {"S": struct({a: "int", b: "E"}), "E": strings})
    assert s.to_dict(s.from_dict(s.S, {a: 1, b: b})) == {a: 1, b: b}


def test_a_bare_value_for_an_untagged_union_is_told_how_to_be_built(tmp_path):
    text = union(whole="str", lines="List[str]") | {"untagged": True}
    s = build(tmp_path, {"Cell": struct(source="Text"), "Text": text})
    with pytest.raises(
        s.DecodeError, match=r"built as in Text\(whole=...\), found str"
    ):
        s.dumps(s.Cell(source="a"))
