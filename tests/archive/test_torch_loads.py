"""torch and ExecuTorch as oracles: they load what we write, and we read what they do."""

import io
import logging
import pickle

import numpy as np
import pytest
import torch
from torch._export.serde.serialize import serialize_torch_artifact
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.export.pt2_archive._package import load_pt2, package_pt2
from torch.testing._internal.two_tensor import TwoTensor

import pt2kit
from pt2kit import Opaque, Storage, Tensor
from pt2kit.archive import DTYPES, shared_tensors
from tests.archive.support import (
    MLP,
    STATE_DICT,
    altered,
    facts_of,
    fixture,
    members_of,
    save_past_4_gib,
)
from tests.paths import case_id, corpus
from tests.torch_support import assert_runs, executorch_load, torch_load

pytestmark = [pytest.mark.torch, pytest.mark.filterwarnings("ignore")]

SCHEMA_8 = [
    *corpus("torch-2.[6-9]/*.pt2"),
    *corpus("torch-2.1?/*.pt2"),
]
FORMATS = ["2.7", "2.8", "2.9", "latest"]


@pytest.fixture(autouse=True)
def quiet():
    logging.disable(logging.WARNING)
    yield
    logging.disable(logging.NOTSET)


def saved_by_torch(value):
    buffer = io.BytesIO()
    torch.save(value, buffer)
    return buffer.getvalue()


def exported(model, *args):
    buffer = io.BytesIO()
    torch.export.save(torch.export.export(model, args), buffer)
    return pt2kit.open(buffer)


def holding(state_dict_payload):
    return pt2kit.open(altered(fixture("2.7/mlp"), {STATE_DICT: state_dict_payload}))


def outcome(archive, case):
    try:
        assert_runs(archive, case)
    except Exception as error:
        return type(error)
    return "ran"


def raw_bytes(tensor):
    return bytes(tensor.detach().contiguous().reshape(-1).view(torch.uint8).tolist())


@pytest.mark.parametrize("path", SCHEMA_8, ids=case_id)
def test_what_torch_loaded_before_it_loads_and_runs_after_saving(path):
    saved = pt2kit.open(path).tobytes()
    higher_order = ("cond", "map_rows", "no_grad")
    if path.stem == "odd_names" or (
        path.parent.name == "torch-2.6" and path.stem in higher_order
    ):
        assert outcome(saved, path) == outcome(path, path) != "ran"
    else:
        assert_runs(saved, path)


@pytest.mark.parametrize("path", corpus("executorch-1.4/*.pt2"), ids=case_id)
def test_exir_loads_what_was_saved_again(path):
    archive = pt2kit.open(path)
    expected = executorch_load(path)
    archive.set_program(archive.program())
    archive.set_tensors({name: t.numpy() for name, t in archive.tensors().items()})
    for data in (pt2kit.open(path).tobytes(), archive.tobytes()):
        extra = {"": ""}
        loaded = executorch_load(data, extra_files=extra)
        assert str(loaded.graph) == str(expected.graph)
        assert extra == {"": "", **facts_of(path)["extra_files"]}
        for table in ("state_dict", "constants"):
            torch.testing.assert_close(getattr(loaded, table), getattr(expected, table))


@pytest.mark.parametrize("release", FORMATS)
@pytest.mark.parametrize("case", ["views", "constants", "conv_bn", "rare_dtypes"])
def test_an_archive_built_from_arrays_runs(case, release):
    path = fixture(f"2.13/{case}")
    source, archive = pt2kit.open(path), pt2kit.Archive(release)
    archive.set_program(source.program())
    archive.set_tensors(
        {name: t.numpy().copy() for name, t in source.tensors().items()}
    )
    assert_runs(archive.tobytes(), path)


@pytest.mark.parametrize("release", FORMATS)
@pytest.mark.parametrize(
    "case", ["2.4/views", "2.2/constants", "2.1/constants", "2.13/tied"]
)
def test_each_container_and_weight_format_runs(case, release):
    assert_runs(pt2kit.open(fixture(case)).tobytes(release), fixture(case))


