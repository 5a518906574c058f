"""The diff rules about ids, shown true on data that Thrift's own library writes."""

import runpy
import subprocess

import pytest

from tests.generator.support import diff_report, pt2gen, struct, write_schema

pytestmark = pytest.mark.slow
STORED = {"width": 3, "height": 4}


def with_ids(**ids):
    def field(name, number):
        earlier = {"was": "height"} if name == "tallness" else {"was": []}
        return {"type": "int", "required": False, "id": number} | earlier

    return {"Box": struct({name: field(name, x) for name, x in ids.items()})}


def thrift_class(folder, types, version):
    """What Thrift's compiler makes of the file that we generate."""
    schema = write_schema(folder / "schema.yaml", types, version)
    pt2gen("generate", schema, "--restamp", "--emit", "thrift", "--out", folder / "idl")
    command = ["thrift", "-out", folder, "--gen", "py", folder / "idl/idl.thrift"]
    subprocess.run(command, check=True)
    return runpy.run_path(str(folder / "idl/ttypes.py"))["Box"]


def sent(values, writer, reader):
    from thrift.TSerialization import deserialize, serialize

    read = deserialize(reader(), serialize(writer(**values)))
    return {name: x for name, x in vars(read).items() if x is not None}


@pytest.mark.parametrize(
    ("steps", "rules", "bump", "read"),
    [
        ([{"width": 1, "height": 2, "depth": 3}], {"field-added"}, "minor", STORED),
        ([{"height": 2, "width": 1}], {"fields-reordered"}, "minor", STORED),
        (
            [{"width": 1, "tallness": 2}],
            {"field-rename-declared"},
            "minor",
            {"width": 3, "tallness": 4},
        ),
        ([{"width": 1, "height": 3}], {"id-changed"}, "major", {"width": 3}),
        (
            [{"width": 2, "height": 1}],
            {"id-changed", "retired-id-reused"},
            "error",
            {"width": 4, "height": 3},
        ),
        (
            [{"width": 1}, {"width": 1, "depth": 2}],
            {"field-added", "retired-id-reused"},
            "error",
            {"width": 3, "depth": 4},
        ),
        (
            [{"width": 1}, {"width": 1, "depth": 3}],
            {"field-added"},
            "minor",
            {"width": 3},
        ),
    ],
)
def test_the_verdicts_on_ids_are_true_on_thrift_data(
    tmp_path, steps, rules, bump, read
):
    """A reader loses a value whose id changed, and takes a reused id for another field."""
    *released, last = (with_ids(**x) for x in ({"width": 1, "height": 2}, *steps))
    history, classes = tmp_path / "history", []
    for major, types in enumerate(released, 1):
        classes.append(thrift_class(tmp_path / str(major), types, (major, 0)))
        baseline = tmp_path / str(major) / "schema.yaml"
        pt2gen("freeze", baseline, "--history", history)
    first, new = classes[0], thrift_class(tmp_path / "new", last, (9, 0))

    report = diff_report(baseline, tmp_path / "new/schema.yaml", "--history", history)
    assert ({x["rule"] for x in report["changes"]}, report["bump"]) == (rules, bump)
    assert sent(STORED, first, new) == read

    on_ids = [x for x in report["changes"] if "id-" in x["rule"]]
    assert all(x["breaks_old_readers"] for x in on_ids)
    if on_ids:
        fresh = dict(zip(last["Box"]["fields"], (5, 6), strict=True))
        seen = sent(fresh, new, first)
        assert seen != {name: x for name, x in fresh.items() if name in STORED}
