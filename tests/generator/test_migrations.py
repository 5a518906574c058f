"""`version=`: old data reads, and old readers get exact data or nothing."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.generator.projects import Project
from tests.generator.support import build, enum, struct, union
from tests.paths import FIXTURES, ROOT

FIRST = {
    "Note": struct(
        title="str", size=("int", 1), draft=("bool", False), items=("List[Item]", [])
    ),
    "Item": union(text="str", box="Box"),
    "Box": struct(color=("Color", "RED"), width=("str", "1px")),
    "Color": enum(RED=0, BLUE=1),
}
SECOND = {
    "Memo": struct(
        name={"type": "str", "was": "title"},
        size=("int", 2),
        items=("List[Item]", []),
        tags=("List[str]", []),
    )
    | {"was": "Note"},
    "Item": union(label={"type": "str", "was": "text"}, box="Box", rule="int"),
    "Box": FIRST["Box"],
    "Color": enum(RED=1, NAVY={"value": 0, "was": "BLUE"}, TAN=2),
}
THIRD = SECOND | {"Box": struct(color=("Color", "RED"), width=("int", 1))}
STEPS = """
def upgrade_Box_to_3_0(box):
    width = box["width"]
    return box | {"width": None if width == "none" else int(width.removesuffix("px"))}

def downgrade_Box_from_3_0(box):
    return box | {"width": f"{min(box['width'], 99)}px"}
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        project = Project(tmp_path_factory.mktemp("notes"), monkeypatch)
        project.release(FIRST)
        project.release(SECOND)
        project.release(THIRD, STEPS)
        yield project


@pytest.fixture
def s(project):
    return project.packages[3, 0]


def error_of(package, call, *arguments, **options):
    with pytest.raises(package.DecodeError) as caught:
        call(*arguments, **options)
    return str(caught.value)


def test_old_data_keeps_its_meaning(s):
    tree = {
        "title": "a",
        "draft": True,
        "items": [{"text": "b"}, {"box": {}}, {"box": {"color": 1, "width": "7px"}}],
    }
    data = json.dumps(tree)
    boxes = s.Box(color=s.Color.RED, width=1), s.Box(color=s.Color.NAVY, width=7)
    items = [s.Item(label="b"), *(s.Item(box=box) for box in boxes)]
    expected = s.Memo(name="a", size=1, items=items)
    assert s.loads(data, s.Memo, version=(1, 0)) == expected
    assert s.from_dict(s.Memo, tree, version="1.0") == expected
    assert tree == json.loads(data)
    assert s.loads(f"[{data}]", list[s.Memo], version=(1, 0)) == [expected]
    assert s.Color.BLUE is s.Color.NAVY


@pytest.mark.parametrize("omit_defaults", [False, True])
def test_an_old_package_reads_what_is_written_for_it(project, s, omit_defaults):
    old = project.packages[1, 0]
    memo = s.Memo(name="a", items=[s.Item(box=s.Box(color=s.Color.NAVY))])
    data = s.dumps([memo], version=(1, 0), omit_defaults=omit_defaults)
    box = old.Item(box=old.Box(color=old.Color.BLUE, width="1px"))
    assert old.loads(data, list[old.Note]) == [old.Note(title="a", size=2, items=[box])]
    assert (b"width" not in data) == omit_defaults
    assert s.to_dict(memo, version=(2, 0))["name"] == "a"


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        (
            {"tags": ["x"]},
            '$.tags: expected a value that version 1.0 can hold, found ["x"], which would come back as []',
        ),
        (
            {"items": [{"rule": 1}]},
            '$.items[0]: expected a variant of Item in version 1.0, found unknown variant "rule"',
        ),
        (
            {"items": [{"box": {"color": 2}}]},
            "$.items[0].box.color: expected a number of enum Color in version 1.0",
        ),
        (
            {"items": [{"box": {"width": 100}}]},
            "$.items[0].box.width: expected a value that version 1.0 can hold, found 100, which would come back as 99",
        ),
        (
            {"later": 1},
            '$: expected a field of Memo for writing version 1.0, found unknown field "later"',
        ),
    ],
)
def test_what_an_old_version_cannot_hold_is_refused(s, tree, message):
    memo = s.from_dict(s.Memo, {"name": "a"} | tree, unknown="keep")
    assert error_of(s, s.dumps, memo, version=(1, 0)).startswith(message)


