"""Files that are not archives, and archives that lie."""

import gzip
import io
import pickle
import re
import struct
import zipfile

import numpy as np
import pytest
import safetensors.numpy

import pt2kit
from tests.archive.support import (
    CONFIG,
    MLP,
    PROGRAM,
    SAMPLES,
    altered,
    fixture,
    members_of,
    read_everything,
    zipped,
)

DATA = MLP.read_bytes()
MEMBERS = members_of(MLP)
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"


def npz():
    buffer = io.BytesIO()
    np.savez(buffer, a=np.ones(1))
    return buffer.getvalue()


FOREIGN = [
    (b"", "an empty file"),
    (DATA[:2], "cut off"),
    (DATA[:9000], "cut off"),
    (DATA[:-1], "cut off"),
    (DATA.replace(b"\n", b"\r\n"), "text mode"),
    (bytes(5000), "unfinished download"),
    (LFS, "Git LFS pointer"),
    (LFS.replace(b"\n", b"\r\n"), "Git LFS pointer"),
    (MEMBERS[SAMPLES], "torch.save checkpoint"),
    (pickle.dumps(0x1950A86A20F9469CFC6C, 2) + b"\x80\x02", "torch.save checkpoint"),
    (pickle.dumps({"a": 1}), "a Python pickle"),
    (zipped({"data.pkl": b"", "constants.pkl": b""}, "m/"), "TorchScript"),
    (zipped({"archive_format": b"pt2"}, "m/"), "without an exported program"),
    (b"\x08\x09\x12\x07pytorch\x1a\x052.1.0", "ONNX"),
    (safetensors.numpy.save({"a": np.ones(2)}), "safetensors"),
    (b"\x1c\0\0\0ET12\0\0\0\0", ".pte"),
    (b"GGUF\x03\0\0\0", "GGUF"),
    (npz(), ".npz"),
    (gzip.compress(DATA), "gzip"),
    (b"\n<!DOCTYPE html><html>", "HTML page"),
    (MEMBERS[PROGRAM], "a program's JSON"),
    (MEMBERS[CONFIG], "JSON file that is no program"),
    (zipped({"model.pt2": DATA}), "holds 'model.pt2'"),
    (zipped({}), "an empty zip"),
    (zipped({"a.txt": b""}), "other things: 'a.txt'"),
    (b"\x1b[2Jhello", r"starts with b'\x1b[2Jhello'"),
]


@pytest.mark.parametrize(("data", "name"), FOREIGN, ids=[name for _, name in FOREIGN])
def test_a_foreign_file_is_named(data, name, tmp_path):
    path = tmp_path / "it.pt2"
    path.write_bytes(data)
    with pytest.raises(pt2kit.FormatError, match=re.escape(name)) as caught:
        pt2kit.open(path)
    assert str(caught.value).startswith(f"{path}: ")


def test_a_folder_without_an_archive(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(pt2kit.FormatError, match=r"other things: 'notes\.txt'"):
        pt2kit.open(tmp_path)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        (f"m/{PROGRAM}", "duplicate"),
        ("m\\models\\model.json", "duplicate"),
        ("m/./models//model.json", "duplicate"),
        ("m/data/sample_inputs/MODEL.pt", "differ only in case"),
        ("m/data/../../x", "climbs out"),
        ("m\\extra\\..\\x", "climbs out"),
        ("/etc/x", "climbs out"),
        ("C:\\x", "climbs out"),
        ("other/archive_format", "several archives"),
        ("models/second.json", "outside the top folder"),
    ],
)
def test_a_bad_name_is_refused(name, cause):
    members = [(f"m/{name}", data) for name, data in MEMBERS.items()]
    with pytest.raises(pt2kit.FormatError, match=cause):
        pt2kit.open(zipped([*members, (name, b"")]))


def test_a_name_cannot_steer_the_terminal():
    with pytest.raises(pt2kit.FormatError) as caught:
        pt2kit.open(zipped({**MEMBERS, "../\x1b]0;x\x07\u202e": b""}))
    assert str(caught.value).isprintable()


