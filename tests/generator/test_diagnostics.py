"""Each mistake in a schema is reported with its place, its cause and the likely fix."""

import contextlib
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pt2gen.diagnostics import Refusal
from pt2gen.frontend import parse_schema
from tests.generator.support import pt2gen, schema_text, struct, union, write_schema
from tests.paths import ROOT

VERSION = "SCHEMA_VERSION: [1, 0]\n"


@pytest.fixture
def refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(schema):
        write_schema(tmp_path / "s.yaml", schema)
        result = pt2gen("generate", "s.yaml", "--out", "pkg", "--restamp", exits=1)
        assert not (tmp_path / "pkg").exists()
        assert result.stdout == ""
        return result.stderr

    return run


def field(*lines):
    body = "".join(f"      {line}\n" for line in lines)
    return f"Node:\n  kind: struct\n  fields:\n    a:\n{body}{VERSION}"


def test_the_form_of_a_diagnostic(refused):
    assert refused(field("type: List[Nod]")) == (
        "s.yaml:5:13: error: unknown type 'Nod'\n"
        "    |       type: List[Nod]\n"
        "    |             ^\n"
        "  fix: did you mean 'Node'?\n"
    )


MISTAKES = [
    (field("type: string"), "5:13", "did you mean 'str'?"),
    (field("type: List"), "5:13", "did you mean 'List[T]'?"),
    (field("type: List[int"), "5:13", "expected ']', found the end"),
    (field("type: Dict[int, int]"), "5:13", "the form is Dict[str, T]"),
    (field("type: Optinal[int]"), "5:13", "did you mean 'Optional'?"),
    (field("type: int | str"), "5:13", "kind: union, untagged: true"),
    (field("type: __import__('os')"), "5:13", "unknown type"),
    (field("type: [int]"), "5:13", "write a type such as"),
    (field("type: " + "List[" * 17 + "int" + "]" * 17), "5:13", "limit of 16"),
    (field("typ: int"), "5:7", "did you mean 'type'?"),
    (field("type: int", "default: x"), "6:16", "does not fit int"),
    (field("type: int", "default: true"), "6:16", "does not fit int"),
    (field("type: int", "default: None"), "6:16", "Optional[int]"),
    (field("type: str", "default: #fff"), "6:15", "starts with # in quotes"),
    (field("type:int"), "4:5", "add a space"),
    (
        field("type: int").replace("SCHEMA", "    default: 3\nSCHEMA"),
        "6:5",
        "indent it",
    ),
    (field("type: int", "description: x"), "6:7", "did you mean 'doc'?"),
    (field("{type: int, doc: width, in mm}"), "5:31", "comma needs quotes"),
    (field("type: str", 'default: "C:\\Users"'), "6:19", "single quotes"),
    (field("type: str", "default: *"), "6:16", "put the value in quotes"),
    (field("type: int?"), "5:13", "one of List[T]"),
    (field("type: List[int]", "default: [1, a]"), "6:20", "does not fit int"),
    (field("type: List[int]", "default: '[exit()]'"), "6:16", "does not fit List[int]"),
    (
        field("type: List[Node]", "default: [{}]"),
        "4:5",
        "default of Node.a contains itself",
    ),
    (
        field("type: List[Node]", "default: [{b: 1}]"),
        "6:18",
        "which Node does not have",
    ),
    (field("type: str", "default: 2020-13-45"), "6:16", "put it in quotes"),
    (field("type: str", "default: !!python/name:os.system"), "6:16", "has no meaning"),
    (
        field("type: int", "type: str"),
        "6:7",
        "duplicate key 'type'; the first is on line 5",
    ),
    (field("type: Node"), "4:5", "must contain itself (Node -> Node)"),
    (field("type: int", "doc: [a]"), "6:12", "`doc` must be text"),
    (field("type: int").replace("      type", "\ttype"), "5:1", "tab"),
    (field("type: int", "\x1b[2J"), "6:7", "U+001B"),
    (
        "A: {kind: struct, fields: {a: {type: List[int]}}}\n" + VERSION,
        "1:42",
        "needs quotes",
    ),
    ("A: {kind: struct, fields: {a: int}}\n" + VERSION, "1:28", "write `type: int`"),
    ("A: {kind: strukt}\n" + VERSION, "1:11", "did you mean 'struct'?"),
    ("A: {kind: union, fields: {}}\n" + VERSION, "1:1", "union A is empty"),
    (
        "A: {kind: union, fields: {a: {type: int, default: 1}}}\n" + VERSION,
        "1:51",
        "cannot have a default",
    ),
    (
        "A: {kind: enum, fields: {X: 1, Y: 1}}\n" + VERSION,
        "1:35",
        "duplicate enum number 1; X has it",
    ),
    ("A: {kind: enum, fields: {X: true}}\n" + VERSION, "1:29", "whole number"),
    (
        "A: {kind: enum, fields: {RED: 1}}\nB: {kind: struct, fields: {a: {type: A, default: red}}}\n"
        + VERSION,
        "2:50",
        "did you mean 'RED'?",
    ),
    ("my type: {kind: struct}\n" + VERSION, "1:1", "cannot name a type"),
    ("int: {kind: struct}\n" + VERSION, "1:1", "built-in type"),
    ("A: {kind: struct}\n", "1:1", "SCHEMA_VERSION is missing"),
    ("SCHEMA_VERSON: [1, 0]\n", "1:1", "did you mean 'SCHEMA_VERSION'?"),
    ("SCHEMA_VERSION: 8.20\n", "1:17", "write `SCHEMA_VERSION: [8, 20]`"),
    ("SCHEMA_VERSION: [1, -1]\n", "1:17", "two whole numbers"),
    (VERSION + "TREESPEC_VERSION: one\n", "2:19", "whole number"),
    (VERSION + "---\nA: 1\n", "3:1", "second YAML document"),
    (VERSION + "<<<<<<< HEAD\nA: 1\n", "2:1", "merge conflict"),
    ("A: &a [*a]\n", "1:8", "no finished anchor"),
    ("```yaml\n" + VERSION + "```\n", "1:1", "Markdown"),
    ("A:\xa0\n  kind: struct\n" + VERSION, "1:3", "no-break space"),
    (field("type: int").replace("a:", "a\u200b:"), "4:5", "invisible character U+200B"),
    ("- a\n", "1:1", "mapping of type names"),
    ("# nothing\n", "1:1", "empty"),
    (b"A:\n  doc: gr\xf6\xdfe\n", "2:10", "save the schema as UTF-8"),
]


