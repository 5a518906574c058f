"""Pickles are read as data, and what is not a tensor is carried without being built."""

import collections
import dataclasses
import fractions
import os
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pt2kit
from tests.archive.support import (
    CONFIG,
    MLP,
    SAMPLES,
    STATE_DICT,
    altered,
    fixture,
    members_of,
    payload,
    zipped,
)

FLAT = fixture("2.7/mlp")
CONSTANTS = "serialized_constants.pt"


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@dataclasses.dataclass
class Record:
    items: object

    @dataclasses.dataclass
    class Inner:
        value: int


def with_samples(pickled):
    return pt2kit.open(altered(MLP, {SAMPLES: payload(pickled)}))


def with_constants(pickled):
    return pt2kit.open(altered(FLAT, {CONSTANTS: payload(pickled)}))


def unpickled(data):
    """Only for what the test itself pickled."""
    return pickle.loads(members_of(data)["data.pkl"])


SCALARS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(allow_nan=False),
    st.text(),
    st.binary(),
)
PLAIN = st.recursive(
    SCALARS,
    lambda inner: st.one_of(
        st.lists(inner),
        st.lists(inner).map(tuple),
        st.dictionaries(st.text() | st.integers(-9, 9), inner),
        st.dictionaries(st.text(), inner).map(collections.OrderedDict),
    ),
    max_leaves=12,
)


@given(PLAIN, st.integers(2, 5))
def test_plain_values_agree_with_python_both_ways(value, protocol):
    inputs = ((value, 1 + 2j), {"k": value})
    archive = with_samples(pickle.dumps(inputs, protocol))
    assert repr(archive.sample_inputs()) == repr(inputs)
    archive.set_sample_inputs(inputs)
    assert repr(unpickled(archive.sample_inputs_bytes())) == repr(inputs)


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_nothing_is_run_and_the_object_is_listed(protocol, tmp_path):
    marker = tmp_path / "ran"
    archive = with_constants(pickle.dumps({"trap": Trap(marker)}, protocol))
    name = f"{os.mkdir.__module__}.mkdir"
    assert archive.opaque()["trap"].names == (name,)
    assert "trap" not in archive.tensors()
    assert {p.member: p.foreign for p in archive.pickles() if p.foreign} == {
        CONSTANTS: (name,)
    }
    assert members_of(archive.tobytes())[CONSTANTS] == archive.read_member(CONSTANTS)
    converted = pt2kit.open(archive.tobytes("latest"))
    assert converted.opaque()["trap"].names == (name,)
    assert not marker.exists()


def test_a_call_whose_result_is_thrown_away_is_listed():
    archive = with_samples(b"\x80\x02cos\ngetcwd\n)R0)}\x86.")
    assert archive.sample_inputs() == ((), {})
    assert archive.pickles()[0].foreign == ("os.getcwd",)


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_an_object_survives_every_weight_format(protocol):
    shared = [
        fractions.Fraction(1, 3),
        {1, 2},
        frozenset("a"),
        bytearray(b"\xff"),
        2**80,
    ]
    record = Record([shared, shared, {(1, 2): collections.deque([1])}, Record.Inner(4)])
    record.items.append(record)
    archive = with_constants(pickle.dumps({"record": record}, protocol))
    for release in ("latest", "2.8", "2.7"):
        archive = pt2kit.open(archive.tobytes(release))
        again = unpickled(archive.opaque()["record"].tobytes())
        assert again.items[:4] == record.items[:4]
        assert again.items[0] is again.items[1] and again.items[4] is again


def test_objects_inside_sample_inputs_are_opaque_leaves():
    (first, second), _ = with_samples(
        pickle.dumps(((Record(1), 2), {}), 2)
    ).sample_inputs()
    assert (unpickled(first.tobytes()), second) == (Record(1), 2)


def doubling(levels):
    value = []
    for _ in range(levels):
        value = [value, value]
    return pickle.dumps(((value,), {}), 2)


