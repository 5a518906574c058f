"""Damage is refused by whatever would use the damaged bytes."""

import hashlib
import io
import random
import zipfile

import pytest

import pt2kit
from pt2kit import graph
from tests.archive.support import (
    CONFIG,
    MLP,
    STATE_DICT,
    altered,
    fixture,
    members_of,
    zipped,
)
from tests.command import run


def flipped(data, position, bit=0):
    return data[:position] + bytes([data[position] ^ 1 << bit]) + data[position + 1 :]


def with_damaged_storage(path, name):
    data = path.read_bytes()
    storage = bytes(pt2kit.open(path).tensors()[name].storage.buffer)
    return flipped(data, data.index(storage) + len(storage) - 1)


@pytest.mark.parametrize("case", ["2.7/views", "2.8/views", "2.13/views"])
@pytest.mark.parametrize("name", ["buf_whole", "buf_row", "buf_turned"])
def test_a_flipped_bit_is_refused_whatever_the_strides(case, name, tmp_path):
    path = tmp_path / "damaged.pt2"
    path.write_bytes(with_damaged_storage(fixture(case), name))
    for read in (pt2kit.Tensor.tobytes, pt2kit.Tensor.check_crc):
        with pytest.raises(pt2kit.FormatError, match="CRC"):
            read(pt2kit.open(path).tensors()[name])
    with pytest.raises(pt2kit.FormatError, match="CRC"):
        graph.replace_weights(fixture(case), pt2kit.open(path).tensors()).tobytes()
    assert "CRC" in run("hash", path, exits=1).stderr
    assert "CRC" in run("diff", fixture(case), path, exits=2).stderr
    assert "CRC" in run("weights", "export", path, tmp_path / "w.npz", exits=1).stderr
    assert list(tmp_path.iterdir()) == [path]


def test_a_payload_without_crcs_is_checked_by_the_one_around_it():
    members = members_of(fixture("2.7/mlp"))
    payload = bytearray(members[STATE_DICT])
    start = zipfile.ZipFile(io.BytesIO(payload)).start_dir
    while (start := payload.find(b"PK\x01\x02", start) + 1) > 0:
        payload[start + 15 : start + 19] = bytes(4)
    data = zipped({**members, STATE_DICT: bytes(payload)})
    weight = pt2kit.open(data).tensors()["net.0.weight"].tobytes()
    with pytest.raises(pt2kit.FormatError, match="CRC"):
        graph.digest(flipped(data, data.index(weight)))


def everything(data):
    with pt2kit.open(data) as archive:
        tensors = {k: v.tobytes() for k, v in archive.tensors().items()}
        samples = hashlib.sha256(archive.sample_inputs_bytes()).digest()
        return archive.program_bytes(), tensors, samples, dict(archive.extra_files)


@pytest.mark.parametrize("case", ["2.7/views", "2.13/views", "2.13/extra_files"])
def test_no_flipped_bit_changes_what_is_read(case):
    data, dice = fixture(case).read_bytes(), random.Random(0)
    expected, refused = everything(data), 0
    directory = zipfile.ZipFile(io.BytesIO(data)).start_dir
    for start in [0, directory] * 150:
        damaged = flipped(data, dice.randrange(start, len(data)), dice.randrange(8))
        try:
            assert everything(damaged) == expected
        except pt2kit.Error:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize("how", ["flipped", "removed", "emptied"])
def test_a_weight_that_the_archive_lacks_is_an_error(how, tmp_path):
    data, path = MLP.read_bytes(), tmp_path / "m.pt2"
    path.write_bytes(
        {
            "flipped": flipped(data, data.rindex(b"weights_config")),
            "removed": altered(MLP, {CONFIG: None}),
            "emptied": altered(MLP, {CONFIG: lambda x: x["config"].pop("net.0.bias")}),
        }[how]
    )
    cause = "different names" if how == "flipped" else "lacks weights"
    assert cause in run("hash", path, exits=1).stderr
    assert cause in run("diff", MLP, path, exits=2).stderr
    assert cause in run("weights", path, exits=1).stderr
    assert cause in run("weights", "export", path, tmp_path / "w.npz", exits=1).stderr
    run("validate", path, exits=1)
    if how != "flipped":
        assert "net.0.bias" in run("inspect", path).stdout.partition("missing")[2]
        assert graph.digest(path, graph_only=True) == graph.digest(MLP, graph_only=True)