@pytest.mark.parametrize(
    ("schema", "place", "words"), MISTAKES, ids=[x[2] for x in MISTAKES]
)
def test_a_mistake_is_explained(refused, schema, place, words):
    report = refused(schema)
    assert f"s.yaml:{place}: error: " in report
    assert words in report
    assert "\x1b" not in report


def test_all_mistakes_come_in_one_run_in_order(refused):
    report = refused("""
        A: {kind: struct, fields: {a: {type: B}, b: {type: Int}}}
        B: {kind: struct, fields: {a: {type: A}, c: {type: bool, default: 2}}}
        U: {kind: union}
        U: {kind: union}
        SCHEMA_VERSION: 1
        """)
    assert re.findall(r"^s.yaml:(\d+):", report, re.M) == list("112345")
    assert report.endswith("6 errors\n")


def test_a_union_needs_one_way_out(refused):
    types = {"U": union(a="S", b="U"), "S": struct(u="U")}
    assert "must contain itself (U -> S -> U)" in refused(types)
    types["U"] = union(a="S", b="List[U]")
    assert parse_schema("s", schema_text(types).encode()).schema.by_name["U"]


def test_github_actions_gets_annotations(refused, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    annotation = "::error file=s.yaml,line=5,col=13::unknown type 'Nod'%0Afix: did you mean 'Node'?"
    assert annotation in refused(field("type: Nod")).splitlines()


LAUGHS = "a0: &a0 [x, x]\n" + "".join(
    f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12)
)
DOUBLING = {
    f"T{n}": struct(a=(f"T{n + 1}", {}), b=(f"T{n + 1}", {})) for n in range(40)
}
LIMITS = {
    "4 MiB": "#" * 5_000_000,
    "32 levels": "a: " + "[" * 100_000,
    "deeper than 32 levels": "- " * 40 + "a",
    "250,000 values": LAUGHS,
    "65,536 characters": "a: " + "1:" * 40_000 + "1",
    "8 defaults deep": DOUBLING | {"T40": struct()},
    "stopped after 200 errors": {"A": struct({f"f{n}": "Unknown" for n in range(500)})},
}


@pytest.mark.parametrize("limit", LIMITS)
def test_a_limit_is_named(refused, limit):
    assert limit in refused(LIMITS[limit])


def test_a_missing_file_and_a_wrong_call(tmp_path):
    assert (
        "cannot read"
        in pt2gen("generate", tmp_path / "no.yaml", "--out", tmp_path, exits=1).stderr
    )
    assert "cannot read" in pt2gen("check", tmp_path, "--out", tmp_path, exits=1).stderr
    assert "--out DIR" in pt2gen("generate", tmp_path / "no.yaml", exits=2).stderr


SAMPLE = (ROOT / "templates/pt2gen_templates/starter/schema.yaml").read_text()
SCRAPS = [
    *"\n\t :-[]{},&*!|>'\"%?=\\",
    "<<",
    "~",
    "&a ",
    "*a",
    "Shape",
    "default: ",
    "0x",
    '"\\ud800"',
]


@settings(max_examples=300)
@given(
    st.lists(
        st.tuples(
            st.integers(0, len(SAMPLE)), st.integers(0, 8), st.sampled_from(SCRAPS)
        ),
        max_size=3,
    )
)
def test_a_damaged_schema_parses_or_is_refused(edits):
    text = SAMPLE
    for start, length, scrap in edits:
        text = text[:start] + scrap + text[start + length :]
    with contextlib.suppress(Refusal):
        assert parse_schema("s", text.encode()).stamped().is_stamped
