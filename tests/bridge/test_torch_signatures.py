"""Input and output specs, module calls and tree specs."""

import collections
import dataclasses
import enum

import pytest
import torch
from torch import nn
from torch.export.experimental import _export_forward_backward
from torch.export.graph_signature import OutputKind
from torch.utils import _pytree as pytree

import pt2kit.torch
from tests.bridge.programs import changed, export, module, reloaded, round_trip, stored

pytestmark = pytest.mark.torch

X = torch.arange(6.0).reshape(2, 3)

Pair = collections.namedtuple("Pair", "left right")
pytree._register_namedtuple(Pair, serialized_type_name="tests.Pair")


@dataclasses.dataclass(frozen=True)
class Batch:
    pair: Pair
    mask: torch.Tensor


torch.export.register_dataclass(Batch, serialized_type_name="tests.Batch")


class Side(enum.Enum):
    LEFT = 1


def output_kinds(program):
    return [spec.type for spec in stored(program).graph_module.signature.output_specs]


def test_constant_inputs_and_outputs():
    def forward(self, x, flag, times, scale, mode, nothing):
        return x * times * scale, None, 3, 2.5, flag

    assert round_trip(export(forward, X, True, 3, 0.5, "mul", None)).torch_runs


def test_a_string_output_which_torch_cannot_load():
    assert reloaded(export(lambda self, x: (x + 1, "done"), X)).module()(X)[1] == "done"


def test_mutations():
    def forward(self, x):
        self.buf_count.add_(1)
        self.weight.mul_(2)
        return x.add_(self.buf_count) * self.weight

    weight = nn.Parameter(torch.ones(3), requires_grad=False)
    program = export(forward, X.clone(), buf_count=torch.ones(1), weight=weight)
    program = program.run_decompositions({})
    assert set(output_kinds(program)) == {
        "buffer_mutation",
        "parameter_mutation",
        "user_input_mutation",
        "user_output",
    }
    assert round_trip(program).torch_runs


def test_loss_and_gradients():
    x = X.clone().requires_grad_()
    forward = export(lambda self, x: self.fc(x).sum(), x, fc=nn.Linear(3, 2))
    program = _export_forward_backward(forward)
    assert set(output_kinds(program)) == {
        "loss_output",
        "gradient_to_parameter",
        "gradient_to_user_input",
    }
    loaded = reloaded(program)
    assert loaded.graph_signature.output_specs == program.graph_signature.output_specs
    assert loaded.graph_signature.output_specs[0].kind == OutputKind.LOSS_OUTPUT
    inputs = (*program.state_dict.values(), x)
    torch.testing.assert_close(
        loaded.graph_module(*inputs), program.graph_module(*inputs)
    )


def test_unflatten_lets_a_preserved_module_be_swapped():
    inner = module(lambda self, pair, *, gain: {"sum": (pair[0] + pair[1]) * gain})
    outer = module(lambda self, x: self.inner((x, x + 1), gain=x)["sum"], inner=inner)
    program = torch.export.export(
        outer, (X,), preserve_module_call_signature=("inner",)
    )
    assert "unflatten" in round_trip(program, uses=True).uses
    unflattened = torch.export.unflatten(reloaded(program))
    unflattened.set_submodule(
        "inner", module(lambda self, pair, *, gain: {"sum": pair[1]})
    )
    assert torch.equal(unflattened(X), X + 1)


def test_named_tuples_and_registered_classes_need_no_pickle():
    def forward(self, batch):
        return Batch(Pair(batch.pair.right, batch.pair.left + 1), batch.mask * 2)

    program = export(forward, Batch(Pair(X, X + 1), X + 2))
    assert round_trip(program).torch_runs
    loaded = reloaded(program)
    assert loaded.graph_module.meta["treespec_namedtuple_fields"] == {
        "tests.Pair": ["left", "right"]
    }
    [batch], _ = loaded.example_inputs
    assert type(batch) is Batch and type(batch.pair) is Pair
    assert torch.equal(loaded.module()(batch).pair.left, X + 1)


def test_default_dicts_ordered_dicts_and_enum_keys():
    def forward(self, x):
        return (
            collections.defaultdict(list, a=x + 1),
            collections.OrderedDict(b=x),
            {Side.LEFT: -x},
        )

    program = export(forward, X)
    assert reloaded(program).call_spec == program.call_spec


def test_a_module_as_an_input():
    layer = nn.Linear(3, 2)
    program = export(lambda self, x, layer: layer(x), X, layer)
    loaded = reloaded(program, allow_pickle=True)
    assert torch.equal(loaded.example_inputs[0][1].weight, layer.weight)
    assert loaded.call_spec.in_spec.num_leaves == 3
    assert nn.Linear not in pytree.SUPPORTED_NODES


def test_unregistered_classes_are_all_named():
    def rename(program):
        call = program.graph_module.module_call_graph[0].signature
        call.in_spec = call.in_spec.replace("builtins.list", "lib.Rows").replace(
            "builtins.tuple", "lib.Row"
        )

    with pytest.raises(pt2kit.Error, match=r"not registered.*'lib.Row', 'lib.Rows'"):
        pt2kit.torch.load(changed("kwargs_pytree", rename))


@pytest.mark.parametrize("text", [r"(\d+)\1", "Summarise (briefly):\nthe text", "it's"])
def test_harmless_input_texts_load(text):
    def forward(self, rows, text):
        return sum(rows.values()) * len(text)

    rows = {r"$\sigma$": X} if "'" in text else {r"$\sigma$": X, "T (K)": X + 1}
    loaded = reloaded(export(forward, rows, text)).module(check_guards=False)
    assert torch.equal(loaded(rows, text), forward(None, rows, text))


def test_sample_inputs_can_be_left_out():
    text = "it's (really) fine"
    quoting = export(lambda self, x, text: x + 1, X, text)
    pickled = export(lambda self, rows: rows[Side.LEFT] + 1, {Side.LEFT: X})
    with pytest.raises(pt2kit.torch.UnsafeError, match="sample_inputs=False"):
        reloaded(quoting)
    with pytest.warns(pt2kit.FormatWarning, match="left out the sample inputs"):
        assert reloaded(pickled).example_inputs is None
    for program in quoting, pickled:
        loaded = reloaded(program, sample_inputs=False)
        assert torch.equal(loaded.module()(*program.example_inputs[0]), X + 1)


def test_a_size_and_a_deque_need_no_pickle():
    args = collections.deque([X]), torch.Size([3, 2])
    loaded = reloaded(export(lambda self, rows, size: rows[0].view(size), *args))
    assert list(map(type, loaded.example_inputs[0])) == [collections.deque, torch.Size]
    assert torch.equal(loaded.module()(*loaded.example_inputs[0]), X.view(3, 2))
