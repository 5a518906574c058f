"""torch and ExecuTorch load what we canonicalize, and compute the same."""

import io

import pytest
import torch
from torch import nn
from torch.export import Dim

import pt2kit
from pt2kit import graph
from pt2kit.ir.effects import Effect, effect_of
from tests.compare.building import Builder
from tests.paths import FIXTURES, case_id, corpus
from tests.torch_support import assert_runs, executorch_load, torch_load

pytestmark = pytest.mark.torch

FOLDERS = sorted({path.parent for path in corpus("torch-*/*.pt2")})


def canonical(source, release=None):
    return graph.canonicalize(pt2kit.open(source)).tobytes(release)


def converted(source, release):
    return pt2kit.open(source).tobytes(release)


def runs(prepare, path):
    try:
        assert_runs(prepare(path, "2.13"), path)
    except Exception:
        return False
    return True


def saved(exported):
    buffer = io.BytesIO()
    torch.export.save(exported, buffer)
    return buffer.getvalue()


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_the_corpus_still_computes_its_recorded_outputs(folder):
    paths = sorted(folder.glob("*.pt2"))
    failed = [path for path in paths if not runs(canonical, path)]
    assert [path.stem for path in failed if runs(converted, path)] == []
    assert len(failed) < 0.1 * len(paths)


def computed(exported, path):
    torch.manual_seed(0)
    ports = graph.program_inputs(pt2kit.open(path).program())
    top = pt2kit.open(path).program().graph_module.graph
    inputs = []
    for port in (port for port in ports if port.target is None):
        if meta := top.tensor_values.get(port.name):
            sizes = [
                n.value if n.type == "as_int" else n.value.hint.value
                for n in meta.sizes
            ]
            dtype = getattr(torch, pt2kit.archive.dtype_of(meta.dtype).name)
            inputs.append(torch.rand(sizes).to(dtype))
        else:
            inputs.append(graph.python_value(port.argument))
    return exported.module()(*inputs)


@pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("executorch-1.4/*.pt2")), ids=case_id
)
def test_executorch_loads_it(path):
    before, after = executorch_load(path), executorch_load(canonical(path))
    assert len(after.graph.nodes) == len(before.graph.nodes)
    if not path.stem.startswith("planned"):  # which only a device's runtime can run
        torch.testing.assert_close(
            computed(after, path), computed(before, path), equal_nan=True
        )


class Busy(nn.Module):
    """Draws, writes and reads, in an order that matters."""

    def __init__(self):
        super().__init__()
        self.norm = nn.BatchNorm1d(3)
        self.register_buffer("a_now", torch.ones(3))
        self.register_buffer("b_last", torch.zeros(3))

    def forward(self, x):
        early = self.a_now * 2 + self.b_last + self.norm.running_mean
        first, second = torch.rand(3), torch.randn(3)
        self.b_last.copy_(self.a_now)
        self.a_now.add_(1)
        row, seen = x[0], x.sum()
        row.mul_(2)
        y = nn.functional.dropout(self.norm(x), 0.5, True)
        return y + self.a_now, second, first, early, seen


@pytest.mark.parametrize("functional", [False, True])
def test_effects_keep_their_order(functional):
    exported = torch.export.export(Busy().train(), (torch.randn(4, 3),))
    data = saved(exported.run_decompositions({}) if functional else exported)
    results = []
    for archive in (data, canonical(data)):
        module = torch_load(archive).module()
        torch.manual_seed(0)
        x = torch.randn(4, 3)
        steps = [[y.detach().clone() for y in module(x)] for _ in range(3)]
        results.append((steps, x, module.state_dict()))
    torch.testing.assert_close(*results, rtol=0, atol=0)


class Spread(nn.Module):
    def forward(self, *rows, scale):
        return torch.cat([rows[0], rows[1][1:]]) * scale


def test_wrong_inputs_are_still_refused():
    n, scale = Dim("n", min=2, max=20), torch.ones(())
    exported = torch.export.export(
        Spread(),
        (torch.ones(4), torch.ones(5)),
        {"scale": scale},
        dynamic_shapes={"rows": ({0: n}, {0: n + 1}), "scale": None},
    )
    module = torch_load(canonical(saved(exported))).module()
    assert module(torch.ones(7), torch.ones(8), scale=scale).shape == (14,)
    for first, second in (7, 9), (30, 31):
        with pytest.raises(AssertionError, match="Guard failed"):
            module(torch.ones(first), torch.ones(second), scale=scale)


class One(nn.Module):
    def forward(self, x, y):
        wide, tall = x.sin().flatten(), y.cos()
        return wide[wide > 0].sum() + tall.sum()


class Other(nn.Module):
    def forward(self, image, mask):
        second, first = mask.cos(), image.sin().flatten()
        return first[first > 0].sum() + second.sum()


def test_two_exports_of_one_computation_become_equal():
    shapes = {0: Dim("a", max=9), 1: Dim("b", max=99)}, {0: Dim("c")}
    inputs = torch.ones(3, 4), torch.ones(5)
    one, other = (
        pt2kit.open(saved(torch.export.export(cls(), inputs, dynamic_shapes=shapes)))
        for cls in (One, Other)
    )
    assert one.program().range_constraints != other.program().range_constraints
    assert graph.digest_listing(one) == graph.digest_listing(other)
    assert graph.canonicalize(one.program()) == graph.canonicalize(other.program())
    module = torch_load(graph.canonicalize(one).tobytes()).module()
    larger = torch.ones(8, 20), torch.ones(2)
    torch.testing.assert_close(module(*larger), One()(*larger))


def test_preserved_module_calls_still_unflatten():
    model, x = nn.Sequential(nn.Linear(2, 3), nn.Tanh()), torch.randn(2)
    exported = torch.export.export(model, (x,), preserve_module_call_signature=("1",))
    archive = pt2kit.open(saved(exported))
    torch.testing.assert_close(
        torch_load(graph.canonicalize(archive).tobytes()).module()(x), model(x)
    )
    kept = graph.canonicalize(archive, keep_metadata=True).tobytes()
    torch.testing.assert_close(torch.export.unflatten(torch_load(kept))(x), model(x))


def test_every_operator_that_torch_marks_has_its_effect():
    missed, checked = [], 0
    for schema in torch._C._jit_get_all_schemas():
        namespace, name = schema.name.split("::")
        overload = schema.overload_name or "default"
        qualified = schema.name + (f".{overload}" if schema.overload_name else "")
        if not torch._C._dispatch_has_kernel(qualified):
            continue  # TorchScript's own, which no export holds
        operator = getattr(getattr(getattr(torch.ops, namespace), name), overload)
        draws = torch.Tag.nondeterministic_seeded in operator.tags
        least = Effect.ORDERED if draws or not schema.returns else Effect.NONE
        least = Effect.WRITES if schema.is_mutable else least
        builder = Builder()
        builder.call(f"torch.ops.{operator}", train=True, training=True)
        checked += bool(least)
        if effect_of(str(operator), builder.graph.nodes[0]) < least:
            missed.append(str(operator))
    assert missed == ["prims.as_strided.default"]  # a view, whose schema says it writes
    assert checked > 1000
