import dataclasses
import io
import struct
import zipfile

import numpy as np
import pytest

import pt2kit
from pt2kit.archive import shared_tensors
from pt2kit.migrate import parse_release
from tests.archive.support import (
    CONFIG,
    MLP,
    PROGRAM,
    altered,
    facts_of,
    fixture,
    members_of,
    save_past_4_gib,
    tensor_facts,
)
from tests.codec.programs import KNOWN_DTYPES

FORMATS = ["2.3", "2.7", "2.8", "latest", "executorch-1.4"]


def data_offsets(data, base=0):
    for info in zipfile.ZipFile(io.BytesIO(data)).infolist():
        lengths = struct.unpack_from("<2H", data, info.header_offset + 26)
        start = info.header_offset + 30 + sum(lengths)
        yield base + start
        if info.filename.endswith(".pt") and info.file_size:
            yield from data_offsets(data[start : start + info.file_size], base + start)


@pytest.mark.parametrize("release", FORMATS)
@pytest.mark.parametrize("case", ["2.4/views", "2.8/tied", "2.13/views", "2.13/dtypes"])
def test_tensors_survive_every_format(case, release):
    source = pt2kit.open(fixture(case))
    data = source.tobytes(release)
    saved = pt2kit.open(data)
    assert saved.release.schema_version == parse_release(release).schema_version
    assert tensor_facts(saved) == facts_of(fixture(case))["tensors"]
    assert shared_tensors(saved.tensors()) == shared_tensors(source.tensors())
    assert list(map(repr, saved.tensors().values())) == list(
        map(repr, source.tensors().values())
    )
    assert zipfile.ZipFile(io.BytesIO(data)).testzip() is None
    assert all(offset % 64 == 0 for offset in data_offsets(data))
    assert b"PK\x06\x06" in data[-100:]


@pytest.mark.parametrize("release", ["2.8", "latest"])
def test_every_dtype_is_written_and_read(release):
    archive = pt2kit.open(MLP)
    arrays = {
        n: np.frombuffer(b"\x01\x00" * 16, d.numpy()) for n, d in KNOWN_DTYPES.items()
    }
    archive.set_tensors(archive.tensors() | arrays)
    tensors = pt2kit.open(archive.tobytes(release)).tensors()
    for name, array in arrays.items():
        assert (tensors[name].dtype, tensors[name].numpy().dtype) == (name, array.dtype)
        assert tensors[name].tobytes() == array.tobytes()


def built(release, order=1):
    source = pt2kit.open(fixture("2.13/constants"))
    archive = pt2kit.Archive(release)
    archive.set_program(source.program())
    arrays = {name: tensor.numpy().copy() for name, tensor in source.tensors().items()}
    archive.set_tensors(arrays)
    archive.set_sample_inputs(((np.ones(3, np.float32),), {}))
    archive.extra_files.update([("a", b"1"), ("b", "größe")][::order])
    return archive


@pytest.mark.parametrize("release", FORMATS)
def test_the_same_content_gives_the_same_bytes(release, tmp_path):
    built(release).save(tmp_path / "one.pt2")
    built(release, order=-1).save(tmp_path / "two.pt2")
    assert (tmp_path / "one.pt2").read_bytes() == (tmp_path / "two.pt2").read_bytes()
    saved = pt2kit.open(tmp_path / "one.pt2")
    assert (saved.weights(), len(saved.constants())) == ({}, 3)
    assert dict(saved.extra_files) == {"a": b"1", "b": "größe".encode()}


def test_arrays_become_parameters_and_one_array_is_a_tie():
    archive = pt2kit.open(fixture("2.13/tied"))
    array = np.ones((7, 4), np.float32)
    archive.set_tensors({"embed.weight": array, "head.weight": array})
    embed, head = pt2kit.open(archive.tobytes()).tensors().values()
    assert embed.is_tied_to(head) and embed.is_param and head.is_param


def test_only_set_program_reaches_save():
    archive = pt2kit.open(MLP)
    program = archive.program()
    program.graph_module.metadata["note"] = "set"
    assert archive.tobytes() == pt2kit.open(MLP).tobytes()
    archive.set_program(program)
    program.graph_module.metadata["note"] = "too late"
    assert (
        pt2kit.open(archive.tobytes()).program().graph_module.metadata["note"] == "set"
    )
    program.graph_module.graph.nodes[0].target = 3
    with pytest.raises(pt2kit.Error, match=r"nodes\[0\]\.target"):
        archive.set_program(program)


def test_a_missing_weight_is_noted():
    archive = pt2kit.open(MLP)
    archive.set_tensors(
        {n: t for n, t in archive.tensors().items() if n != "net.0.bias"}
    )
    assert "lacks 'net.0.bias'" in archive.save(io.BytesIO())[0]


