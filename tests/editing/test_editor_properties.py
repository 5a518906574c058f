"""Any series of accepted edits leaves a valid archive, and a refused one changes nothing."""

import collections
import functools
import random
import warnings

import numpy as np
import pytest

import pt2kit
import pt2schema as s
from pt2kit import graph
from tests.editing.support import saved
from tests.paths import FIXTURES, case_id, corpus

QUICK = [
    *(f"torch-2.13/{x}" for x in ("cond", "map_rows", "no_grad", "buffer_mutation")),
    *(f"torch-2.13/{x}" for x in ("kwargs_pytree", "derived_dim", "unbacked", "tied")),
    *("torch-2.13/const_input", "torch-2.13/multi_out", "torch-2.4/dynamic"),
    *("torch-2.7/conv_bn", "executorch-1.4/planned_dynamic"),
]
NAMES = ["a", "b", "x", "input", "self", "class", "net", "net.0", "a.b", "getitem", "é"]


class Edits:
    """Each method tries one edit on values picked blindly, so that many are refused."""

    def __init__(self, editor, seed):
        self.top, self.random = editor, random.Random(seed)

    def pick(self, items):
        if not (items := list(items)):
            raise pt2kit.Error("nothing to pick")
        return self.random.choice(items)

    def value(self, editor):
        return editor.value(self.pick(graph.Values(editor.graph)))

    def weight(self):
        return self.pick(port.target for port in self.top.inputs if port.target)

    def edit_insert(self, editor):
        x, y = self.value(editor), self.value(editor)
        target, args, result = self.pick(
            [
                ("aten.clone", [x], x),
                ("aten.maximum", [x, y], x),
                ("aten.mul.Tensor", [x, 2], x),
                ("aten.split.Tensor", [x, 10**6], [x]),
                ("_operator.add", [x, 0], x),
            ]
        )
        place = self.pick(
            [{}, *({k: self.pick(editor.nodes)} for k in ("before", "after"))]
        )
        name = self.pick([None, *NAMES])
        node = editor.insert(target, args, result=result, name=name, **place)
        return lambda: editor.replace_uses(x, node)

    def edit_replace_uses(self, editor):
        only = self.pick([None, None, editor.nodes[-1:]])
        editor.replace_uses(self.value(editor), self.value(editor), only=only)

    def edit_set_argument(self, editor):
        value = self.pick([self.value(editor)] * 3 + [None, 1, [1], "a"])
        editor.set_argument(
            self.pick(editor.nodes), self.pick([0, 1, 3, "bias"]), value
        )

    def edit_erase(self, editor):
        editor.erase(self.pick(editor.nodes))

    def edit_capture(self, editor):
        self.pick(list(self.top.graphs())[1:]).capture(self.value(self.top))

    def edit_drop_operands(self, editor):
        editor.drop_unused_operands(self.pick(editor.nodes))

    def edit_add_weight(self, editor):
        kind = self.pick(["parameter", "buffer", "constant"])
        data = np.ones((2, 3), self.pick(["float32", "int64"]))
        self.top.add_weight(self.pick(NAMES), data, kind)

    def edit_replace_weight(self, editor):
        self.top.replace_weight(self.weight(), self.top.weight(self.weight()))

    def edit_remove_weight(self, editor):
        self.top.remove_weight(self.weight())

    def edit_add_input(self, editor):
        like = self.value(self.top)
        keyword = self.pick([False, True])
        new = self.top.add_input(self.pick(NAMES), like, keyword=keyword)
        return lambda: self.top.replace_uses(like, new)

    def edit_remove_input(self, editor):
        self.top.remove_input(
            self.pick(x.name for x in self.top.inputs if not x.target)
        )

    def edit_add_output(self, editor):
        self.top.add_output(self.value(self.top), self.pick([None, None, "a"]))

    def edit_remove_output(self, editor):
        self.top.remove_output(self.pick([0, 1, self.value(self.top)]))

    def edit_set_outputs(self, editor):
        self.top.set_outputs([self.value(self.top) for _ in range(self.pick([1, 2]))])


KINDS = [name for name in vars(Edits) if name.startswith("edit_")]


def run_series(path, seed, steps, keep=lambda archive: None):
    """How often each kind of edit was accepted."""
    editor, accepted = graph.Editor(path), collections.Counter()
    edits = Edits(editor, f"{case_id(path)} {seed}")
    known = {finding.code for finding in graph.validate(path)}
    for step in range(1, steps + 1):
        kind = edits.pick([*KINDS, "edit_insert"])
        edit = functools.partial(getattr(edits, kind), edits.pick(editor.graphs()))
        while edit:
            before = s.dumps(editor.program)
            try:
                edit = edit()
                accepted[kind] += 1
            except pt2kit.Error:
                assert s.dumps(editor.program) == before, (seed, step, kind)
                break
        if step % 20 == 0:
            keep(archive := editor.to_archive())
            for result in archive, graph.prune(archive):
                found = [
                    x for x in graph.validate(saved(result)) if x.code not in known
                ]
                assert not found, (case_id(path), seed, step)
    return accepted


@pytest.fixture(autouse=True)
def quiet():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def test_accepted_edits_leave_a_valid_archive():
    series = (run_series(FIXTURES / f"{case}.pt2", 0, 60) for case in QUICK)
    accepted = sum(series, collections.Counter())
    assert set(accepted) == set(KINDS) and accepted.total() > 300


@pytest.mark.corpus
@pytest.mark.parametrize(
    "folder", ["torch-2.2", "torch-2.5", "torch-2.16", "executorch-1.6"]
)
def test_on_whole_releases(folder):
    for path in corpus(f"{folder}/*.pt2"):
        assert run_series(path, 1, 40)