@pytest.mark.parametrize(
    ("width", "message"),
    [
        (3, "$.box.width: expected str in version 1.0, found int 3"),
        (
            "wide",
            '$.box: expected what upgrade_Box_to_3_0 takes, found dict, for which it raised "ValueError: ',
        ),
        (
            "none",
            "$.box.width: expected int in version 3.0, after the step to 3.0, found null",
        ),
    ],
)
def test_a_steps_input_and_output_are_checked(s, width, message):
    tree = {"box": {"width": width}}
    assert error_of(s, s.from_dict, s.Item, tree, version=(1, 0)).startswith(message)


def test_unknown_fields_are_those_of_the_old_version(s):
    data, dropped = '{"title": "a", "tags": ["x"]}', []
    assert "unknown field" in error_of(s, s.loads, data, s.Memo, version=(1, 0))
    assert s.loads(data, s.Memo, version=(1, 0), unknown=dropped.append).tags == []
    assert dropped == ["$.tags"]


def test_a_version_must_be_known(s):
    known = "$: expected one of the versions 1.0, 2.0, 3.0, found "
    assert error_of(s, s.loads, "0", s.Color, version=(1, 5)) == f"{known}1.5"
    assert error_of(s, s.dumps, s.Color.RED, version=(3, 1)) == f"{known}3.1"
    assert s.loads("0", s.Color, version=(3, 1)) is s.Color.NAVY
    with pytest.raises(TypeError, match="version must be"):
        s.loads("0", s.Color, version=1)


def test_the_history_loads_only_when_a_version_is_given(project):
    program = (
        "import sys, pkg; pkg.dumps(pkg.loads('0', pkg.Color));"
        "print([x for x in sys.modules if 'history' in x or 'version' in x or 'steps' in x])"
    )
    done = subprocess.run(
        [sys.executable, "-B", "-c", program], cwd=project.folder, capture_output=True
    )
    assert (done.stdout.strip(), done.stderr) == (b"[]", b"")


def test_a_package_names_the_steps_that_did_not_ship_with_it(project, tmp_path):
    shutil.copytree(project.folder / "pkg", tmp_path / "pkg")
    code = "import pkg; pkg.loads('1', pkg.Color); pkg.loads('1', pkg.Color, version='1.0')"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert f"module {project.module}, which is not installed" in done.stderr


def test_torchs_steps_need_only_the_standard_library():
    code = """
import sys, zipfile
sys.path[:0] = sys.argv[2:]
import pt2schema as s
data = zipfile.ZipFile(sys.argv[1]).read("serialized_exported_program.json")
program = s.loads(data, s.ExportedProgram, version=(5, 3))
assert s.dumps(program, version=(8, 2)) and "pt2kit.migrate.steps" in sys.modules
"""
    paths = FIXTURES / "torch-2.4/mlp.pt2", ROOT / "generated", ROOT / "src"
    subprocess.run([sys.executable, "-I", "-S", "-c", code, *paths], check=True)


def test_a_package_without_a_history_has_none_of_it(tmp_path):
    s = build(tmp_path, FIRST)
    assert not list(tmp_path.glob("pkg/_[hm]i*.py"))
    assert s.loads("1", s.Color, version=(1, 0)) is s.Color.BLUE
    assert "has no history" in error_of(s, s.loads, "1", s.Color, version=(0, 9))
    with pytest.raises(TypeError, match="version must be such as"):
        s.loads("1", s.Color, version=1.0)