@pytest.mark.parametrize("release", ["2.8", "latest"])
def test_several_programs_under_any_names(release):
    archive = pt2kit.open(MLP)
    archive.rename_program("model", "größe v1.0")
    cases = {
        "größe v1.0": MLP,
        "a/b": fixture("2.13/views"),
        "old": fixture("2.7/tied"),
    }
    for name in ("a/b", "old"):
        archive.add_program(pt2kit.open(cases[name]), new_name=name)
    saved = pt2kit.open(archive.tobytes(release))
    assert saved.programs == sorted(cases)
    for name, path in cases.items():
        assert tensor_facts(saved, name) == facts_of(path)["tensors"]
    with pytest.raises(pt2kit.Error, match="several programs; name one of 'a/b'"):
        saved.program()
    with pytest.raises(pt2kit.ConversionError, match=r"several need torch 2\.8"):
        saved.tobytes("2.7")
    saved.remove_program("a/b")
    saved.remove_program("old")
    assert len(members_of(saved.tobytes())) == len(
        members_of(pt2kit.open(MLP).tobytes(release))
    )


@pytest.mark.parametrize("name", ["", "../x", "/x", "a\\b", "a/", "a\0", ".DS_Store"])
def test_names_that_would_not_read_back_are_refused(name):
    archive = pt2kit.open(MLP)
    with pytest.raises(pt2kit.Error, match="cannot name an extra file"):
        archive.extra_files[name] = b""
    with pytest.raises(pt2kit.Error, match="cannot name a program"):
        archive.rename_program("model", name)


def test_a_binary_extra_file_warns_that_torch_cannot_load_it():
    archive = pt2kit.open(MLP)
    archive.extra_files["blob"] = b"\xff"
    with pytest.warns(pt2kit.FormatWarning, match="not UTF-8"):
        assert pt2kit.open(archive.tobytes()).extra_files["blob"] == b"\xff"


@pytest.mark.parametrize("release", [None, *FORMATS])
def test_members_that_are_not_understood_are_kept(release):
    unknown = {
        "data/aotinductor/model/m.so": b"code",
        "data/weights/weight_4": b"its own",
    }
    archive = pt2kit.open(altered(MLP, unknown))
    assert {m.name for m in archive.members if m.role == "unknown"} == set(unknown)
    archive.set_tensors(archive.tensors() | {"fifth": np.ones(1)})
    buffer = io.BytesIO()
    assert "m.so" in archive.save(buffer, release)[-1]
    assert unknown.items() <= members_of(buffer.getvalue()).items()
    assert pt2kit.open(buffer).tensors()["fifth"].numpy() == 1
    archive.remove_member("data/weights/weight_4")
    assert b"its own" not in archive.tobytes(release)


@pytest.mark.parametrize(
    "name", ["models/x.json", "data/weights/model.pt", "byteorder"]
)
def test_an_unknown_member_never_gains_a_meaning(name):
    archive = pt2kit.open(altered(fixture("2.7/mlp"), {name: b"x"}))
    with pytest.raises(pt2kit.ConversionError, match="gives its name a meaning"):
        archive.tobytes("latest")


def from_the_future(tree):
    tree["schema_version"]["minor"] = 99
    for node in tree["graph_module"]["graph"]["nodes"]:
        node["colour"] = "red"


def test_fields_of_a_newer_release_are_listed_and_never_lost_silently():
    archive = pt2kit.open(altered(MLP, {PROGRAM: from_the_future}))
    with pytest.warns(pt2kit.FormatWarning, match=r"nodes\[\*\]\.colour"):
        program = archive.program()
    assert archive.unknown_fields() == ("$.graph_module.graph.nodes[*].colour",)
    archive.set_tensors({n: t.numpy() * 2 for n, t in archive.tensors().items()})
    assert members_of(archive.tobytes())[PROGRAM] == archive.program_bytes()
    with pytest.raises(pt2kit.ConversionError, match="colour"):
        archive.tobytes("2.9")
    archive.set_program(program)
    assert b'"colour"' in members_of(archive.tobytes())[PROGRAM]
    assert "colour" in archive.save(io.BytesIO(), drop_unknown=True)[0]


def test_so_are_fields_of_a_newer_weights_config():
    data = altered(MLP, {CONFIG: lambda tree: tree.update(codec="zstd")})
    archive = pt2kit.open(data)
    with pytest.warns(pt2kit.FormatWarning, match="codec"):
        assert tensor_facts(archive) == facts_of(MLP)["tensors"]
    assert b"zstd" in archive.tobytes()
    with pytest.raises(pt2kit.ConversionError, match="codec"):
        archive.tobytes("2.8")


