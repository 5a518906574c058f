"""Each rule of `pt2gen diff`, with its verdict shown true on data."""

import enum as enums
import itertools
import json
import random
import re
from dataclasses import dataclass, field

import pytest

from pt2gen.compat.rules import RULES
from tests.generator.random_schemas import random_value
from tests.generator.support import (
    build,
    diff_report,
    enum,
    pt2gen,
    struct,
    union,
    write_schema,
)
from tests.paths import ROOT

FIELDS = {
    "id": "int",
    "note": ("Optional[str]", "None"),
    "size": ("int", 1),
    "color": "Color",
    "shape": "Shape",
}
BASE = {
    "Root": struct(FIELDS),
    "Shape": union(dot="Dot", text="str"),
    "Dot": struct(x="float"),
    "Color": enum(RED=0, BLUE=1),
    "Spare": struct(unused="bool"),
}


def root(**changes):
    return {"Root": struct({k: v for k, v in (FIELDS | changes).items() if v})}


@dataclass
class Case:
    path: str
    bump: str
    breaks_code: bool
    edit: dict  # new or changed types; None removes one
    companions: set = field(default_factory=set)


CASES = {
    "doc-changed": Case(
        "Dot", "none", False, {"Dot": {**BASE["Dot"], "doc": "A dot."}}
    ),
    "type-added": Case("New", "minor", False, {"New": enum(A=0)}),
    "field-added": Case("Root.tags", "minor", False, root(tags=("List[str]", "[]"))),
    "variant-added": Case(
        "Shape.n", "minor", False, {"Shape": union(dot="Dot", n="int", text="str")}
    ),
    "member-added": Case(
        "Color.GREEN", "minor", False, {"Color": enum(RED=0, BLUE=1, GREEN=2)}
    ),
    "default-added": Case("Root.id", "minor", False, root(id=("int", 0))),
    "made-optional": Case("Root.id", "minor", False, root(id="Optional[int]")),
    "type-renamed": Case(
        "Dot",
        "minor",
        True,
        {"Dot": None, "Spot": BASE["Dot"], "Shape": union(dot="Spot", text="str")},
    ),
    "member-renamed": Case("Color.BLUE", "minor", True, {"Color": enum(RED=0, NAVY=1)}),
    "fields-reordered": Case(
        "Root", "minor", True, {"Root": struct(reversed(FIELDS.items()))}
    ),
    "unused-type-removed": Case("Spare", "minor", True, {"Spare": None}),
    "required-field-added": Case("Root.tag", "major", True, root(tag="str")),
    "field-removed": Case("Root.size", "major", True, root(size=None)),
    "field-renamed": Case("Root.shape", "major", True, root(shape=None, form="Shape")),
    "variant-removed": Case("Shape.text", "major", True, {"Shape": union(dot="Dot")}),
    "variant-renamed": Case(
        "Shape.text", "major", True, {"Shape": union(dot="Dot", label="str")}
    ),
    "member-removed": Case("Color.BLUE", "major", True, {"Color": enum(RED=0)}),
    "member-renumbered": Case(
        "Color.BLUE", "major", False, {"Color": enum(RED=0, BLUE=2)}
    ),
    "type-changed": Case("Root.id", "major", True, root(id="float")),
    "used-type-removed": Case(
        "Color", "major", True, {"Color": None, **root(color="str")}, {"type-changed"}
    ),
    "kind-changed": Case(
        "Shape", "major", True, {"Shape": struct(dot="Dot", text="str")}
    ),
    "made-required": Case(
        "Root.note", "major", True, root(note=("str", "")), {"default-changed"}
    ),
    "default-changed": Case("Root.size", "major", False, root(size=("int", 2))),
    "default-removed": Case("Root.size", "major", True, root(size="int")),
}
TESTED_BELOW = {
    "python-name-changed",
    "treespec-version-changed",
    "retired-name-reused",
    "retired-number-reused",
}


def edited(edit, base=BASE):
    return {name: body for name, body in (base | edit).items() if body is not None}


def changes(folder, old, new):
    report = diff_report(
        write_schema(folder / "old.yaml", old), write_schema(folder / "new.yaml", new)
    )
    return {(each["rule"], each["path"]) for each in report["changes"]}


