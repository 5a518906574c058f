"""Weights and constants: ties, views, devices, mapping, and objects."""

import io
import zipfile

import numpy as np
import pytest
import torch
from torch import nn
from torch._library.opaque_object import register_opaque_type
from torch._opaque_base import OpaqueBase
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.testing._internal.two_tensor import TwoTensor

import pt2kit
import pt2kit.torch
from proofs.live.round_trip import saved
from tests.bridge.programs import export, fixture, reloaded, round_trip
from tests.torch_support import assert_runs, torch_load

pytestmark = pytest.mark.torch

X = torch.arange(6.0).reshape(2, 3)


def test_tied_parameters_stay_one_object():
    for loaded in (first := pt2kit.torch.load(fixture("tied")), reloaded(first)):
        assert loaded.state_dict["embed.weight"] is loaded.state_dict["head.weight"]
        assert len(list(loaded.module().parameters())) == 1


def test_views_share_their_storage():
    base = torch.arange(8.0)
    buffers = {
        "buf_all": base,
        "buf_odd": base[1::2],
        "buf_bits": base.view(torch.int32),
    }
    program = export(
        lambda self, x: x + self.buf_odd[:3] + self.buf_bits[:3], X, **buffers
    )
    weights = reloaded(program).state_dict
    torch.testing.assert_close(weights, buffers, check_stride=True)
    weights["buf_all"].zero_()
    assert not weights["buf_odd"].any()
    assert base.any()


def test_a_lazy_conjugate_is_saved_by_its_values():
    values = torch.tensor([1 + 2j, 3j, 4]).conj()
    loaded = reloaded(export(lambda self, x: x * self.buf_z, X, buf_z=values))
    assert torch.equal(loaded.state_dict["buf_z"], values)


def test_from_torch_views_the_weights_and_leaves_them_as_they_were():
    program = export(lambda self, x: x * self.buf_gain, X, buf_gain=torch.ones(3))
    gain = program.state_dict["buf_gain"]
    view = pt2kit.torch.from_torch(program).tensors()["buf_gain"].numpy()
    assert view.ctypes.data == gain.data_ptr()
    assert gain.untyped_storage().resizable()


def emptied(path, suffix):
    buffer = io.BytesIO()
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(buffer, "w") as new:
        for name in old.namelist():
            new.writestr(name, b"" if name.endswith(suffix) else old.read(name))
    return buffer.getvalue()


def test_an_emptied_weight_is_an_error():
    damaged = emptied(fixture("mlp"), "/weight_0")
    assert not torch_load(damaged).state_dict["net.0.weight"].any()
    with pytest.raises(pt2kit.FormatError, match=r"net\.0\.weight.*has no data"):
        pt2kit.torch.load(damaged)
    graph_only = pt2kit.torch.load(damaged, map_location="meta")
    assert graph_only.state_dict["net.0.weight"].shape == (8, 4)


def test_fake_weights_come_back_as_meta_and_never_as_zeros():
    with FakeTensorMode():
        layer, x = nn.Linear(3, 2), torch.ones(2, 3)
    archive = saved(export(lambda self, x: self.fc(x), x, fc=layer))
    for loaded in pt2kit.torch.load(archive), torch_load(archive):
        assert loaded.state_dict["fc.weight"].is_meta
        assert loaded.example_inputs[0][0].shape == (2, 3)


def test_a_freed_storage_is_refused():
    program = export(lambda self, x: x * self.buf_gain, X, buf_gain=torch.ones(3))
    program.state_dict["buf_gain"].untyped_storage().resize_(0)
    with pytest.raises(pt2kit.Error, match=r"buf_gain.*too short"):
        saved(program)


@pytest.fixture(scope="module")
def from_gpu():
    """An archive as a machine with a GPU writes it."""
    program = export(
        lambda self, x: self.fc(x) + torch.ones(2, device=x.device),
        X,
        fc=nn.Linear(3, 2),
    )
    buffer = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(saved(program))) as old,
        zipfile.ZipFile(buffer, "w") as new,
    ):
        for name in old.namelist():
            cpu, gpu = b'"type": "cpu", "index": null', b'"type": "cuda", "index": 97'
            new.writestr(name, old.read(name).replace(cpu, gpu))
    return buffer.getvalue(), program.module()(X)


@pytest.mark.parametrize(
    "location",
    [
        "cpu",
        torch.device("cpu"),
        {"cuda:97": "cpu"},
        {"cuda": "cpu"},
        lambda storage, _: storage,
    ],
)
def test_map_location_moves_weights_values_and_arguments(from_gpu, location):
    archive, expected = from_gpu
    loaded = pt2kit.torch.load(archive, map_location=location)
    assert torch.equal(loaded.module()(X), expected)
    values = (node.meta["val"] for node in loaded.graph.nodes)
    assert {str(v.device) for v in values if torch.is_tensor(v)} == {"cpu"}


def test_a_missing_device_names_the_way_out(from_gpu):
    with pytest.raises(pt2kit.Error, match=r"fc\.weight.*cuda:97.*map_location"):
        pt2kit.torch.load(from_gpu[0])
    with pytest.raises(pt2kit.Error, match="'gpu' is not a device"):
        pt2kit.torch.load(from_gpu[0], map_location="gpu")