@pytest.mark.slow
def test_steps_move_fields_and_follow_aliases(tmp_path, monkeypatch):
    project = Project(tmp_path, monkeypatch)
    project.release(
        {
            "Pages": {"kind": "alias", "type": "List[Page]"},
            "Page": struct(style="Style"),
            "Style": struct(font=("str", "serif"), size=("int", 9)),
        }
    )
    s = project.release(
        {
            "Pages": {"kind": "alias", "type": "Dict[str, Page]"},
            "Page": struct(style="Style", font="str"),
            "Style": struct(size=("int", 9)),
        },
        "def upgrade_Page_to_2_0(page): return {'style': {**page['style']}, 'font': page['style']['font']}\n"
        "def upgrade_Pages_to_2_0(pages): return {str(n): x for n, x in enumerate(pages)}\n",
    )
    pages = s.loads('[{"style": {}}]', s.Pages, version=(1, 0))
    assert pages == {"0": s.Page(style=s.Style(), font="serif")}
    assert s.to_dict(pages["0"], version=(1, 0)) == {"style": {"size": 9}}
    pages["0"].font = "mono"
    assert error_of(s, s.dumps, pages["0"], version=(1, 0)).startswith("$.font: ")


SPELLINGS = {
    "str": ("1.0", "2.0", "7.0"),
    "int": (1, 2, 7),
    "Tuple[int, int]": ([1, 0], [2, 0], [7, 0]),
    "Number": tuple({"major": x, "minor": 0} for x in (1, 2, 7)),
}


@pytest.mark.parametrize(
    "type_",
    ["str", *(pytest.param(x, marks=pytest.mark.slow) for x in [*SPELLINGS][1:])],
)
def test_data_states_its_own_version(tmp_path, monkeypatch, type_):
    def types(size):
        return {
            "Doc": struct(v=type_, size=("int", size)),
            "Event": union(doc="Doc") | {"tag": "kind"},
            "Number": struct(major="int", minor="int"),
        }

    first, second, future = SPELLINGS[type_]
    project = Project(tmp_path, monkeypatch, 'version-field = ["Doc.v", "Event.v"]')
    project.release(types(1))
    s = project.release(types(2))
    doc = s.loads(json.dumps({"v": first}), s.Doc)
    assert s.to_dict(doc) == {"v": second, "size": 1}
    assert s.loads(json.dumps({"v": second}), s.Doc).size == 2
    assert s.from_dict(s.Event, {"kind": "doc", "v": first}).doc == doc
    assert s.to_dict(s.Event(doc=doc), version=(1, 0))["v"] == first
    assert s.to_dict(doc, version=(1, 0), omit_defaults=True) == {"v": first}
    mixed = s.from_dict(list[s.Doc], [{"v": first}, {"v": second}])
    assert [each.size for each in mixed] == [1, 2]
    assert [x["v"] for x in s.to_dict(mixed, version=(1, 0))] == [first, first]
    message = error_of(s, s.from_dict, dict[str, s.Doc], {"k": {"v": future}})
    assert message.startswith('$["k"].v: ')
    # An object never passes for what it is not.
    stale = s.from_dict(s.Doc, {"v": first}, version=(2, 0))
    assert s.to_dict(stale) == s.to_dict([stale])[0] == {"v": second, "size": 2}
    written = s.to_dict(stale)
    envelope = {"docs": [[stale]], "pair": (stale, 1)}
    assert s.to_dict(envelope) == {"docs": [[written]], "pair": [written, 1]}
    assert s.to_dict((stale, 1), tuple[s.Doc, int]) == [written, 1]
    message = error_of(s, s.from_dict, s.Doc, {"v": future})
    assert message.startswith("$.v: expected one of the versions 1.0, 2.0, found 7")
    assert error_of(s, s.from_dict, s.Doc, {"v": "new"}).startswith(
        "$.v: expected a version"
    )


@pytest.mark.slow
def test_data_without_a_version_is_from_before_the_field(tmp_path, monkeypatch):
    project = Project(tmp_path, monkeypatch)
    project.release({"Doc": struct(size=("int", 1))})
    with (tmp_path / "pyproject.toml").open("a") as file:
        file.write('version-field = "Doc.v"\n')
    s = project.release({"Doc": struct(size=("int", 2), v=("str", "2.0"))})
    assert s.loads("{}", s.Doc) == s.Doc(size=1)
    assert s.dumps(s.Doc(), omit_defaults=True) == b'{"v": "2.0"}'
    assert s.dumps(s.Doc(), version=(1, 0)) == b'{"size": 2}'
    newer = b'{"size": 2, "v": "2.1", "later": 1}'
    assert s.dumps(s.loads(newer, s.Doc, unknown="keep")) == newer


