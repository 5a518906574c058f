"""Higher-order operators, against torch's own round trip."""

import pytest
import torch
from torch._higher_order_ops import map as map_rows
from torch._higher_order_ops import out_dtype, scan, while_loop
from torch.export import Dim

from tests.bridge.programs import (
    export,
    library,
    module,
    reloaded,
    round_trip,
    targets,
    variants,
)

pytestmark = pytest.mark.torch

X = torch.arange(6.0).reshape(2, 3) - 2


def nested_cond(self, x):
    def inner(t):
        return torch.cond(
            t.max() > 1, lambda u: (u + 1, u.sum()), lambda u: (u - 1, u.mean()), (t,)
        )

    return torch.cond(x.shape[0] > 2, inner, lambda t: (t * t.shape[0], t.min()), (x,))


def looped(self, x):
    return while_loop(
        lambda i, t: i < 3, lambda i, t: (i + 1, t * 2), (torch.tensor(0), x)
    )


def in_regions(self, x):
    with torch.autocast("cpu", dtype=torch.bfloat16):
        y = x @ x.T
    with torch.no_grad():
        return y.float() + 1, y.sum()


@pytest.mark.parametrize(
    ("forward", "operators"),
    [
        (nested_cond, ["cond"]),
        (looped, ["while_loop"]),
        (in_regions, ["wrap_with_autocast", "wrap_with_set_grad_enabled"]),
        (lambda self, x: map_rows(lambda row: (row.sin(), row.sum()), x), ["map_impl"]),
        (
            lambda self, x: scan(lambda c, row: (c + row, c * row), x[0].clone(), x),
            ["scan"],
        ),
        (
            lambda self, x: out_dtype(
                torch.ops.aten.mul.Scalar, torch.int32, x.to(torch.int8), 2
            ),
            ["out_dtype"],
        ),
    ],
)
def test_higher_order_operators(forward, operators):
    shapes = ({0: Dim("rows")},) if forward is nested_cond else None
    program = export(forward, torch.ones(3, 2) * 2, shapes=shapes)
    assert targets(program) >= {f"higher_order.{name}" for name in operators}
    assert round_trip(program, uses=True).torch_runs


def test_a_subgraph_called_twice_is_built_once():
    @torch.compiler.nested_compile_region
    def block(x):
        return x.sin() + 1

    program = torch.export.export(
        module(lambda self, x: block(block(x))), (X,), strict=True
    )
    assert "higher_order.invoke_subgraph" in targets(program)
    round_trip(program)
    assert len(list(reloaded(program).graph_module.children())) == len(
        list(program.graph_module.children())
    )


def test_effect_tokens(capfd):
    def forward(self, x):
        torch.ops.aten._print("spoken")
        return x + 1

    program = export(forward, X).run_decompositions({})
    assert program.graph_signature.input_tokens
    assert round_trip(program).torch_runs
    capfd.readouterr()
    reloaded(program).module()(X)
    assert capfd.readouterr().out == "spoken\n"


def test_a_mutating_custom_operator_after_functionalization():
    library()
    program = export(
        lambda self, x, y: torch.ops.bridge.bump(x, [y]), X.clone(), X.clone()
    )
    functional = program.run_decompositions({})
    assert "as_operator" in variants(functional)
    assert round_trip(functional).torch_runs


def test_vmap():
    program = export(lambda self, x: torch.vmap(lambda row: row.dot(row))(x), X)
    assert round_trip(program).torch_runs
