import dataclasses
import gc
import itertools
import random

import pytest

import pt2kit
import pt2schema as s
from pt2kit import graph
from pt2kit.syntax.guards import parse_guard
from tests.command import run
from tests.compare.building import Builder, disguised, shuffle
from tests.paths import FIXTURES, case_id, quick_corpus

NEWEST = FIXTURES / "torch-2.13"
WRITABLE = [
    *sorted(NEWEST.glob("*.pt2")),
    *quick_corpus("executorch-*/*.pt2"),
    *sorted(FIXTURES.glob("torch-2.[3-9]/map_rows.pt2")),
]


def targets(program):
    return [node.target.split(".")[3] for node in program.graph_module.graph.nodes]


def parts(root):
    """The identities of everything in a program that can be changed."""
    found, pending = set(), [root]
    while pending:
        item = pending.pop()
        if dataclasses.is_dataclass(item):
            pending += (getattr(item, f.name) for f in dataclasses.fields(item))
        elif isinstance(item, list | dict):
            pending += item.values() if isinstance(item, dict) else item
        elif hasattr(item, "__variants__"):
            pending.append(item.value)
        else:
            continue
        assert id(item) not in found, f"{item!r} stands in two places"
        found.add(id(item))
    return found


@pytest.mark.parametrize("path", WRITABLE, ids=case_id)
def test_the_command_gives_a_sound_fixed_point_of_the_same_release(path, tmp_path):
    once, twice = tmp_path / "1" / "m.pt2", tmp_path / "2" / "m.pt2"
    once.parent.mkdir(), twice.parent.mkdir()
    before = path.read_bytes()
    run("canonicalize", path, once)
    run("canonicalize", once, twice)
    assert path.read_bytes() == before
    assert once.read_bytes() == twice.read_bytes()
    assert pt2kit.open(once).release == pt2kit.open(path).release
    assert graph.validate(once) == []
    assert graph.digest(once) == graph.digest(path)


@pytest.mark.parametrize(
    "name", ["cond", "unbacked", "optional_tensors", "const_input"]
)
def test_the_result_shares_nothing_with_its_input(name):
    program = pt2kit.open(NEWEST / f"{name}.pt2").program()
    before = s.dumps(program)
    result = graph.canonicalize(program, keep_metadata=True)
    assert s.dumps(program) == before
    assert parts(result).isdisjoint(parts(program))
    assert gc.isenabled()


def test_an_archive_is_left_unchanged():
    archive = pt2kit.open(NEWEST / "extra_files.pt2")
    before = archive.tobytes()
    result = graph.canonicalize(archive)
    assert archive.tobytes() == before
    assert dict(result.extra_files) == dict(archive.extra_files) != {}
    assert result.sample_inputs_bytes() == archive.sample_inputs_bytes() != b""


def test_the_oldest_formats_ask_for_a_release(tmp_path):
    old, out = FIXTURES / "torch-2.1" / "cond.pt2", tmp_path / "out.pt2"
    assert "release" in run("canonicalize", old, out, exits=1).stderr
    assert not out.exists()
    run("canonicalize", old, out, "--to", "2.9")
    assert pt2kit.open(out).release == "2.9"
    assert graph.diff(old, out).same


def test_weights_are_sorted_and_the_callers_inputs_are_not():
    builder = Builder()
    builder.weight("z"), builder.weight("a")
    first, second = builder.input([3]), builder.input([2])
    program = builder.program(second, first)
    constant = s.InputToConstantInputSpec(name="n", value=s.ConstantValue(as_int=7))
    builder.graph.inputs.insert(3, s.Argument(as_int=7))
    builder.specs.insert(3, s.InputSpec(constant_input=constant))
    result = graph.canonicalize(program)
    assert [(port.name, port.target) for port in graph.program_inputs(result)] == [
        ("_0", "a"),
        ("_1", "z"),
        ("_2", None),
        ("_c3", None),
        ("_3", None),
    ]
    assert [port.name for port in graph.program_outputs(result)] == ["_3", "_2"]


def mutating(order, view):
    builder = Builder()
    now, last = builder.weight("a_now"), builder.weight("b_last")
    values = {
        "a_now": builder.call("add.Tensor", self=now, other=1),
        "b_last": builder.call("alias.default" if view else "clone.default", self=now),
    }
    for target in order:
        builder.mutate(target, values[target])
    return builder.archive(last)


def test_mutations_are_sorted_only_if_none_can_see_another():
    def order(archive):
        ports = graph.program_outputs(graph.canonicalize(archive.program()))
        return [port.target for port in ports]

    forward, backward = ["a_now", "b_last"], ["b_last", "a_now"]
    assert order(mutating(backward, view=False)) == [*forward, None]
    assert graph.diff(mutating(forward, False), mutating(backward, False)).same
    assert order(mutating(backward, view=True)) == [*backward, None]
    [change] = graph.diff(mutating(forward, True), mutating(backward, True)).changes
    assert change.details == ("moved past another effect",)


