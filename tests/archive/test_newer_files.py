"""An archive from a newer torch keeps its unknown fields, variants and enum values."""

import io
import json

import numpy as np
import pytest

import pt2kit
import pt2schema as s
from pt2kit import graph
from tests.archive.support import CONFIG, MLP, PROGRAM, altered, members_of
from tests.command import run

pytestmark = pytest.mark.filterwarnings("ignore::pt2kit.FormatWarning")
BIAS = "net.0.bias"


def top(tree):
    return tree["graph_module"]["graph"]


def structs(tree):
    """Each JSON object that is a struct, found by a field that only structs have."""
    if isinstance(tree, dict):
        if {"name", "arg", "nodes", "dtype", "type", "target", "graph"} & tree.keys():
            yield tree
        tree = list(tree.values())
    for item in tree if isinstance(tree, list) else ():
        yield from structs(item)


def fields(tree):
    for struct in list(structs(tree)):
        struct["later"] = {"a": [1.5, None]}


def variant(tree):
    argument = {"as_later": {"name": "linear"}}
    top(tree)["nodes"][1]["inputs"].append({"name": "z", "arg": argument, "kind": 9})


def members(tree):
    top(tree)["tensor_values"]["linear"] |= {"dtype": 999, "layout": 99}
    top(tree)["tensor_values"]["linear"]["sizes"][0] = {"as_later": 2}
    argument = {"as_memory_format": 77}
    top(tree)["nodes"][1]["inputs"].append({"name": "z", "arg": argument, "kind": 2})


def spec(tree):
    tree["graph_module"]["signature"]["input_specs"][-1] = {"later_input": {"a": 1}}
    tree["graph_module"]["signature"]["output_specs"][0] = {"later_output": {"a": 1}}


def newer(*changes, config=lambda tree: None):
    def change(tree):
        tree["schema_version"]["minor"] = 99
        for each in changes:
            each(tree)

    return altered(MLP, {PROGRAM: change, CONFIG: config})


def json_of(source, member=PROGRAM):
    return json.loads(members_of(source)[member])


def unknown_in(source):
    return dict(s.walk_unknown(pt2kit.open(source).program()))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.pt2"


@pytest.mark.parametrize("change", [fields, variant, members, spec])
def test_it_is_inspected_edited_and_saved(change, path, tmp_path):
    path.write_bytes(newer(change))
    out = tmp_path / "out.pt2"
    assert "aten.linear" in run("inspect", path).stdout
    assert "aten.linear" in run("inspect", "--graph", path).stdout
    assert json.loads(run("inspect", "--json", path).stdout)
    assert run("weights", path).stdout == run("weights", MLP).stdout
    run("view", path, "-o", tmp_path / "page.html")
    assert {finding.severity for finding in graph.validate(path)} == {"warning"}
    run("edit", path, out, "--strip-debug", "--device", "cuda")
    assert unknown_in(out) == unknown_in(path) != {}
    assert json_of(out)["schema_version"]["minor"] == 99
    assert b"stack_trace" not in members_of(out)[PROGRAM]
    assert b'"cpu"' not in members_of(out)[PROGRAM]
    archive = pt2kit.open(path)
    archive.set_program(archive.program())
    assert unknown_in(archive.tobytes()) == unknown_in(path)


def test_a_struct_with_unknown_fields_is_still_its_type():
    plain, kept = (pt2kit.open(x).program() for x in (MLP, newer(fields)))
    for old, new in zip(graph.walk_nodes(plain), graph.walk_nodes(kept), strict=True):
        assert graph.call_arguments(new) == graph.call_arguments(old)
        assert graph.read_names(new) == graph.read_names(old) != []


@pytest.mark.parametrize(
    ("change", "name"), [(variant, "as_later"), (members, "999"), (spec, "later_input")]
)
def test_what_depends_on_an_unknown_part_names_it(change, name, path, tmp_path):
    path.write_bytes(newer(change))
    out = tmp_path / "out.pt2"
    for words in [
        ("hash", path),
        ("diff", path, MLP),
        ("canonicalize", path, out),
        ("convert", path, out, "--to", "2.9", "--drop-unknown"),
    ]:
        refusal = run(*words, exits=2 if "diff" in words else 1).stderr.splitlines()[-1]
        assert name in refusal and "depends on" in refusal
    assert not out.exists()