DOUBLED_KEY = b"\x80\x02})" + b"2\x86" * 200 + b"Ns."
SHARED_LIST = list(range(2000))
BAD_PICKLES = [
    (pickle.dumps(([Record(SHARED_LIST) for _ in range(100)], {}), 2), "bomb"),
    (b"\x80\x02c" + b"m" * 2000 + b"\nname\n.", "name is past the limit"),
    (doubling(60), "bomb"),
    (b"\x80\x02" + b")" + b"\x85" * 100_000 + b".", "nest past the limit"),
    (b"\x80\x02]q\x00h\x00a.", "nest past the limit"),
    (DOUBLED_KEY, "expected a pickled pair"),
    (b"\x80\x04\x8d\xff\xff\xff\xff\xff\xff\xff\x0f", "damaged"),
    (b"\x80\x02h\x05.", "never made"),
    (b"\x80\x02cos\nsystem\n}b.", "cannot be changed"),
    (b"\x80\x02\x82\x01.", "EXT1"),
    (b"(ios\nsystem\n.", "INST"),
    (b"\x80\x02K\x01Q.", "not that of a storage"),
    (b"\x80\x02)", "damaged"),
]


@pytest.mark.parametrize(("data", "cause"), BAD_PICKLES, ids=range(len(BAD_PICKLES)))
def test_a_hostile_pickle_is_refused(data, cause):
    with pytest.raises(pt2kit.FormatError, match=cause):
        with_samples(data).sample_inputs()


@pytest.mark.parametrize(
    "data",
    [
        pickle.dumps(Record(1), 0) + payload(pickle.dumps(((), {}), 2)),
        zipped({"data.pkl": b"N.", "DATA.PKL": b"N."}, "a/"),
        zipped({"a/data.pkl": b"N.", "b/data.pkl": b"N."}),
        zipped({"data.pkl": b"N.", "constants.pkl": b"N."}, "a/"),
    ],
    ids=["pickle before the zip", "case", "two folders", "torchscript"],
)
def test_a_payload_that_torch_would_read_differently_is_not_passed(data):
    (info,) = pt2kit.open(altered(MLP, {SAMPLES: data})).pickles()
    assert info.problem and not info.tensors_only


def test_a_constant_is_a_pickle_by_its_member_name():
    def add(tree):
        entry = {"is_param": False, "use_pickle": False, "tensor_meta": None}
        tree["config"]["x"] = {"path_name": "opaque_obj_0", **entry}

    pickled = pickle.dumps(fractions.Fraction(1, 2), 2)
    config = CONFIG.replace("weights", "constants")
    data = altered(MLP, {config: add, "data/constants/opaque_obj_0": pickled})
    archive = pt2kit.open(data)
    assert archive.opaque()["x"].tobytes() == pickled
    assert archive.pickles()[0].foreign == ("fractions.Fraction",)
    older = pt2kit.open(archive.tobytes("2.8"))
    assert unpickled(older.opaque()["x"].tobytes()) == fractions.Fraction(1, 2)


def test_a_pickle_among_unknown_members_is_listed():
    archive = pt2kit.open(altered(MLP, {"data/x.bin": pickle.dumps(Record(1))}))
    assert [p.member for p in archive.pickles() if not p.tensors_only] == ["data/x.bin"]


@pytest.mark.parametrize(("content", "cause"), [(b"", "too short"), (None, "missing")])
def test_a_storage_cut_from_a_payload_is_an_error(content, cause):
    inner = members_of(members_of(FLAT)[STATE_DICT])
    inner["data/0"] = content
    changed = zipped({n: d for n, d in inner.items() if d is not None}, "archive/")
    archive = pt2kit.open(altered(FLAT, {STATE_DICT: changed}))
    with pytest.raises(pt2kit.FormatError, match=cause):
        archive.tensors()["net.0.weight"].numpy()


def test_sample_inputs_are_the_recorded_ones():
    path = fixture("2.13/kwargs_pytree")
    (pair,), kwargs = pt2kit.open(path).sample_inputs()
    with np.load(path.with_suffix(".npz")) as recorded:
        for index, tensor in enumerate([pair["a"], *pair["b"], kwargs["scale"]]):
            assert np.array_equal(tensor.numpy(), recorded[f"in{index}"])