def test_a_link_out_of_a_folder_is_refused(tmp_path):
    zipfile.ZipFile(MLP).extractall(tmp_path / "in")
    (tmp_path / "secret").write_text("secret")
    (tmp_path / "in" / "mlp" / "link").symlink_to(tmp_path / "secret")
    with pytest.raises(pt2kit.FormatError, match="link that climbs out"):
        pt2kit.open(tmp_path / "in")


def with_record(data, name, offset, layout, *values):
    """Overwrite fields of a member's entry in the zip directory."""
    changed = bytearray(data)
    struct.pack_into(layout, changed, data.rindex(name.encode()) - 46 + offset, *values)
    return bytes(changed)


STORED = zipped(MEMBERS)
DEFLATED = zipped(MEMBERS, compression=zipfile.ZIP_DEFLATED)
WEIGHT = "data/weights/weight_0"
LIES = [
    (with_record(DEFLATED, WEIGHT, 24, "<I", 4_000_000_000), "decompression bomb"),
    (with_record(DEFLATED, PROGRAM, 24, "<I", 10), "more than its 10 bytes"),
    (with_record(DEFLATED, WEIGHT, 24, "<I", 999), "less than its 999 bytes"),
    (with_record(STORED, WEIGHT, 24, "<I", 999), "but 128 are stored"),
    (with_record(STORED, WEIGHT, 20, "<2I", 10**9, 10**9), "overlaps another"),
    (with_record(STORED, "data/weights/weight_1", 42, "<I", 0), "overlaps another"),
    (with_record(STORED, WEIGHT, 8, "<H", 1), "encrypted"),
    (with_record(STORED, WEIGHT, 10, "<H", 9), "Deflate64"),
    (STORED.replace(b"weight_0", b"weight_9", 1), "different names"),
    (STORED[:-12] + struct.pack("<H", 60000) + STORED[-10:], "directory is damaged"),
    (altered(MLP, {"archive_version": b"1"}), "archive_version is '1'"),
    (altered(MLP, {"byteorder": b"big"}), "big-endian"),
    (altered(MLP, {CONFIG: b"{}"}), "weights_config.json"),
]


@pytest.mark.parametrize(("data", "cause"), LIES, ids=[cause for _, cause in LIES])
def test_a_lie_is_refused(data, cause):
    with pytest.raises(pt2kit.FormatError, match=cause):
        read_everything(data)


def test_zero_weights_that_deflate_well_are_no_bomb():
    members = {**MEMBERS, WEIGHT: bytes(40 << 20)}
    archive = pt2kit.open(zipped(members, compression=zipfile.ZIP_DEFLATED))
    tensor = archive.tensors()["net.0.weight"]
    assert len(tensor.storage.buffer) == 40 << 20
    assert tensor.tobytes() == bytes(128)


def flipped(path):
    data = path.read_bytes()
    weight = pt2kit.open(path).tensors()["net.0.weight"].tobytes()
    return data.replace(weight, bytes([weight[0] ^ 1]) + weight[1:])


@pytest.mark.parametrize("case", ["2.7/mlp", "2.13/mlp"])
def test_a_flipped_bit_is_found_and_never_saved_as_sound(case, tmp_path):
    archive = pt2kit.open(flipped(fixture(case)))
    (damage,) = archive.check_crcs()
    assert damage.member in (WEIGHT, "serialized_state_dict.pt")
    assert "CRC" in damage.message
    for release in (None, "2.8", "latest"):
        with pytest.raises(pt2kit.FormatError, match="CRC"):
            archive.save(tmp_path / "out.pt2", release)
    assert list(tmp_path.iterdir()) == []


def test_damage_inside_a_payload_is_found_after_zipping_again():
    members = members_of(fixture("2.7/mlp"))
    weight = pt2kit.open(fixture("2.7/mlp")).tensors()["net.0.bias"].tobytes()
    changed = {
        n: data.replace(weight, bytes(len(weight))) for n, data in members.items()
    }
    (damage,) = pt2kit.open(zipped(changed)).check_crcs()
    assert "archive/data/1" in damage.message


def test_a_crc_that_was_not_recorded_is_no_damage():
    archive = pt2kit.open(with_record(STORED, WEIGHT, 16, "<I", 0))
    assert archive.check_crcs() == []
    assert archive.tobytes() == pt2kit.open(MLP).tobytes()