def test_mapped_weights_share_the_files_pages_and_never_change_it(tmp_path):
    path = tmp_path / "model.pt2"
    path.write_bytes(before := fixture("mlp").read_bytes())
    with pt2kit.open(path, copy_on_write=True) as archive:
        page = archive.tensors()["net.0.weight"].numpy()
        for mmap in True, False:
            weight = pt2kit.torch.to_torch(archive, mmap=mmap).state_dict[
                "net.0.weight"
            ]
            assert np.shares_memory(weight.detach().numpy(), page) == mmap

    loaded = pt2kit.torch.load(path, mmap=True)
    assert not loaded.state_dict["net.0.weight"].untyped_storage().resizable()
    loaded.state_dict["net.2.bias"].data += 1
    assert path.read_bytes() == before
    loaded.state_dict["net.2.bias"].data -= 1
    pt2kit.torch.save(loaded, path)  # onto the file that it maps
    assert_runs(loaded, fixture("mlp"))
    assert_runs(path, fixture("mlp"))


def test_tensor_subclasses_need_the_opt_in():
    weight = nn.Parameter(TwoTensor(X[0].clone(), X[1].clone()))
    program = export(lambda self, x: x * self.weight, X, weight=weight)
    with pytest.raises(
        pt2kit.torch.UnsafeError, match=r"weight.*TwoTensor.*allow_pickle=True"
    ):
        reloaded(program)
    for loaded in (
        reloaded(program, allow_pickle=True),
        torch_load(saved(program)),
        pt2kit.torch.load(saved(program, torch.export.save), allow_pickle=True),
    ):
        assert isinstance(loaded.state_dict["weight"], nn.Parameter)
        assert torch.equal(loaded.module()(X).b, X * X[1])
    moved = reloaded(program, allow_pickle=True, map_location={"cpu": "meta"})
    assert moved.state_dict["weight"].is_meta and moved.state_dict["weight"].b.is_meta


def test_a_sparse_buffer():
    program = export(
        lambda self, x: x + self.buf_few.to_dense(), X, buf_few=X.to_sparse()
    )
    loaded = reloaded(program, allow_pickle=True)
    assert loaded.state_dict["buf_few"].is_sparse
    assert torch.equal(loaded.module()(X), X * 2)


class Gain(OpaqueBase):
    def __init__(self, factor):
        self.factor = factor


def test_opaque_objects_need_the_opt_in():
    register_opaque_type(Gain, typ="reference")

    @torch.library.custom_op("bridge::amplify", mutates_args=())
    def amplify(x: torch.Tensor, gain: Gain) -> torch.Tensor:
        return x * gain.factor

    amplify.register_fake(lambda x, gain: torch.empty_like(x))
    program = export(lambda self, x: amplify(x, self.gain), X, gain=Gain(3))
    with pytest.raises(pt2kit.torch.UnsafeError, match=r"Gain.*allow_pickle=True"):
        reloaded(program)
    assert round_trip(program, allow_pickle=True).torch_runs


def test_torchbind_objects_need_the_opt_in():
    weight = torch.quantize_per_tensor(torch.eye(3), 0.5, 0, torch.qint8)
    packed = torch.ops.quantized.linear_prepack(weight, None)
    program = export(lambda self, x: x + 1, X)
    program.constants["packed"] = packed
    with pytest.raises(pt2kit.torch.UnsafeError, match=r"packed.*allow_pickle=True"):
        reloaded(program)
    for loaded in reloaded(program, allow_pickle=True), torch_load(saved(program)):
        unpacked, _ = torch.ops.quantized.linear_unpack(loaded.constants["packed"])
        assert torch.equal(unpacked.dequantize(), torch.eye(3))


def test_a_custom_object_as_a_literal_argument():
    weight = torch.quantize_per_tensor(torch.eye(3) * 2, 0.5, 0, torch.qint8)
    program = export(lambda self, x: x.neg(), X)
    node = next(node for node in program.graph.nodes if node.name == "neg")
    node.target = torch.ops.quantized.linear_dynamic.default
    node.args = (node.args[0], torch.ops.quantized.linear_prepack(weight, None))
    with pytest.warns(UserWarning, match="Unable to execute the generated"):
        loaded = reloaded(program, allow_pickle=True)
    [result] = torch.fx.Interpreter(loaded.graph_module).run(X)
    torch.testing.assert_close(result, X * 2, atol=0.1, rtol=0)
    assert saved(reloaded(program, allow_pickle=True)) == saved(program)


def test_a_tied_tensor_subclass_stays_one_object():
    weight = nn.Parameter(TwoTensor(X[0].clone(), X[1].clone()))
    program = export(lambda self, x: x * self.a + self.b, X, a=weight, b=weight)
    loaded = reloaded(program, allow_pickle=True)
    assert loaded.state_dict["a"] is loaded.state_dict["b"]


def test_refusals_in_memory_name_the_weight():
    program = export(
        lambda self, x: x + self.buf_few.to_dense(), X, buf_few=X.to_sparse()
    )
    with pytest.raises(pt2kit.torch.UnsafeError, match="'buf_few' is a pickled"):
        pt2kit.torch.to_torch(pt2kit.torch.from_torch(program))
    program = export(lambda self, x: torch.func.grad(lambda y: y.sin().sum())(x), X)
    with pytest.raises(pt2kit.torch.SerializeError, match=r"torch\.func\.grad"):
        saved(program)
