import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pt2kit
import pt2schema
from pt2kit import Storage, Tensor
from pt2kit.archive import DTYPES, Sharing, dtype_of, shared_tensors
from tests.archive.support import CONFIG, MLP, altered, fixture

RELEASES = ["2.1", "2.4", "2.8", "2.13"]
WEIGHT = "data/weights/weight_0"


def test_every_dtype_of_the_schema_is_known():
    numbers = set(pt2schema.ScalarType) - {pt2schema.ScalarType.UNKNOWN}
    assert {dtype_of(number).name for number in numbers} == set(DTYPES)
    assert all(dtype.numpy().itemsize == dtype.itemsize for dtype in DTYPES.values())


@pytest.mark.parametrize("release", RELEASES)
def test_views_keep_strides_and_offsets_and_are_not_copied(release):
    archive = pt2kit.open(fixture(f"{release}/views"))
    tensors = {n.removeprefix("L__self___"): t for n, t in archive.tensors().items()}
    whole, row, turned = (tensors[f"buf_{n}"] for n in ("whole", "row", "turned"))
    assert (row.offset, turned.strides, turned.numpy().strides) == (12, (1, 6), (4, 24))
    assert np.shares_memory(whole.numpy(), row.numpy())
    assert (whole.numpy()[2] == row.numpy()).all()
    assert not whole.numpy().flags.writeable
    assert whole.overlaps(row) and not whole.is_tied_to(row)
    assert not whole.overlaps(turned)
    assert shared_tensors(tensors) == [Sharing(("buf_whole", "buf_row"), "overlapping")]
    assert tensors["buf_empty"].has_data
    assert tensors["buf_empty"].numpy().shape == (0, 3)
    assert tensors["buf_scalar"].numpy() == 2.5


@pytest.mark.parametrize("release", ["2.4", "2.8", "2.13"])
def test_tied_weights_are_known(release):
    tensors = pt2kit.open(fixture(f"{release}/tied")).tensors()
    assert shared_tensors(tensors) == [Sharing(("embed.weight", "head.weight"), "tied")]
    assert all(t.is_param and t.requires_grad for t in tensors.values())


def test_interleaved_views_do_not_overlap():
    storage = Storage(bytes(32))
    even, odd = (Tensor("float32", (4,), storage, (2,), offset) for offset in (0, 1))
    assert shared_tensors({"a": even, "b": odd}) == [Sharing(("a", "b"), "disjoint")]


def test_copy_on_write_views_leave_the_file_alone(tmp_path):
    path = tmp_path / "m.pt2"
    path.write_bytes(MLP.read_bytes())
    array = pt2kit.open(path, copy_on_write=True).tensors()["net.0.bias"].numpy()
    array[:] = 7
    assert array.sum() == 56
    assert path.read_bytes() == MLP.read_bytes()


@pytest.mark.parametrize(
    ("content", "has_data", "cause"),
    [
        (b"", False, "has no data"),
        (bytes(124), True, "too short"),
        (None, True, "missing"),
    ],
)
def test_absent_bytes_are_never_zeros(content, has_data, cause):
    tensors = pt2kit.open(altered(MLP, {WEIGHT: content})).tensors()
    weight = tensors["net.0.weight"]
    assert (weight.shape, weight.has_data) == ((8, 4), has_data)
    for read in (weight.numpy, weight.tobytes):
        with pytest.raises(pt2kit.Error, match=rf"'net\.0\.weight'.*{cause}"):
            read()
    assert tensors["net.0.bias"].numpy().shape == (8,)


def with_meta(**fields):
    def change(tree):
        tree["config"]["net.0.weight"]["tensor_meta"].update(fields)

    return pt2kit.open(altered(MLP, {CONFIG: change}))


def ints(*values):
    return [{"as_int": value} for value in values]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"strides": ints(-4, 1)}, "strides must be whole numbers"),
        ({"strides": ints(1)}, "do not fit"),
        ({"strides": []}, "do not fit"),
        ({"storage_offset": {"as_int": -1}}, "offset must be"),
        ({"storage_offset": {"as_int": 1}}, "too short"),
        ({"sizes": ints(2**40, 2**40)}, "impossibly large"),
        ({"sizes": ints(2**20, 2**20), "strides": ints(0, 0)}, "strides expand"),
        ({"sizes": ints(*[1] * 65), "strides": ints(*[1] * 65)}, "65 axes"),
        ({"dtype": 0}, "known dtype"),
        ({"layout": 1}, "SparseCoo"),
    ],
)
def test_a_description_that_lies_is_refused(fields, cause):
    with pytest.raises(pt2kit.FormatError, match=rf"'net\.0\.weight'.*{cause}"):
        with_meta(**fields).tensors()["net.0.weight"].tobytes()


AXES = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 9)), max_size=4)


@given(AXES, st.integers(0, 5))
def test_elements_agree_with_plain_indexing(axes, offset):
    shape, strides = tuple(a for a, _ in axes), tuple(b for _, b in axes)
    base = np.arange(200, dtype="<i2")
    tensor = Tensor("int16", shape, Storage(base), strides, offset)
    expected = [offset + int(np.dot(index, strides)) for index in np.ndindex(shape)]
    assert tensor.numpy().reshape(-1).tolist() == expected
    assert tensor.tobytes() == np.array(expected, "<i2").tobytes()


def test_a_large_strided_tensor_streams_in_pieces():
    array = np.arange(3 << 20, dtype=np.int32).reshape(-1, 2)
    turned = dataclasses.replace(
        Tensor.from_numpy(array), shape=array.T.shape, strides=(1, 2)
    )
    pieces = list(turned.chunks())
    assert max(map(len, pieces)) <= 4 << 20
    assert b"".join(pieces) == array.T.tobytes()


def test_from_numpy():
    array = np.arange(6, dtype=np.float32).reshape(2, 3)
    assert np.shares_memory(Tensor.from_numpy(array).numpy(), array)
    assert np.array_equal(np.asarray(Tensor.from_numpy(array)), array)
    for odd in (array.T, array[::-1], array.astype(">f4"), array[0, 1], array[:0]):
        tensor = Tensor.from_numpy(odd)
        assert (tensor.dtype, tensor.shape) == ("float32", odd.shape)
        assert np.array_equal(tensor.numpy(), odd)
    with pytest.raises(pt2kit.Error, match="dtype object"):
        Tensor.from_numpy(np.array([None]))