def test_every_dtype_both_ways_and_with_weights_only():
    pattern = torch.tensor([1, 0, 0, 1] * 24, dtype=torch.uint8)
    theirs = {
        n: pattern.clone().view(getattr(torch, n)).view(2, -1).t()[1:] for n in DTYPES
    }
    theirs["tied"] = theirs["again"] = torch.nn.Parameter(torch.ones(2))
    archive = holding(saved_by_torch(theirs))
    for name, tensor in archive.tensors().items():
        assert tensor.tobytes() == raw_bytes(theirs[name])
        assert (tensor.strides, tensor.offset) == (
            theirs[name].stride(),
            theirs[name].storage_offset(),
        )
    ours = members_of(archive.tobytes("2.8"))["data/weights/model.pt"]
    loaded = torch.load(io.BytesIO(ours), weights_only=True)
    assert loaded["tied"] is loaded["again"] and loaded["tied"].requires_grad
    for name, tensor in theirs.items():
        assert (loaded[name].dtype, loaded[name].stride()) == (
            tensor.dtype,
            tensor.stride(),
        )
        assert raw_bytes(loaded[name]) == raw_bytes(tensor)


@pytest.mark.parametrize(
    "name", [n for n in DTYPES if n.startswith(("bfloat", "float8"))]
)
def test_numpy_gives_small_floats_torch_s_values(name):
    theirs = torch.tensor([0.5, 2.0, 16.0]).to(getattr(torch, name))
    ours = Tensor(name, (3,), Storage(raw_bytes(theirs)))
    assert ours.numpy().astype(np.float32).tolist() == [0.5, 2.0, 16.0]


@pytest.mark.parametrize("protocol", [2, 4])
def test_odd_tensors_in_a_payload(protocol):
    with FakeTensorMode():
        fake = torch.ones(2, 3)
    flagged = torch.nn.Parameter(torch.ones(2))
    flagged._is_hf_initialized = True
    plain = {"flagged": flagged, "buffer": torch.nn.Buffer(torch.ones(1))}
    empty = {"fake": fake, "meta": torch.ones(2, 3, device="meta")}
    objects = {
        "conjugate": torch.tensor([1j]).conj(),
        "sparse": torch.eye(2).to_sparse(),
        "subclass": TwoTensor(torch.ones(1), torch.zeros(1)),
    }
    archive = holding(serialize_torch_artifact(plain | empty | objects, protocol))
    tensors = archive.tensors()
    assert {n for n, t in tensors.items() if t.has_data} == set(plain)
    assert {n: t.shape for n, t in tensors.items() if not t.has_data} == dict.fromkeys(
        empty, (2, 3)
    )
    assert archive.opaque().keys() == objects.keys()
    raw = pt2kit.open(archive.tobytes("latest"))
    for name, value in pt2kit.open(raw.tobytes("2.8")).opaque().items():
        loaded = torch.load(io.BytesIO(value.tobytes()), weights_only=False)
        assert repr(loaded) == repr(objects[name])
    with pytest.raises(pt2kit.ConversionError, match="'sparse' is a pickled object"):
        archive.tobytes("executorch-1.4")


@pytest.mark.parametrize("release", [None, *FORMATS])
def test_a_tensor_subclass_that_torch_exported_still_runs(release):
    model, x = torch.nn.Linear(2, 2, bias=False), torch.ones(1, 2)
    model.weight = torch.nn.Parameter(TwoTensor(torch.eye(2), 2 * torch.eye(2)))
    archive = exported(model, x)
    assert archive.tensors() == {} and archive.opaque()["weight"].is_param
    for data in (
        archive.tobytes(release),
        pt2kit.open(archive.tobytes("2.7")).tobytes(release),
    ):
        result = torch_load(data).module()(x)
        assert (result.a.tolist(), result.b.tolist()) == ([[1, 1]], [[2, 2]])


@pytest.mark.parametrize("mode", [lambda: torch.device("meta"), FakeTensorMode])
def test_a_model_that_torch_exported_without_data(mode):
    with mode():
        model, x = torch.nn.Linear(2, 3), torch.ones(1, 2)
    archive = exported(model, x)
    tensors = archive.tensors()
    assert [(t.shape, t.has_data) for t in tensors.values()] == [
        ((3, 2), False),
        ((3,), False),
    ]
    assert shared_tensors(tensors) == []
    assert not archive.sample_inputs()[0][0].has_data
    state = torch_load(archive.tobytes("2.8")).state_dict
    assert [tensor.is_meta for tensor in state.values()] == [True, True]


