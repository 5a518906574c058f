import json
import os
import subprocess

import ml_dtypes
import numpy as np
import pytest

import pt2kit
import pt2schema as s
from pt2kit import graph
from pt2kit.archive import Delegate
from tests.command import INSTALLED, run
from tests.compare.building import Builder, archive_of
from tests.paths import FIXTURES

NEWEST = FIXTURES / "torch-2.13"
MLP = NEWEST / "mlp.pt2"


def lines(old, new, **options):
    return [str(change) for change in graph.diff(old, new, **options).changes]


def edited(path, edit):
    archive = pt2kit.open(path)
    program = archive.program()
    edit(program)
    archive.set_program(program)
    return archive


def tower(layers=range(12), extra=(), activation="relu.default", batch=2):
    """Residual layers, all alike but for their weights, numbered as in a Sequential."""
    builder = Builder()
    weights = [builder.weight(f"net.{n}.w", [seed, 1]) for n, seed in enumerate(layers)]
    x, shape = builder.input([batch]), [batch]
    for seed, weight in zip(layers, weights, strict=True):
        y = builder.call("mul.Tensor", self=x, other=weight, shape=shape)
        y = builder.call(
            activation if seed == 5 else "relu.default", self=y, shape=shape
        )
        if seed in extra:
            y = builder.call("add.Tensor", self=y, other=x, shape=shape)
        x = builder.call("add.Tensor", self=x, other=y, shape=shape)
    return builder.archive(x)


def test_inserted_nodes_that_look_like_their_neighbours():
    found = graph.diff(tower(), tower(extra=(2, 7, 8))).changes
    assert [(c.kind, c.section) for c in found] == [("added", "nodes")] * 3


def test_an_inserted_layer_that_renumbers_the_weights_after_it():
    found = graph.diff(tower(), tower([0, 1, 2, 99, *range(3, 12)]))
    assert [str(change) for change in found.changes] == [
        "+ v23: f32[2] = aten.mul.Tensor(self=v22, other=v3)",
        "+ v24: f32[2] = aten.relu.default(self=v23)",
        "+ v25: f32[2] = aten.add.Tensor(self=v22, other=v24)",
        "+ net.3.w: f32[2]",
    ]
    assert "net.11.w is now named net.12.w" in found.notes


def test_a_replaced_operator_is_one_line():
    assert lines(tower(), tower(activation="tanh.default")) == [
        "~ v29: aten.relu.default(self=v28) -> aten.tanh.default(self=v28)"
    ]


def test_changed_arguments_are_named():
    def edit(program):
        first, gelu, _ = program.graph_module.graph.nodes
        mode = s.Argument(as_string="tanh")
        gelu.inputs.append(s.NamedArgument(name="approximate", arg=mode))
        first.inputs[2].arg = first.inputs[0].arg

    assert lines(MLP, edited(MLP, edit)) == [
        "~ linear: aten.linear.default: bias p_net_0_bias -> x",
        "~ gelu: aten.gelu.default: approximate (absent) -> 'tanh'",
    ]


def test_types_that_only_follow_are_summed_up(tmp_path):
    old, new = tmp_path / "old.pt2", tmp_path / "new.pt2"
    tower().save(old), tower(batch=5).save(new)
    assert run("diff", old, new, exits=1).stdout.splitlines()[2:] == [
        "signature",
        "~ input v12: f32[2] -> f32[5]",
        "nodes",
        "  36 more nodes changed type as a result (--all lists them)",
    ]
    assert run("diff", old, new, "--all", exits=1).stdout.count("-> f32[5]") == 37


def test_a_new_dynamic_size_leaves_the_others_paired():
    def program(first, ranges):
        builder = Builder()
        builder.ranges = ranges
        inputs = builder.input([first]), builder.input([f"s{len(ranges)}"])
        return builder.program(*inputs)

    old = program(4, {"s1": (2, 8)})
    new = program("s1", {"s1": (2, None), "s2": (2, 16)})
    assert lines(old, new) == [
        "~ input v0: f32[4] -> f32[s1]",
        "~ s2: 2..8 -> 2..16",
        "+ s1: 2..",
    ]