def same_values(old, new):
    """Whether `new` holds all that `old` does. A member is its number, as on the wire."""
    if hasattr(old, "__variants__"):
        return (
            hasattr(new, "__variants__")
            and old.type == new.type
            and same_values(old.value, new.value)
        )
    if hasattr(old, "__dataclass_fields__"):
        return all(
            same_values(getattr(old, x), getattr(new, x, ...)) for x in old.__slots__
        )
    return int(old) == new if isinstance(old, enums.Enum) else repr(old) == repr(new)


def still_reads(text, old, new):
    try:
        return same_values(old.loads(text, old.Root), new.loads(text, new.Root))
    except new.DecodeError:
        return False


@pytest.fixture(scope="module")
def old_package(tmp_path_factory):
    return build(tmp_path_factory.mktemp("old"), BASE)


@pytest.mark.parametrize("rule", CASES)
def test_the_verdict_is_true_on_data(tmp_path, old_package, rule):
    case, rng = CASES[rule], random.Random(0)
    new_package = build(tmp_path, edited(case.edit))
    report = diff_report(
        write_schema(tmp_path / "old.yaml", BASE), tmp_path / "schema.yaml"
    )
    by_rule = {each["rule"]: each for each in report["changes"]}
    assert by_rule.keys() == {rule, *case.companions}
    found = by_rule[rule]
    assert (found["path"], found["bump"], found["breaks_code"]) == (
        case.path,
        case.bump,
        case.breaks_code,
    )
    assert report["bump"] == case.bump
    stored = [json.dumps(random_value(rng, BASE, "Root")) for _ in range(60)]
    assert all(still_reads(x, old_package, new_package) for x in stored) == (
        case.bump != "major"
    )


def test_a_new_treespec_version_is_major(tmp_path):
    old, new = (build(tmp_path / str(n), {"TREESPEC_VERSION": n}) for n in (1, 2))
    report = diff_report(tmp_path / "1/schema.yaml", tmp_path / "2/schema.yaml")
    assert [(x["rule"], x["bump"]) for x in report["changes"]] == [
        ("treespec-version-changed", "major")
    ]
    assert (old.TREESPEC_VERSION, new.TREESPEC_VERSION) == (1, 2)


def test_a_new_field_may_take_anothers_python_name(tmp_path):
    old = {"A": struct({"from": "int"})}
    new = {"A": struct({"from": "int", "from_": ("int", 0)})}
    assert ("python-name-changed", "A.from") in changes(tmp_path, old, new)
    package = build(tmp_path, new)
    assert package.loads('{"from": 1}', package.A) == package.A(from__=1, from_=0)


def test_a_renamed_top_level_type_cannot_hide_a_change(tmp_path):
    old, new = {"Order": struct(id="int")}, {"Purchase": struct(id="int", tax="int")}
    expected = {("type-renamed", "Order"), ("required-field-added", "Purchase.tax")}
    assert changes(tmp_path, old, new) == expected


def test_an_unrelated_enum_is_no_rename(tmp_path):
    new = edited({"Color": None, "Size": enum(SMALL=0, LARGE=1), **root(color="Size")})
    assert ("type-changed", "Root.color") in changes(tmp_path, BASE, new)


def after_history(folder, *schemas):
    """The diff from the last but one schema to the last, with all before it frozen."""
    for major, types in enumerate(schemas, 1):
        build(folder / str(major), types | {"SCHEMA_VERSION": [major, 0]})
    paths = [folder / f"{n + 1}/schema.yaml" for n in range(len(schemas))]
    for path in paths[:-1]:
        pt2gen("freeze", path, "--history", folder / "history")
    report = diff_report(*paths[-2:], "--history", folder / "history")
    return {(x["rule"], x["path"]) for x in report["changes"] if x["bump"] == "error"}


def test_a_reused_number_would_misread_old_data(tmp_path, old_package):
    without, back = edited({"Color": enum(RED=0)}), edited(
        {"Color": enum(RED=0, GREEN=1)}
    )
    assert after_history(tmp_path, BASE, without, back) == {
        ("retired-number-reused", "Color.GREEN")
    }
    new = build(tmp_path, back)
    assert (
        new.loads(old_package.dumps(old_package.Color.BLUE), new.Color).name == "GREEN"
    )