def test_an_archive_with_a_newer_dtype_can_still_be_saved():
    members = members_of(altered(MLP, {PROGRAM: from_the_future}))
    newer = {
        n: members[n].replace(b'"dtype": 7', b'"dtype": 99') for n in (PROGRAM, CONFIG)
    }
    archive = pt2kit.open(altered(MLP, newer))
    with pytest.warns(pt2kit.FormatWarning, match="enum value 99"):
        assert {x.dtype for x in archive.tensors().values()} == {"unknown(99)"}
    archive.extra_files["note"] = b"kept"
    assert newer.items() <= members_of(archive.tobytes()).items()


def test_tensors_without_data_never_become_zeros():
    archive = pt2kit.open(altered(MLP, {"data/weights/weight_0": b""}))
    buffer = io.BytesIO()
    assert any("meta device: 'net.0.weight'" in n for n in archive.save(buffer, "2.8"))
    for data in (buffer, pt2kit.open(buffer).tobytes("latest")):
        weight = pt2kit.open(data).tensors()["net.0.weight"]
        assert (weight.has_data, weight.device, weight.shape) == (False, "meta", (8, 4))


def test_devices_are_kept():
    archive = pt2kit.open(MLP)
    moved = {
        n: dataclasses.replace(t, device="cuda:1") for n, t in archive.tensors().items()
    }
    archive.set_tensors(moved)
    for release in ("2.8", "latest"):
        tensors = pt2kit.open(archive.tobytes(release)).tensors()
        assert {tensor.device for tensor in tensors.values()} == {"cuda:1"}


def test_saving_onto_the_open_file(tmp_path):
    path, link = tmp_path / "m.pt2", tmp_path / "link.pt2"
    path.write_bytes(MLP.read_bytes())
    path.chmod(0o640)
    link.symlink_to(path)
    with pt2kit.open(link) as archive:
        archive.extra_files["new"] = b"file"
        archive.save(link, "2.8")
        assert tensor_facts(archive) == facts_of(MLP)["tensors"]
    assert pt2kit.open(path).extra_files["new"] == b"file"
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o640
    archive = pt2kit.open(path)
    with path.open("r+b") as file, pytest.raises(pt2kit.Error, match="pass its path"):
        archive.save(file)


def test_unzip_will_keep_names_and_give_readable_files():
    saved = zipfile.ZipFile(io.BytesIO(built("latest").tobytes()))
    traits = {
        (i.create_system, i.flag_bits & 0x800, i.external_attr >> 16)
        for i in saved.infolist()
    }
    assert traits == {(3, 0x800, 0o100644)}


def test_an_interrupted_save_changes_nothing(tmp_path):
    def interrupt(done, total):
        if done > total // 2:
            raise KeyboardInterrupt

    (tmp_path / "m.pt2").write_bytes(b"before")
    with pytest.raises(KeyboardInterrupt):
        pt2kit.open(MLP).save(tmp_path / "m.pt2", progress=interrupt)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"before"]


def test_a_target_that_cannot_be_written(tmp_path):
    for target in (tmp_path, tmp_path / "no" / "m.pt2"):
        with pytest.raises(pt2kit.FileError, match="cannot write"):
            pt2kit.open(MLP).save(target)


def test_a_stream_that_takes_little_at_a_time_and_cannot_seek():
    class Trickle(io.RawIOBase):
        taken = b""

        def write(self, data):
            self.taken += bytes(data[:500])
            return min(len(data), 500)

    stream, reports = Trickle(), []
    pt2kit.open(MLP).save(stream, progress=lambda *report: reports.append(report))
    assert stream.taken == pt2kit.open(MLP).tobytes()
    assert reports == sorted(reports) and reports[-1] == (len(stream.taken),) * 2


@pytest.mark.slow
def test_more_members_than_a_plain_zip_counts():
    archive = pt2kit.open(MLP)
    archive.extra_files.update({str(number): b"" for number in range(66_000)})
    assert len(pt2kit.open(archive.tobytes()).extra_files) == 66_000


@pytest.mark.slow
@pytest.mark.parametrize("release", ["2.7", "latest"])
def test_past_4_gib(release, tmp_path):
    size = save_past_4_gib(tmp_path / "big.pt2", release)
    tensors = pt2kit.open(tmp_path / "big.pt2").tensors()
    assert (
        tensors["huge"].numpy()[-1:].tolist() == [0] and tensors["huge"].nbytes == size
    )
    assert (
        tensors["net.2.bias"].tobytes()
        == pt2kit.open(MLP).tensors()["net.2.bias"].tobytes()
    )
    with zipfile.ZipFile(tmp_path / "big.pt2") as peer:
        assert max(info.file_size for info in peer.infolist()) >= size
        assert peer.read(peer.namelist()[-1])