@pytest.mark.slow
def test_the_form_of_a_type_may_change(tmp_path, monkeypatch):
    project = Project(tmp_path, monkeypatch)
    root = struct(shape="Shape", color="Color")
    project.release(
        {
            "Root": root,
            "Shape": union(dot="Dot"),
            "Dot": struct(x=("int", 1)),
            "Color": enum(RED=0),
        }
    )
    s = project.release(
        {
            "Root": root,
            "Shape": union(dot="Spot") | {"tag": "kind"},
            "Spot": struct(x=("int", 2)),
            "Color": enum(RED={"value": "red"}) | {"base": "str"},
        },
        "def upgrade_Spot_to_2_0(spot): return spot\n"
        "def upgrade_Shape_to_2_0(shape): return {'kind': 'dot', **shape['dot']}\n"
        "def downgrade_Shape_from_2_0(shape): return {shape.pop('kind'): shape}\n",
    )
    value = s.loads('{"shape": {"dot": {}}, "color": 0}', s.Root, version=(1, 0))
    assert s.to_dict(value) == {"shape": {"kind": "dot", "x": 1}, "color": "red"}
    assert s.to_dict(value, version=(1, 0)) == {"shape": {"dot": {"x": 1}}, "color": 0}
    # Steps that were there when the package was generated are never skipped.
    s = project.load()
    project.steps.unlink()
    with pytest.raises(ModuleNotFoundError):
        s.loads("0", s.Color, version=(1, 0))


@pytest.mark.slow
def test_data_migrates_down_to_the_nesting_limit(tmp_path, monkeypatch):
    def types(**fields):
        return {
            "Node": struct(fields),
            "Next": union(node="Node", end="str") | {"untagged": True},
        }

    project = Project(tmp_path, monkeypatch)
    project.release(types(a="Next"))
    s = project.release(types(b={"type": "Next", "was": "a"}))
    data = b'{"a": ' * s.MAX_DEPTH + b'""' + b"}" * s.MAX_DEPTH
    assert s.dumps(s.loads(data, s.Node, version=(1, 0)), version=(1, 0)) == data


def with_defaults(key, variant, text, /, **was):
    notes = {x: {"was": was[x]} if was else {} for x in ("key", "variant", "text")}
    item = {key: "m"}
    return {
        "Root": struct(
            items=("List[Optional[Item]]", [item, None]),
            pair=("Tuple[Mode, Either]", [text, item]),
            keyed=("Dict[str, Keyed]", {"k": {variant: item}}),
            tagged=("Tagged", {"t": variant, **item}),
        ),
        "Item": struct({key: {"type": "str", **notes["key"]}}),
        "Mode": enum({text: {"value": text, **notes["text"]}}) | {"base": "str"},
        "Either": union(number="int", item="Item") | {"untagged": True},
        "Keyed": union({variant: {"type": "Item", **notes["variant"]}}),
        "Tagged": union({variant: {"type": "Item", **notes["variant"]}}) | {"tag": "t"},
    }


def test_a_default_that_follows_a_rename_is_no_change(tmp_path, monkeypatch):
    project = Project(tmp_path, monkeypatch)
    first = project.release(with_defaults("sku", "one", "on"))
    written = first.to_dict(first.Root())
    renamed = with_defaults("code", "single", "up", key="sku", variant="one", text="on")
    s = project.release(renamed)
    assert s.SCHEMA_VERSION == (1, 1)
    assert s.from_dict(s.Root, written) == s.Root()
    assert s.from_dict(s.Root, {}, version=(1, 0)) == s.Root()
    assert s.to_dict(s.Root(), version=(1, 0)) == written
    renamed["Root"]["fields"]["items"]["default"] = [{"code": "n"}, None]
    assert project.release(renamed).SCHEMA_VERSION == (2, 0)
