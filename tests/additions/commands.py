"""Each command honours each addition. test_schema_edits.py runs this in its copy."""

import json
from functools import partial, reduce

import pytest

import pt2kit
import pt2schema as s
from pt2kit import graph
from tests.additions import uses
from tests.additions.uses import USES, top, write
from tests.command import run
from tests.graph.tampering import Tampered, members_of, named
from tests.paths import FIXTURES
from tests.view.support import page_data

FIRST_WEIGHT = next(iter(pt2kit.open(FIXTURES / "torch-2.13/mlp.pt2").weights()))

each_use = pytest.mark.parametrize("use", USES, ids=lambda use: use.addition)
each_holder_of_names = pytest.mark.parametrize(
    "holder",
    [
        uses.names_in_variant,
        uses.names_in_field,
        uses.name_in_tuple,
        uses.name_that_may_be_absent,
    ],
)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.pt2"


def stored(path):
    """The program in a file, read without pt2kit."""
    members = members_of(path)
    return s.loads(members[named(members, "models/model.json")], s.ExportedProgram)


def digest(path):
    return run("hash", "--method", 2, path).stdout.split()[0]


def drawn(path):
    page = path.with_suffix(".html")
    run("view", path, "-o", page)
    return page_data(page.read_text(encoding="utf-8"))


def test_nearly_every_struct_of_a_program_is_tried():
    assert sum(use.addition.endswith(".trial_note") for use in USES) >= 28


@each_use
def test_validate_and_view_take_it(use, tmp_path):
    plain, used = use.files(tmp_path)
    # A new variant is passed as an argument that the operator does not have.
    found = [x for x in graph.validate(used) if "no argument 'extra'" not in x.message]
    assert found == list(graph.validate(plain))
    pages = [graph.view(stored(path)) for path in (plain, used)]
    assert pages[0] != pages[1]


@each_use
def test_hash_and_diff_count_it(use, tmp_path, out):
    plain, used = use.files(tmp_path)
    assert digest(used) != digest(plain)
    run("diff", plain, used, exits=1)
    run("canonicalize", used, out)
    assert digest(out) == digest(used)
    run("diff", used, out)


@each_use
@pytest.mark.parametrize(
    "command", [["canonicalize"], ["edit", "--strip-debug", "--device", "cuda:1"]]
)
def test_rewriting_keeps_it(use, command, tmp_path, out):
    _, used = use.files(tmp_path)
    run(command[0], used, out, *command[1:])
    assert use.count(stored(out)) == use.count(stored(used)) > 0


@each_use
def test_save_keeps_it_or_refuses_by_name(use, tmp_path, out):
    plain, used = use.files(tmp_path)
    with pt2kit.open(FIXTURES / "torch-2.13" / f"{use.case}.pt2") as archive:
        archive.set_program(stored(used))
        archive.save(out)
        assert use.count(stored(out)) == use.count(stored(used)) > 0
        with pytest.raises(pt2kit.ConversionError, match=use.addition):
            archive.save(out, "2.13")
    run("convert", plain, out, "--to", "2.13")
    assert b"trial" not in out.read_bytes()


@pytest.mark.parametrize("case", ["mlp", "cond", "dynamic"])
def test_an_unused_addition_changes_nothing(case, tmp_path, out):
    released = FIXTURES / "torch-2.13" / f"{case}.pt2"
    current = write(tmp_path / "current.pt2", case)
    assert digest(current) == digest(released)
    run("diff", current, released)
    run("canonicalize", released, out)
    assert b"trial" not in out.read_bytes()


@each_holder_of_names
def test_validate_finds_an_undefined_name(holder, out):
    write(out, "mlp", partial(holder, name="nowhere"))
    report = run("validate", out, exits=1).output
    assert "undefined-value" in report and "nowhere" in report


@each_holder_of_names
def test_canonicalize_renames_a_name(holder, tmp_path, out):
    used = write(tmp_path / "used.pt2", "mlp", holder)
    run("canonicalize", used, out)
    program = stored(out)
    assert uses.first_result(program) != uses.first_result(stored(used))
    assert uses.first_result(program) in graph.read_names(top(program).nodes[-1])
    run("validate", out)


@each_holder_of_names
def test_hash_and_diff_follow_a_name(holder, tmp_path, out):
    used = write(tmp_path / "used.pt2", "mlp", holder)
    other = top(stored(used)).inputs[-1].as_tensor.name
    write(out, "mlp", partial(holder, name=other))
    assert digest(out) != digest(used)
    run("diff", used, out, exits=1)


@each_holder_of_names
def test_view_draws_an_edge_for_a_name(holder, tmp_path):
    plain, used = uses.Use("", holder).files(tmp_path)
    edges = [
        run("view", path, "--format", "dot", "--depth", 9, "-o", "-").stdout.count("->")
        for path in (plain, used)
    ]
    assert edges[1] == edges[0] + 1


@pytest.mark.parametrize("holder", [uses.graph_in_program, uses.graph_in_graph])
def test_view_draws_a_graph_that_no_node_holds(holder, tmp_path):
    plain, used = uses.Use("", holder).files(tmp_path)
    operator = uses.branch().graph.nodes[0].target.split(".")[3]
    assert operator not in [box["title"] for box in drawn(plain)["boxes"]]
    assert operator in [box["title"] for box in drawn(used)["boxes"]]
    assert operator in graph.view(used, format="dot")


def test_view_shows_all_that_a_new_kind_of_output_holds(tmp_path):
    used = write(tmp_path / "used.pt2", "mlp", uses.kind_of_output)
    assert "seed=77" in graph.view(used)


