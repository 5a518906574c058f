"""`hash`, `diff` and `canonicalize` ignore each disguise and catch each change."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pt2kit
import pt2schema as s
from pt2kit import graph
from tests.compare.altering import single_changes
from tests.compare.building import (
    disguised,
    has_effect,
    random_archive,
    rename_weights,
    renamed,
)
from tests.paths import FIXTURES, case_id

seeds = st.integers(0, 2**32)
REAL = [
    FIXTURES / f"{name}.pt2"
    for name in (
        "torch-2.13/attention",
        "torch-2.13/buffer_mutation",
        "torch-2.13/complex_scalar",
        "torch-2.13/cond",
        "torch-2.13/derived_dim",
        "torch-2.13/dynamic",
        "torch-2.13/multi_out",
        "torch-2.13/nonfinite",
        "torch-2.13/sym_float",
        "torch-2.13/unbacked",
        "torch-2.13/views",
        "torch-2.4/map_rows",
        "torch-2.5/tied",
        "executorch-1.4/planned",
        "executorch-1.4/delegate_several",
    )
]


def assert_same(one, other):
    assert graph.digest_listing(one) == graph.digest_listing(other)
    assert graph.diff(one, other).changes == ()


def assert_caught(archive, digest, changed, what):
    assert graph.digest(changed) != digest, what
    changes = graph.diff(archive, changed).changes
    assert changes, what
    assert "normal form" not in {change.name for change in changes}, what


@given(seeds, seeds)
def test_names_and_free_order_do_not_count(seed, disguise):
    archive = random_archive(seed)
    other = disguised(archive, disguise)
    assert graph.canonicalize(archive.program()) == graph.canonicalize(other.program())
    other = rename_weights(other, random.Random(disguise))
    assert_same(archive, other)
    graph_digest = graph.digest(archive, graph_only=True)
    assert graph.digest(other, graph_only=True) == graph_digest


@given(seeds)
def test_canonicalize_is_idempotent_and_keeps_the_digest(seed):
    archive = random_archive(seed)
    once = graph.canonicalize(archive)
    assert graph.canonicalize(once).program_bytes() == once.program_bytes()
    assert graph.digest(once) == graph.digest(archive)


@given(seeds)
def test_no_node_crosses_an_effect(seed):
    def stretches(each):
        found = [set()]
        for node in each.nodes:
            mark = node.metadata["mark"]
            found += [mark, set()] if has_effect(node) else [found.pop() | {mark}]
        return found

    program = random_archive(seed).program()
    for number, node in enumerate(graph.walk_nodes(program)):
        node.metadata["mark"] = str(number)
    result = graph.canonicalize(program, keep_metadata=True)
    before, after = (
        [stretches(g) for _, g in graph.walk_graphs(p)] for p in (program, result)
    )
    assert len(before) == len(after) and all(found in before for found in after)


@settings(max_examples=25)
@given(seeds, st.randoms(use_true_random=False))
def test_each_single_change_of_a_random_program_is_caught(seed, rng):
    archive = random_archive(seed)
    digest = graph.digest(archive)
    for what, change in rng.sample(list(single_changes(archive)), 3):
        assert_caught(archive, digest, disguised(change(), seed, lambda _: True), what)


@pytest.mark.parametrize("path", REAL, ids=case_id)
def test_each_single_change_of_a_real_program_is_caught(path):
    archive = pt2kit.open(path)
    digest = graph.digest(archive)
    for what, change in single_changes(archive):
        assert_caught(archive, digest, change(), what)


@pytest.mark.parametrize("path", REAL, ids=case_id)
def test_renaming_a_real_program_does_not_count(path):
    archive = pt2kit.open(path)
    program = archive.program()
    other = archive.copy()
    other.set_program(renamed(program, random.Random(1)))
    assert other.program_bytes() != s.dumps(program)
    assert_same(archive, other)
    assert graph.canonicalize(other.program()) == graph.canonicalize(program)


@given(seeds, st.randoms(use_true_random=False))
def test_one_inserted_node_is_one_change(seed, rng):
    archive = random_archive(seed, effects=False)
    program = archive.program()
    top = program.graph_module.graph
    place = rng.randrange(len(top.nodes))
    [name] = graph.defined_names(top.nodes[place])
    for user in top.nodes[place + 1 :]:
        for item in user.inputs:
            item.arg = graph.rename_values(item.arg, {name: "extra"})
    extra = s.Node(
        target="torch.ops.aten.neg.default",
        inputs=[s.NamedArgument(name="self", arg=top.nodes[place].outputs[0])],
        outputs=[graph.rename_values(top.nodes[place].outputs[0], {name: "extra"})],
        metadata={},
    )
    top.nodes.insert(place + 1, extra)
    top.tensor_values["extra"] = top.tensor_values[name]
    changed = archive.copy()
    changed.set_program(renamed(program, rng))
    [added] = graph.diff(archive, changed).changes
    assert (added.kind, "aten.neg" in added.new) == ("added", True)
    [removed] = graph.diff(changed, archive).changes
    assert (removed.kind, removed.old) == ("removed", added.new)