def test_a_reused_name_would_misread_old_data(tmp_path, old_package):
    back = edited(root(size=("Color", "RED")))
    assert after_history(tmp_path, BASE, edited(root(size=None)), back) == {
        ("retired-name-reused", "Root.size")
    }
    new, stored = (
        build(tmp_path, back),
        '{"id": 0, "size": 1, "color": 0, "shape": {"text": ""}}',
    )
    assert new.loads(stored, new.Root).size is new.Color.BLUE


@pytest.mark.parametrize(
    ("steps", "errors"),
    [
        (
            [
                {"A": struct(x="int", y="str")},
                {"A": struct(y="str")},
                {"A": struct(x="int", y="str")},
            ],
            set(),
        ),
        ([{"A": enum(X=1, Y=2)}, {"A": enum(Y=2)}, {"A": enum(X=3, Y=2)}], {"A.X"}),
        ([{"A": struct(x="int")}, {}, {"A": enum(X=1)}], {"A"}),
        (
            [
                {"A": struct(x="int", y="str")},
                {"A": struct(y="str")},
                {"B": struct(y="str")},
                {"B": struct(y="str", x="bool")},
            ],
            {"B.x"},
        ),
    ],
    ids=["same meaning", "member", "type", "across a rename"],
)
def test_what_counts_as_retired(tmp_path, steps, errors):
    assert {path for _, path in after_history(tmp_path, *steps)} == errors


def test_every_rule_is_tested_and_documented():
    assert RULES.keys() == CASES.keys() | TESTED_BELOW
    page = (ROOT / "docs/rules.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `([a-z-]+)` \| (\w+) \| (yes|no) \| .+ \|$", page, re.M)
    assert rows == [
        (k, str(x.bump), "yes" if x.breaks_code else "no") for k, x in RULES.items()
    ]


def test_layout_and_the_order_of_types_are_no_change(tmp_path):
    respelled = dict(
        reversed(edited(root(note=("str | None", None), size=("int", "0x1"))).items())
    )
    assert changes(tmp_path, BASE, respelled) == set()


def test_a_renamed_type_may_change_too(tmp_path):
    new = edited(
        {
            "Dot": None,
            "Spot": struct(x="float", y=("float", 0)),
            "Shape": union(dot="Spot", text="str"),
        }
    )
    assert changes(tmp_path, BASE, new) == {
        ("type-renamed", "Dot"),
        ("field-added", "Spot.y"),
    }


def test_renames_are_followed_through_types_of_equal_shape(tmp_path):
    leaf = struct(name="str")
    old = {"A": leaf, "B": leaf, "Top": struct(a="A", b="B", more="List[Top]")}
    new = {"D": leaf, "C": leaf, "Peak": struct(a="C", b="D", more="List[Peak]")}
    assert changes(tmp_path, old, new) == {("type-renamed", name) for name in old}


def test_optional_counts_at_any_depth(tmp_path):
    strict, loose = {"A": struct(x="List[int]")}, {"A": struct(x="List[Optional[int]]")}
    assert changes(tmp_path, strict, loose) == {("made-optional", "A.x")}
    assert changes(tmp_path, loose, strict) == {("made-required", "A.x")}


def test_swapped_numbers_are_no_rename(tmp_path):
    found = changes(tmp_path, {"E": enum(A=0, B=1)}, {"E": enum(A=1, B=0)})
    assert found == {("member-renumbered", "E.A"), ("member-renumbered", "E.B")}


def test_the_real_history_has_one_bump_that_was_too_small():
    too_small = []
    for lock in ROOT.glob("schemas/*/SHA256SUMS"):
        folder, names = lock.parent, lock.read_text().split()[1::2]
        paths = [folder / name for name in names if "/" not in name]
        for old, new in itertools.pairwise(paths):
            if "too low" in pt2gen("diff", old, new, "--history", folder).stdout:
                too_small.append((old.stem, new.stem))
    assert too_small == [("5.1", "5.3")]
