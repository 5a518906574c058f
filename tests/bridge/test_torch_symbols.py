"""Symbolic sizes, ranges and guards, against torch's own round trip."""

import math

import pytest
import torch
from torch.export import Dim

import pt2kit.torch
import pt2schema as s
from proofs.live.likeness import describe
from tests.bridge.programs import (
    changed,
    export,
    fixture,
    reloaded,
    round_trip,
)
from tests.torch_support import torch_load

pytestmark = pytest.mark.torch

X = torch.arange(6.0).reshape(2, 3) - 2


def test_derived_sizes_keep_their_ranges_and_hints():
    half = Dim("half", min=2, max=16)
    shapes = {0: 2 * half}, {0: 2 * half + 1}
    program = export(
        lambda self, x, y: x.reshape(2, -1).sum(0) + y[1:].sum(),
        torch.ones(6),
        torch.ones(7),
        shapes=shapes,
    )
    assert round_trip(program, uses=True).uses == ["run_decompositions", "unflatten"]
    loaded = reloaded(program).module()
    assert loaded(torch.ones(10), torch.ones(11)).shape == (5,)
    for sizes in (10, 13), (40, 41):
        with pytest.raises((AssertionError, RuntimeError)):
            loaded(*map(torch.ones, sizes))


def test_guards_still_refuse_what_they_refused():
    def forward(self, x, y):
        return x.reshape(-1, 3) if x.shape[0] - y.shape[0] > 2 else y

    program = export(forward, torch.ones(9), torch.ones(4), shapes=({0: Dim.AUTO},) * 2)
    loaded = reloaded(program).module()
    assert loaded(torch.ones(12), torch.ones(5)).shape == (4, 3)
    with pytest.raises(AssertionError, match="Guard failed"):
        loaded(torch.ones(12), torch.ones(11))


def test_data_dependent_sizes_are_bound_and_checked():
    def forward(self, x, count, flag):
        n = count.item()
        torch._check(n >= 1)
        torch._check(n <= 4)
        picked = x[x > 0]
        return (
            torch.zeros(n * 2),
            picked.unique(return_counts=True),
            picked.shape[0],
            flag.item(),
        )

    program = export(forward, X, torch.tensor(3), torch.tensor(True))
    round_trip(program)
    loaded = reloaded(program)
    for before, after in zip(program.graph.nodes, loaded.graph.nodes, strict=True):
        assert str(after.meta.get("unbacked_bindings")) == str(
            before.meta.get("unbacked_bindings") or None
        )
    shapes = next(iter(loaded.graph.nodes)).meta["val"].fake_mode.shape_env
    assert shapes.create_unbacked_symint().node.expr not in loaded.range_constraints
    with pytest.raises(RuntimeError, match="<= 4"):
        loaded.module()(X, torch.tensor(5), torch.tensor(True))


def test_scalar_functions_and_a_symbolic_int_input():
    def forward(self, x, n):
        size = x.shape[0]
        return (
            x * torch.sym_max(size, n)
            + size // 2
            + n % 3
            + torch.sym_sqrt(torch.sym_float(size))
        )

    program = export(forward, torch.ones(5), 7, shapes=({0: Dim.DYNAMIC}, Dim.DYNAMIC))
    round_trip(program)
    assert torch.equal(
        reloaded(program).module()(torch.ones(4), 9), forward(None, torch.ones(4), 9)
    )


def test_scalar_functions_that_torch_cannot_save():
    def forward(self, x):
        size = x.shape[0]
        return (
            x * math.ceil(size / 3)
            + math.floor(size / 2)
            + torch.sym_sum([size, size, 2])
        )

    program = export(forward, torch.ones(5), shapes=({0: Dim.DYNAMIC},))
    assert torch.equal(
        reloaded(program).module()(torch.ones(7)), forward(None, torch.ones(7))
    )


def test_fake_tensors_share_one_mode_and_no_storage():
    loaded = pt2kit.torch.load(fixture("dynamic"))
    fakes = [
        n.meta["val"] for n in loaded.graph.nodes if torch.is_tensor(n.meta["val"])
    ]
    assert len({fake.fake_mode for fake in fakes}) == 1
    assert len({fake.untyped_storage()._cdata for fake in fakes}) == len(fakes)


def test_sizes_are_simplified_as_torchs_loader_does():
    def change(program):
        size = s.SymExpr(expr_str="Min(s77, 2*s77) + Max(5, s77)")
        program.graph_module.graph.tensor_values["linear"].sizes[0].as_expr = size

    archive = changed("dynamic", change)
    assert describe(pt2kit.torch.load(archive)) == describe(torch_load(archive))
