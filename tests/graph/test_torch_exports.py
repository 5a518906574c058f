"""Fresh exports of what the corpus lacks: none may be faulted, and shapes must be torch's."""

import collections
import io
import re

import pytest
import torch
from torch._higher_order_ops import while_loop
from torch.export import Dim
from torch.export.experimental import _export_forward_backward

import pt2kit
from pt2kit import graph
from pt2kit.ir.formatting import format_type
from tests.graph.tampering import HEAD

pytestmark = pytest.mark.torch

Pair = collections.namedtuple("Pair", "left right")
torch.utils._pytree._register_namedtuple(Pair, serialized_type_name="tests.graph.Pair")


class Model(torch.nn.Module):
    def __init__(self, body):
        super().__init__()
        self.body = body
        self.fc = torch.nn.Linear(4, 4)
        self.register_buffer("scratch", torch.ones(4), persistent=False)

    def forward(self, x, y):
        return self.body(self, x, y)


def export(body, y=None, shapes=None, **options):
    inputs = (torch.ones(8, 4), torch.ones(8, 4) if y is None else y)
    return torch.export.export(Model(body), inputs, dynamic_shapes=shapes, **options)


def loop(self, x, y):
    start = (torch.tensor(0), x)
    return while_loop(lambda i, t: i < 3, lambda i, t: (i + 1, t.sin()), start)[1]


def effect(self, x, y):
    torch.ops.aten._print("step")
    return x.add_(y) + self.scratch


def pooled(self, x, y):
    return torch.nn.functional.avg_pool1d(x.T, 3, 2).flatten()[1:], x[::3].repeat(2, 1)


def counted(self, x, y):
    return torch.zeros(x.sum().long().item()), x.max().item() * 2.0, None, 3


ROWS = ({0: Dim.AUTO}, {0: Dim.AUTO})
CASES = {
    "while_loop": lambda: export(loop),
    "tokens": lambda: export(effect).run_decompositions(),
    "division": lambda: export(pooled, shapes=ROWS),
    "reshape": lambda: export(lambda m, x, y: x.view(-1, 8), shapes=ROWS),
    "items": lambda: export(counted),
    "int_input": lambda: export(lambda m, x, y: x * y, 5, (None, Dim.DYNAMIC)),
    "multiple": lambda: export(lambda m, x, y: x + 1, shapes=({0: 2 * Dim("n")}, None)),
    "named_tuple": lambda: export(
        lambda m, x, y: x[: y.left.shape[0] // 2] * y.right,
        Pair(torch.ones(6), True),
        (None, Pair({0: Dim.AUTO}, None)),
    ),
    "submodule": lambda: export(
        lambda m, x, y: m.fc(x), preserve_module_call_signature=("fc",)
    ),
    "strict": lambda: export(lambda m, x, y: m.fc(x) + y, shapes=ROWS, strict=True),
    "gradients": lambda: _export_forward_backward(
        export(lambda m, x, y: m.fc(x).sum())
    ),
}


def saved(exported):
    buffer = io.BytesIO()
    torch.export.save(exported, buffer)
    return buffer.getvalue()


@pytest.mark.parametrize("case", CASES)
def test_what_torch_saves_is_sound(case):
    data = saved(CASES[case]())
    # A named tuple among the sample inputs is pickled by the name of its class.
    expected = ["foreign-pickle"] if case == "named_tuple" else []
    assert [finding.code for finding in graph.validate(data)] == expected
    assert graph.inspect(data).programs[0].custom_operators == []


@pytest.mark.parametrize("rows", [7, 12, 33])
def test_sizes_worked_out_are_those_of_a_run(rows):
    exported = CASES["division"]()
    program = pt2kit.open(saved(exported)).program()
    values = graph.Values(program.graph_module.graph)
    sizes = graph.bind_sizes(program, {"x": (rows, 4)})
    shapes = [graph.evaluate_shape(values.metadata(n), sizes) for n in values.outputs]
    assert shapes == [out.shape for out in pooled(None, torch.ones(rows, 4), None)]


@pytest.mark.parametrize("case", ["dtypes", "rare_dtypes", "unbacked", "conv_bn"])
def test_types_are_spelled_as_torch_prints_them(case):
    printed = str(torch.export.load(HEAD / f"{case}.pt2"))
    top = pt2kit.open(HEAD / f"{case}.pt2").program().graph_module.graph
    theirs = dict(re.findall(r'(\w+): "([^"]+)"', printed))
    assert theirs
    assert {n: format_type(graph.value_metadata(top, n)) for n in theirs} == theirs