def test_inputs_and_outputs():
    def program(count):
        builder = Builder()
        inputs = [builder.input([n + 1]) for n in range(count)]
        return builder.program(*inputs[::-1])

    assert lines(program(1), program(2)) == [
        "~ takes: tuple(tuple(*), dict[]()) -> tuple(tuple(*, *), dict[]())",
        "~ returns: tuple(*) -> tuple(*, *)",
        "+ input v1: f32[2]",
        "+ output 0: v1",
    ]


def test_a_constant_input_and_a_weights_kind():
    def times_four(program):
        program.graph_module.graph.inputs[1].value = 4
        program.graph_module.signature.input_specs[1].value.value.value = 4

    def frozen(program):
        specs = program.graph_module.signature.input_specs
        held = specs[0].parameter
        spec = s.InputToBufferSpec(
            arg=held.arg, buffer_name=held.parameter_name, persistent=True
        )
        specs[0] = s.InputSpec(buffer=spec)

    path = NEWEST / "const_input.pt2"
    assert lines(path, edited(path, times_four)) == ["~ input times: 3 -> 4"]
    assert lines(MLP, edited(MLP, frozen)) == ["~ net.0.weight: parameter -> buffer"]


def test_changes_inside_subgraphs_and_delegates_name_their_place():
    def tangent(each):
        each.nodes[0].target = each.nodes[0].target.replace("sin", "tan")

    def in_branch(program):
        tangent(graph.subgraphs(program.graph_module.graph.nodes[-1])[0].graph)

    def in_delegate(program):
        node = program.graph_module.graph.nodes[0]
        if not pt2kit.archive.is_delegate(node):
            return tangent(program.graph_module.graph)
        delegate = Delegate.from_node(node)
        original = delegate.original.copy()
        inner = original.program()
        in_delegate(inner)
        original.set_program(inner)
        node.inputs[0].arg.value = delegate.with_original(original).to_text()

    cond, nested = NEWEST / "cond.pt2", FIXTURES / "executorch-1.4/delegate_nested.pt2"
    assert lines(cond, edited(cond, in_branch)) == [
        "~ true_graph_0 > sin: aten.sin.default(x) -> aten.tan.default(x)"
    ]
    [change] = graph.diff(nested, edited(nested, in_delegate)).changes
    assert change.place == ("lowered_module_0", "lowered_module_0")


@pytest.mark.parametrize(
    ("old", "new", "largest", "text"),
    [
        (np.float32([1, 2, 3]), np.float32([1, 2.5, 2]), 1.0, "1, 2 of 3 elements"),
        (np.int64([-(2**63)]), np.int64([2**63 - 1]), 2**64 - 1, str(2**64 - 1)),
        (np.int64([2**62]), np.int64([2**62 + 1]), 1, "difference 1,"),
        (np.uint8([3]), np.uint8([250]), 247, "247"),
        (np.array([True, False]), np.array([True, True]), 1, "1 of 2"),
        (np.complex64([1j]), np.complex64([3 + 5j]), 5.0, "difference 5,"),
        (
            np.float32([np.nan, np.inf, 0]),
            np.float32([np.nan, np.inf, 2]),
            2.0,
            "1 of 3",
        ),
        (np.float32([np.nan]), np.float32([1]), np.inf, "difference inf"),
        (np.float32([0.0]), np.float32([-0.0]), 0, "equal values in other bits"),
        (
            np.float32([1.00390625]),
            np.ones(1, ml_dtypes.bfloat16),
            2**-8,
            "bfloat16[1]",
        ),
        (np.float32([1]), np.float32([1, 1]), None, "float32[1] -> float32[2]"),
        (
            np.zeros(600_000, "f4"),
            np.eye(1, 600_000, 599_999, "f2")[0],
            1.0,
            "1 of 600,000",
        ),
    ],
)
def test_weights(old, new, largest, text):
    builder = Builder()
    program = builder.program(builder.weight("w"))
    archives = [archive_of(program, {"w": array}) for array in (old, new)]
    [change] = graph.diff(*archives).changes
    assert (change.section, change.largest_difference) == ("weights", largest)
    assert text in str(change)
    assert graph.diff(*archives, graph_only=True).same