@pytest.mark.parametrize(
    ("target", "named", "is_fence"),
    [
        ("mul_.Tensor", {"other": 2}, True),
        ("detach_.default", {}, True),
        ("topk.values", {}, True),
        ("randn_like.default", {}, True),
        ("_assert_async.default", {}, True),
        ("_print.default", {}, True),
        ("dropout.default", {"p": 0.5, "train": True}, True),
        ("dropout.default", {"p": 0.5, "train": False}, False),
        ("batch_norm.default", {"training": True}, True),
        ("batch_norm.default", {"training": False}, False),
        ("scaled_dot_product_attention.default", {"dropout_p": 0.1}, True),
        ("scaled_dot_product_attention.default", {}, False),
        ("torch.ops.demo.twice.default", {}, True),
        ("torch.ops.higher_order.with_effects", {}, True),
        ("tanh.default", {}, False),
    ],
)
def test_what_counts_as_an_effect(target, named, is_fence):
    builder = Builder()
    x = builder.input()
    early = builder.call("sin.default", self=x)
    builder.call(target, self=x, **named)
    late = builder.call("cos.default", self=x)
    program = builder.program(late, early)
    before, after = targets(program), targets(graph.canonicalize(program))
    assert after == (before if is_fence else ["cos", "sin", before[1]])


def test_dead_twins_that_only_their_users_tell_apart():
    builder = Builder()
    x = builder.input()
    sines = [builder.call("sin.default", self=x) for _ in range(4)]
    cosines = [builder.call("cos.default", self=x) for _ in range(4)]
    for place, step in itertools.product(range(4), (0, 1)):
        builder.call("mul.Tensor", self=sines[place], other=cosines[(place + step) % 4])
    archive = builder.archive(x)
    results = {
        s.dumps(graph.canonicalize(disguised(archive, seed).program()))
        for seed in range(20)
    }
    assert len(results) == 1


def test_more_twins_than_the_search_allows_still_give_a_fixed_point():
    builder = Builder()
    x = builder.input()
    root = builder.call("exp.default", self=x)
    for _ in range(60):
        builder.call("cos.default", self=builder.call("sin.default", self=root))
    program = builder.program(x)
    shuffle(program, random.Random(0))
    once = graph.canonicalize(program)
    assert graph.canonicalize(once) == once


def test_a_chain_far_longer_than_the_stack():
    builder = Builder()
    live = dead = builder.input()
    for _ in range(1500):
        live = builder.call("sin.default", self=live)
        dead = builder.call("cos.default", self=dead)
    program = builder.program(live)
    result = graph.canonicalize(program)
    assert targets(result) == ["sin"] * 1500 + ["cos"] * 1500
    builder.graph.nodes[0].target = "torch.ops.aten.tan.default"
    assert len(graph.diff(result, program).changes) == 1


def test_symbols_guards_and_messages_follow_the_new_names():
    result = graph.canonicalize(pt2kit.open(NEWEST / "derived_dim.pt2").program())
    assert list(result.range_constraints) == ["s0", "s0 + 1"]
    signature = result.graph_module.module_call_graph[0].signature
    assert signature.forward_arg_names == ["arg_0", "arg_1"]
    expected = "1 + L['arg_0'].size()[0] == L['arg_1'].size()[0]"
    assert list(map(parse_guard, result.guards_code)) == [parse_guard(expected)]
    result = graph.canonicalize(pt2kit.open(NEWEST / "unbacked.pt2").program())
    messages = [graph.call_arguments(n)[0][-1] for n in graph.walk_nodes(result)]
    assert "Runtime assertion failed for expression u0 >= 0 on node '_4'" in messages


def test_parameters_keep_their_names_if_a_guard_cannot_be_read():
    builder = Builder()
    program = builder.program(builder.input(), guards=["len(L['x']) == 2"])
    result = graph.canonicalize(program)
    assert result.guards_code == program.guards_code
    assert result.graph_module.module_call_graph[0].signature.forward_arg_names == ["x"]


def test_delegates_are_canonical_inside():
    archive = pt2kit.open(FIXTURES / "executorch-1.4" / "delegate_nested.pt2")
    [before], [after] = archive.delegates(), graph.canonicalize(archive).delegates()
    assert after.processed_bytes == before.processed_bytes
    [inner] = after.original.delegates()
    assert list(graph.Values(inner.original.program().graph_module.graph)) == [
        "_0",
        "_1",
    ]


def test_metadata_is_dropped_unless_asked_for(tmp_path):
    for options, kept in ([], False), (["--keep-metadata"], True):
        run("canonicalize", NEWEST / "cond.pt2", tmp_path / "out.pt2", *options)
        assert (b"stack_trace" in (tmp_path / "out.pt2").read_bytes()) == kept


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda g: g.nodes.reverse(), "reads 'gelu', which nothing before it defines"),
        (lambda g: g.nodes.append(g.nodes[0]), "'linear' is defined twice"),
        (lambda g: g.outputs.clear(), "the graph has 0 outputs, and its signature 1"),
    ],
)
def test_an_unsound_graph_is_refused_by_all_three(spoil, cause, tmp_path):
    archive, bad = pt2kit.open(NEWEST / "mlp.pt2"), tmp_path / "bad.pt2"
    program = archive.program()
    spoil(program.graph_module.graph)
    archive.set_program(program)
    archive.save(bad)
    for result in (
        run("canonicalize", bad, tmp_path / "out.pt2", exits=1),
        run("hash", bad, exits=1),
        run("diff", NEWEST / "mlp.pt2", bad, exits=2),
    ):
        assert result.stderr.startswith(f"error: {bad}: ") and cause in result.stderr