def test_a_negative_zero_is_not_the_default_of_zero(tmp_path, out):
    plain, used = uses.Use("", uses.negative_zero).files(tmp_path)
    assert digest(used) != digest(plain)
    run("canonicalize", used, out)
    assert "-0.0" in [repr(node.trial_bias) for node in uses.top(stored(out)).nodes]
    refusal = run("convert", used, out, "--to", "2.13", exits=1)
    assert "Node.trial_bias" in refusal.stderr


def test_every_command_enters_a_subgraph(tmp_path, out):
    used = write(tmp_path / "used.pt2", "mlp", uses.subgraph_in_variant)
    before = uses.inner_graph(stored(used))

    def retarget(program):
        uses.inner_graph(program).nodes[0].target = "torch.ops.aten.erfinv.default"

    write(out, "mlp", uses.subgraph_in_variant, retarget)
    assert digest(out) != digest(used)
    assert "erfinv" in run("diff", used, out, exits=1).stdout
    assert any("erfinv" in box["title"] for box in drawn(out)["boxes"])

    def undefine(program):
        uses.inner_graph(program).nodes[0].inputs[0].arg.as_tensor.name = "nowhere"

    write(out, "mlp", uses.subgraph_in_variant, undefine)
    assert "as_trial_graphs[0].graph" in run("validate", out, exits=1).output

    run("canonicalize", used, out)
    assert (
        uses.inner_graph(stored(out)).tensor_values.keys()
        != before.tensor_values.keys()
    )

    run("edit", used, out, "--strip-debug", "--device", "cuda:1")
    after = uses.inner_graph(stored(out))
    assert {device.type for device in s.walk(after, s.Device)} == {"cuda"}
    assert "stack_trace" in before.nodes[0].metadata
    assert "stack_trace" not in after.nodes[0].metadata


def test_edit_moves_a_device_inside_a_new_type(tmp_path, out):
    in_variant = partial(uses.pass_to_last, as_trial_placement=uses.placement())
    used = write(tmp_path / "used.pt2", "mlp", uses.type_in_field, in_variant)
    run("edit", used, out, "--device", "cuda:3=cpu")
    moved = s.TrialPlacement(device=s.Device(type="cpu"), stream=7)
    assert list(s.walk(stored(out), s.TrialPlacement)) == [moved, moved]


def test_a_weight_has_a_new_dtype(tmp_path, out):
    with pt2kit.open(FIXTURES / "torch-2.13" / "mlp.pt2") as archive:
        program, tensors = archive.program(), archive.tensors()
        port = graph.program_inputs(program)[0]
        top(program).tensor_values[port.name].dtype = s.ScalarType.TRIAL8
        old = tensors[port.target]
        data = pt2kit.Storage(bytes(range(old.numel)))
        new = pt2kit.Tensor("trial8", old.shape, data, (), 0, "cpu", True, True)
        archive.set_program(program)
        archive.set_tensors(tensors | {port.target: new})
        archive.save(out)
    run("validate", out)
    assert "trial8" in run("weights", "list", out).stdout
    assert digest(out) != digest(FIXTURES / "torch-2.13" / "mlp.pt2")
    assert "trial8" in run("diff", FIXTURES / "torch-2.13/mlp.pt2", out, exits=1).stdout
    run("canonicalize", out, out)
    with pt2kit.open(out) as archive:
        assert archive.tensors()[port.target].tobytes() == bytes(range(old.numel))


WEIGHT_FIELDS = {
    "PayloadConfig.trial_note": (),
    "PayloadMeta.trial_note": ("config", FIRST_WEIGHT),
    "TensorMeta.trial_note": ("config", FIRST_WEIGHT, "tensor_meta"),
}


def weight_with_field(path, addition):
    archive = Tampered("mlp")
    archive.program["schema_version"]["minor"] = s.SCHEMA_VERSION[1]
    name = named(archive.members, "weights_config.json")
    config = json.loads(archive.members[name])
    reduce(dict.get, WEIGHT_FIELDS[addition], config)["trial_note"] = "kept"
    archive.put(name, json.dumps(config).encode())
    path.write_bytes(archive.archive())
    return path


@pytest.mark.parametrize("addition", WEIGHT_FIELDS)
def test_a_field_in_the_weights_config(addition, tmp_path, out):
    used = weight_with_field(tmp_path / "used.pt2", addition)
    for command, *options in [["canonicalize"], ["edit", "--device", "cuda:1"]]:
        run(command, used, out, *options)
        assert out.read_bytes().count(b'"trial_note": "kept"') == 1
    assert addition in run("convert", used, out, "--to", "2.13", exits=1).stderr
    assert digest(used) != digest(FIXTURES / "torch-2.13/mlp.pt2")
    run("diff", used, FIXTURES / "torch-2.13/mlp.pt2", exits=1)


@each_holder_of_names
def test_the_editor_follows_the_names_in_it(holder, tmp_path):
    editor = graph.Editor(write(tmp_path / "used.pt2", "mlp", holder))
    first, gelu, last = editor.nodes
    assert editor.users(first) == [gelu, last]
    clone = editor.insert("aten.clone", [first], result=first, after=first, name="copy")
    editor.replace_uses(first, clone)
    editor.set_argument(gelu, "self", first)
    with pytest.raises(pt2kit.Error, match="node 'linear_1' reads 'copy'"):
        editor.erase(clone)
    pruned = top(graph.prune(editor.to_archive()).program())
    assert len(pruned.nodes) == 4 and "copy" in graph.read_names(pruned.nodes[-1])
    part = graph.cut(editor.to_archive(), "net.2").program()
    assert "copy" in graph.value_names(top(part).inputs)