def test_weights_that_are_emptied_or_spare():
    archive = pt2kit.open(MLP)
    tensors = archive.tensors()
    tensors["net.0.bias"] = tensors["net.0.bias"].without_data()
    archive.set_tensors({**tensors, "spare": np.ones(3, np.int8)})
    assert lines(MLP, archive) == [
        "~ net.0.bias: float32[8] -> float32[8] without data",
        "+ spare: int8[3]",
    ]


def test_programs_of_an_archive():
    old, new = pt2kit.Archive(), pt2kit.Archive()
    for archive, names, last in (old, "ab", tower()), (new, "bc", tower(extra=[0])):
        for name in names:
            archive.add_program(last, new_name=name)
    assert lines(old, new)[:2] == ["- a", "+ c"]
    assert [line[:7] for line in lines(old, new)[2:]] == ["+ b > v"]
    assert len(lines(old, new, name="b")) == 1


def test_exit_codes_json_and_notes(tmp_path):
    same = run("diff", MLP, NEWEST / "extra_files.pt2")
    assert (same.stdout, same.stderr.count("note: extra file")) == ("", 2)
    run("diff", MLP, tmp_path / "absent.pt2", exits=2)
    run("diff", MLP, MLP.with_suffix(".npz"), exits=2)
    run("diff", MLP, exits=2)
    archive = pt2kit.open(MLP)
    archive.set_tensors({**archive.tensors(), "net.2.bias": np.float32([np.nan, 0])})
    archive.save(tmp_path / "nan.pt2")
    report = json.loads(
        run("diff", "--json", MLP, tmp_path / "nan.pt2", exits=1).stdout
    )
    assert (report["same"], report["nodes"]) == (False, [])
    assert [(w["name"], w["largest_difference"]) for w in report["weights"]] == [
        ("net.2.bias", "Infinity")
    ]
    assert json.loads(run("diff", "--json", MLP, MLP).stdout)["same"] is True


def test_names_from_a_file_cannot_steer_the_terminal(tmp_path):
    builder = Builder()
    builder.archive(builder.weight("\x1b[2J\nforged")).save(tmp_path / "odd.pt2")
    result = run("diff", MLP, tmp_path / "odd.pt2", exits=1)
    assert "\x1b" not in result.output and "\nforged" not in result.output
    assert "forged" in result.output


def test_as_a_git_diff_driver(tmp_path):
    def git(*words):
        settings = {"user.name": "test", "user.email": "test@example.invalid"}
        settings["diff.pt2.command"] = f"'{INSTALLED}' diff --git --"
        options = [word for pair in settings.items() for word in ("-c", "=".join(pair))]
        alone = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        call = ["git", *options, *words]
        return subprocess.run(
            call, cwd=tmp_path, env=alone, check=True, capture_output=True, text=True
        ).stdout

    git("init")
    (tmp_path / ".gitattributes").write_text("*.pt2 diff=pt2\n")
    for name in "abc":
        tower().save(tmp_path / f"{name}.pt2")
    git("add", ".")
    git("commit", "-m", "first")
    tower(activation="tanh.default").save(tmp_path / "a.pt2")
    (tmp_path / "b.pt2").write_text("cut off")
    (tmp_path / "c.pt2").unlink()
    assert git("diff").splitlines() == [
        "--- a/a.pt2",
        "+++ b/a.pt2",
        "nodes",
        "~ v29: aten.relu.default(self=v28) -> aten.tanh.default(self=v28)",
        "b.pt2: cannot be compared",
        "c.pt2: removed",
    ]
    renamed = ["old.pt2", MLP, "0", "100644", MLP, "0", "100644", "new.pt2", "rename"]
    assert run("diff", "--git", *renamed).stdout == "old.pt2: the same program\n"