def test_fields_are_left_out_only_where_that_is_said_or_asked_for(path, tmp_path):
    path.write_bytes(newer(fields))
    out = tmp_path / "out.pt2"
    assert graph.digest(path) == graph.digest(MLP)
    assert ".later" in run("hash", "--method", "2", path, exits=1).stderr
    for words in ["canonicalize", path, out], ["convert", path, out, "--to", "2.9"]:
        assert "--drop-unknown" in run(*words, exits=1).stderr
        run(*words, "--drop-unknown")
        assert b"later" not in members_of(out)[PROGRAM]


def test_drop_unknown_leaves_the_variants():
    archive, out = graph.strip_debug(newer(fields, variant)), io.BytesIO()
    assert any("dropped" in note for note in archive.save(out, drop_unknown=True))
    assert unknown_in(out.getvalue()) == unknown_in(newer(variant))


def test_a_value_that_an_unknown_part_names_cannot_be_renamed():
    archive = pt2kit.open(newer(variant))
    program = archive.program()
    values = program.graph_module.graph.tensor_values
    values["other"] = values.pop("linear")
    archive.set_program(program)
    with pytest.raises(pt2kit.ConversionError, match=r"renaming.*as_later"):
        archive.tobytes()


def test_a_device_in_an_unknown_variant_stops_a_move():
    def change(tree):
        top(tree)["nodes"][1]["inputs"][0]["arg"] = {"as_devices": [{"type": "cpu"}]}

    with pytest.raises(pt2kit.FormatError, match="as_devices"):
        graph.move_devices(newer(change), "cuda")


def test_unknown_parts_do_not_enter_an_older_archive():
    archive = pt2kit.Archive("2.9")
    archive.set_program(pt2kit.open(newer(fields)).program())
    with pytest.raises(pt2kit.ConversionError, match="later"):
        archive.tobytes()


def test_a_config_keeps_its_fields_when_the_weights_change():
    def config(tree):
        tree["codec"] = "none"
        tree["config"][BIAS]["align"] = 64
        tree["config"][BIAS]["tensor_meta"]["device"]["numa"] = 1

    source = newer(config=config)
    archive = pt2kit.open(source)
    archive.set_tensors({n: t.numpy() * 2 for n, t in archive.tensors().items()})
    saved = json_of(archive.tobytes(), CONFIG)
    assert (saved["codec"], saved["config"][BIAS]["align"]) == ("none", 64)
    assert saved["config"][BIAS]["tensor_meta"]["device"]["numa"] == 1


def test_a_weight_of_an_unknown_dtype_is_listed_and_carried(path, tmp_path):
    def config(tree):
        tree["config"][BIAS]["tensor_meta"]["dtype"] = 999

    def program(tree):
        top(tree)["tensor_values"]["p_net_0_bias"]["dtype"] = 999

    path.write_bytes(newer(program, config=config))
    out = tmp_path / "out.pt2"
    assert "unknown(999)" in run("weights", path).stdout
    assert "unknown(999)" in run("inspect", "--graph", path).stdout
    run("inspect", path), run("validate", path)
    run("edit", path, out, "--device", "cuda")
    moved = pt2kit.open(out).tensors()[BIAS]
    assert (moved.dtype, moved.device) == ("unknown(999)", "cuda")
    assert moved.storage.buffer == pt2kit.open(MLP).tensors()[BIAS].storage.buffer
    run("edit", path, out, "--strip-weights")
    for name in "w.safetensors", "w.npz":
        result = run("weights", "export", path, tmp_path / name, exits=1)
        assert "unknown(999)" in result.stderr.splitlines()[-1]
    with pytest.raises(pt2kit.FormatError, match=r"unknown\(999\)"):
        np.asarray(moved)
    other = pt2kit.open(MLP)
    other.set_tensors(pt2kit.open(path).tensors())
    with pytest.raises(pt2kit.FormatError, match=r"unknown\(999\)"):
        other.tobytes()


def test_without_a_newer_version_such_a_dtype_is_damage():
    def config(tree):
        tree["config"][BIAS]["tensor_meta"]["dtype"] = 999

    with pytest.raises(pt2kit.FormatError, match="999"):
        pt2kit.open(altered(MLP, {CONFIG: config})).tensors()
