"""A program that fits the schema and makes no sense is refused or handled, never a crash."""

import contextlib
import copy
import json

from hypothesis import given, settings
from hypothesis import strategies as st

import pt2kit
import pt2schema as s
from pt2kit import graph
from tests.paths import FIXTURES

PROGRAMS = [
    pt2kit.open(FIXTURES / f"{name}.pt2").program()
    for name in (
        "torch-2.13/buffer_mutation",
        "torch-2.13/cond",
        "torch-2.13/const_input",
        "torch-2.13/derived_dim",
        "torch-2.13/unbacked",
        "executorch-1.4/delegate_nested",
        "executorch-1.4/planned_dynamic",
    )
]


def places(tree, key=None):
    """Each container with each of its keys, by the name of the field that holds it."""
    for step, item in tree.items() if isinstance(tree, dict) else enumerate(tree):
        kind = step if isinstance(tree, dict) else f"in {key}"
        if kind != "metadata":
            yield kind, tree, step
            if isinstance(item, dict | list):
                yield from places(item, step)


def scrambled(program, rng):
    tree = json.loads(s.dumps(program))
    found = list(places(tree))
    for _ in range(2):
        name = rng.choice(sorted({kind for kind, _, _ in found}))
        alike = [(holder, step) for kind, holder, step in found if kind == name]
        (holder, step), (donor, source) = rng.choice(alike), rng.choice(alike)
        blank = (
            type(holder[step])()
            if not isinstance(holder[step], dict)
            else donor[source]
        )
        holder[step] = copy.deepcopy(rng.choice([donor[source], blank]))
    return s.from_dict(s.ExportedProgram, tree)


@settings(max_examples=120)
@given(st.sampled_from(PROGRAMS), st.randoms(use_true_random=True))
def test_scrambled_programs(program, rng):
    with contextlib.suppress(pt2kit.Error, s.DecodeError):
        other = scrambled(program, rng)
        digest = graph.digest(other, graph_only=True)
        if digest != graph.digest(program, graph_only=True):
            assert graph.diff(program, other).changes
        assert graph.digest(graph.canonicalize(other), graph_only=True) == digest
