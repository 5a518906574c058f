"""Each rule of `pt2gen diff`, with its verdict shown true on data."""

import dataclasses
import enum as enums
import itertools
import json
import random
import re

import pytest

from pt2gen.compat.rules import RULES, Effect
from tests.generator.random_schemas import random_value
from tests.generator.rule_cases import BASE, CASES, edited, root, untagged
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

QUICK_CASES = 25  # each builds a package or two
TESTED_BELOW = {
    "code-name-changed",
    "treespec-version-changed",
    "retired-name-reused",
    "retired-number-reused",
    "retired-id-reused",
    "id-changed",
}


def changes(folder, old, new):
    report = diff_report(
        write_schema(folder / "old.yaml", old), write_schema(folder / "new.yaml", new)
    )
    return {(each["rule"], each["path"]) for each in report["changes"]}


def meaning(value, names):
    """An object as plain values. A member is its value, as on the wire."""
    if repr(value) == "ABSENT":
        return "ABSENT"
    if hasattr(value, "__variants__"):
        return names.get(value.type, value.type), meaning(value.value, names)
    if dataclasses.is_dataclass(value):
        fields = {x.name: getattr(value, x.name) for x in dataclasses.fields(value)}
        fields |= fields.pop("extra", {})
        return {names.get(k, k): meaning(x, names) for k, x in fields.items()}
    if isinstance(value, (list, tuple)):
        return [meaning(item, names) for item in value]
    value = value.value if isinstance(value, enums.Enum) else value
    return repr(names.get(value, value) if isinstance(value, str) else value)


def holds_all_of(read, written):
    if isinstance(read, dict) and isinstance(written, dict):
        return all(holds_all_of(read.get(k, "ABSENT"), x) for k, x in written.items())
    if isinstance(read, tuple) and isinstance(written, tuple):
        return read[0] == written[0] and holds_all_of(read[1], written[1])
    return read == written


def reads_all(reader, writer, documents, names):
    def reads(text):
        written = meaning(writer.loads(text, writer.Root), names)
        try:
            read = meaning(reader.loads(text, reader.Root), names)
        except reader.DecodeError:
            return False
        return holds_all_of(read, written)

    return all(reads(json.dumps(each)) for each in documents)


def documents(types, more):
    rng = random.Random(0)
    return [*(random_value(rng, types, "Root") for _ in range(40)), *more]


@pytest.fixture(scope="module")
def old_package(tmp_path_factory):
    return build(tmp_path_factory.mktemp("old"), BASE)


@pytest.mark.parametrize(
    "label",
    [
        pytest.param(label, marks=[pytest.mark.slow] * (place >= QUICK_CASES))
        for place, label in enumerate(CASES)
    ],
)
def test_the_verdicts_are_true_on_data(tmp_path, old_package, label):
    case, rule = CASES[label], label.partition(" ")[0]
    old_types = edited(case.before)
    new_types = edited(case.edit, old_types)
    old = build(tmp_path / "old", old_types) if case.before else old_package
    new = build(tmp_path, new_types)
    report = diff_report(
        write_schema(tmp_path / "old.yaml", old_types), tmp_path / "schema.yaml"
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
    stored = documents(old_types, case.old_data)
    assert reads_all(new, old, stored, case.names) == (case.bump != "major")
    fresh = documents(without_earlier_names(new_types), ())
    breaks = any(each["breaks_old_readers"] for each in report["changes"])
    assert reads_all(old, new, fresh, case.names) != breaks
    if label == rule:
        assert found["breaks_old_readers"] == (
            Effect.OLD_READERS in RULES[rule].effects
        )


def without_earlier_names(tree):
    if not isinstance(tree, dict):
        return tree
    return {k: without_earlier_names(x) for k, x in tree.items() if k != "was"}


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
    assert RULES.keys() == {x for x in CASES if " " not in x} | TESTED_BELOW
    page = (ROOT / "docs/generator/rules.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `([a-z-]+)` \| (\w+)" + r" \| (yes|no)" * 3, page, re.M)
    effects = Effect.CODE, Effect.OLD_READERS, Effect.STEP
    assert rows == [
        (k, str(x.bump), *("yes" if each in x.effects else "no" for each in effects))
        for k, x in RULES.items()
    ]


def test_ids_are_neither_changed_nor_used_again(tmp_path):
    def with_ids(**ids):
        fields = {
            k: {"type": "int", "default": len(k), "id": x} for k, x in ids.items()
        }
        return {"A": struct(fields)}

    first = with_ids(x=1, yy=2)
    assert changes(tmp_path, first, with_ids(x=1, yy=3)) == {("id-changed", "A.yy")}
    reuse = "retired-id-reused", "A.zzz"
    assert reuse in changes(tmp_path, first, with_ids(x=1, zzz=2))
    assert after_history(tmp_path, first, with_ids(x=1), with_ids(x=1, zzz=2)) == {
        reuse
    }


@pytest.mark.parametrize(
    ("notes", "expected"),
    [
        ({}, [("member-renamed", True, True)]),
        ({"was": "DELETED"}, [("member-rename-declared", False, False)]),
        (
            {"was": []},
            [("member-removed", False, True), ("member-added", False, False)],
        ),
    ],
)
def test_a_rename_is_guessed_confirmed_or_denied(tmp_path, notes, expected):
    old = write_schema(tmp_path / "old.yaml", {"State": enum(DELETED=1)})
    new = write_schema(
        tmp_path / "new.yaml", {"State": enum(ACTIVE={"value": 1, **notes})}
    )
    found = diff_report(old, new)["changes"]
    assert [(x["rule"], x["guessed"], x["needs_step"]) for x in found] == expected
    assert ("(a guess)" in pt2gen("diff", old, new).stdout) == (not notes)


def test_a_type_says_what_it_was(tmp_path):
    old = {"A": struct(x="int"), "B": struct(x="int")}
    new = {"C": struct(x="int") | {"was": []}, "D": struct(x="int") | {"was": "B"}}
    assert changes(tmp_path, old, new) == {
        ("unused-type-removed", "A"),
        ("type-renamed", "B"),
        ("type-added", "C"),
    }


def test_an_alias_counts_as_what_it_stands_for(tmp_path):
    def named(target):
        return {"Id": {"kind": "alias", "type": target}, "A": struct(x="List[Id]")}

    plain = {"A": struct(x="List[int]")}
    assert changes(tmp_path, plain, named("int")) == {("type-added", "Id")}
    assert changes(tmp_path, named("int"), named("str")) == {
        ("type-changed", "Id"),
        ("type-changed", "A.x"),
    }


@pytest.mark.parametrize(
    ("added", "is_shadowed"),
    [(("y", "int"), True), (("y", "str"), False), (("z", "int"), False)],
)
def test_a_new_field_can_shadow_a_later_variant(tmp_path, added, is_shadowed):
    old = {
        "U": untagged(first="List[A]", second="List[B]"),
        "A": struct(x="int"),
        "B": struct(x="int", y="int"),
    }
    field = {added[0]: {"type": added[1], "required": False}}
    new = old | {"A": struct({"x": "int"} | field)}
    found = ("variant-shadowed", "U.second") in changes(tmp_path, old, new)
    package = build(tmp_path, new)
    read = package.loads('[{"x": 1, "y": 2}]', package.U)
    assert found == is_shadowed == (read.type == "first")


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
