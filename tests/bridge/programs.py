"""Small live programs, and archives made from them by hand."""

import copy
import functools

import torch
from torch.utils import _pytree as pytree

import pt2kit
import pt2kit.torch
from proofs.live.round_trip import check_round_trips, run
from pt2kit.graph import walk_nodes
from tests.fixtures import make_torch
from tests.paths import FIXTURES

module = functools.partial(make_torch.module, training=True)


def export(forward, *args, shapes=None, **members):
    return torch.export.export(module(forward, **members), args, dynamic_shapes=shapes)


def round_trip(program, **options):
    """Check it both ways with torch, against its own outputs for its sample inputs."""
    call = program.example_inputs
    expected = pytree.tree_leaves(run(copy.deepcopy(program.module()), call))
    options.setdefault("uses", False)
    return check_round_trips(program, call, expected, **options)


def reloaded(program, **options):
    archive = pt2kit.torch.from_torch(program).tobytes()
    return pt2kit.torch.load(archive, **options)


def stored(program):
    return pt2kit.torch.from_torch(program).program()


def variants(program):
    return {
        item.arg.type for node in walk_nodes(stored(program)) for item in node.inputs
    }


def targets(program):
    return {
        node.target.removeprefix("torch.ops.") for node in walk_nodes(stored(program))
    }


def fixture(case):
    return FIXTURES / "torch-2.13" / f"{case}.pt2"


def changed(case, change):
    """The bytes of a fixture after `change` has had its way with the typed program."""
    with pt2kit.open(fixture(case)) as archive:
        program = archive.program()
        change(program)
        archive.set_program(program)
        return archive.tobytes()


@functools.cache
def library():
    """Operators with the argument and result types that ATen rarely uses."""
    ops = torch.library.Library("bridge", "FRAGMENT")

    def define(schema, compute):
        name = ops.define(schema)
        ops.impl(name, compute, "CompositeExplicitAutograd")

    define(
        "literals(Tensor x, bool[] flags, str[] words, float[] reals, int[][] rows, "
        "float[][] grid, Tensor[][] groups, Layout layout, int[] no_ints, "
        "str[] no_words, Tensor?[] some) -> Tensor",
        lambda x, flags, words, reals, rows, grid, groups, *_: x * sum(flags)
        + len(words[0]) * reals[1]
        + rows[1][0] * grid[0][1]
        + groups[1][0],
    )
    define(
        "scalars(Tensor x, SymBool flag, float real, bool[] flags, float[] reals) -> Tensor",
        lambda x, *_: x + 1,
    )
    define(
        "mixed(Tensor x) -> (Tensor, Tensor[], Tensor?, int)",
        lambda x: (x + 1, [x * 2, x * 3], None, 7),
    )
    define("bump(Tensor(a!) x, Tensor(b!)[] more) -> Tensor", _bump)
    return ops


def _bump(x, more):
    for tensor in (x, *more):
        tensor.add_(1)
    return x * 2