def test_an_object_moves_between_devices():
    value = Opaque(saved_by_torch(TwoTensor(torch.ones(1), torch.zeros(1))))
    there = value.moved(lambda device: "cuda:1")
    assert b"cpu" not in there.tobytes()
    back = there.moved({"cuda:1": "cpu"}.get)
    loaded = torch.load(io.BytesIO(back.tobytes()), weights_only=False)
    assert (loaded.device.type, loaded.a.item(), loaded.b.item()) == ("cpu", 1, 0)


@pytest.mark.parametrize("release", FORMATS)
def test_a_custom_object_loads_from_every_format(release):
    weight = torch.quantize_per_tensor(torch.eye(2), 0.5, 0, torch.qint8)
    packed = torch.ops.quantized.linear_prepack(weight, None)
    archive = pt2kit.open(MLP)
    archive.set_opaque(
        {
            "packed": Opaque(torch._C._pickle_save(packed), "torchbind"),
            "plain": Opaque(pickle.dumps(range(3), 2), "pickle"),
        }
    )
    converted = pt2kit.open(archive.tobytes(release))
    for data in (converted.tobytes(), converted.tobytes("latest")):
        constants = torch_load(data).constants
        unpacked, _ = torch.ops.quantized.linear_unpack(constants["packed"])
        assert torch.equal(unpacked.dequantize(), torch.eye(2))
        assert constants["plain"] == range(3)


@pytest.mark.parametrize("release", ["2.8", "latest"])
def test_views_of_one_storage_in_two_dtypes_load_right(release):
    archive, storage = pt2kit.open(MLP), Storage(np.arange(1, 8, dtype=np.uint8))
    views = {
        "bytes": Tensor("uint8", (7,), storage),
        "word": Tensor("int32", (), storage),
    }
    archive.set_tensors(archive.tensors() | views)
    buffer = io.BytesIO()
    assert "no longer share memory" in archive.save(buffer, release)[-1]
    state = torch_load(buffer.getvalue()).state_dict
    assert (state["bytes"].tolist(), state["word"].item()) == (
        [*range(1, 8)],
        0x04030201,
    )


@pytest.mark.parametrize("release", FORMATS)
def test_stripped_weights_load_as_meta_not_as_zeros(release):
    archive = pt2kit.open(fixture("2.13/views"))
    archive.set_tensors({n: t.without_data() for n, t in archive.tensors().items()})
    state = torch_load(archive.tobytes(release)).state_dict
    assert all(tensor.is_meta for tensor in state.values()) and len(state) == 5


def test_several_programs_both_ways(tmp_path):
    cases = {"encoder": MLP, "decoder.v2": fixture("2.13/views")}
    programs = {name: torch_load(path) for name, path in cases.items()}
    package_pt2(tmp_path / "two.pt2", exported_programs=programs)
    archive = pt2kit.open(tmp_path / "two.pt2")
    archive.add_program(pt2kit.open(fixture("2.7/tied")), new_name="third")
    cases["third"] = fixture("2.7/tied")
    for release in (None, "2.8"):
        loaded = load_pt2(io.BytesIO(archive.tobytes(release))).exported_programs
        for name, path in cases.items():
            assert_runs(loaded[name], path)


def test_a_real_checkpoint_and_torchscript_are_named():
    model, script, legacy = torch.nn.Linear(1, 1), io.BytesIO(), io.BytesIO()
    torch.jit.save(torch.jit.script(model), script)
    torch.save(model.state_dict(), legacy, _use_new_zipfile_serialization=False)
    files = {
        "TorchScript": script,
        "checkpoint": legacy,
        "torch.save": saved_by_torch(model),
    }
    for name, file in files.items():
        with pytest.raises(pt2kit.FormatError, match=name):
            pt2kit.open(file)


def test_torch_reads_past_4_gib(tmp_path):
    size = save_past_4_gib(tmp_path / "big.pt2", "latest")
    reader = torch._C.PyTorchFileReader(str(tmp_path / "big.pt2"))
    assert reader.get_record_size("data/weights/weight_0") == size
    assert reader.get_record("archive_format") == b"pt2"
