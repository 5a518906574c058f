"""The ways in which people pass an archive all read the same."""

import copy
import gc
import gzip
import io
import os
import subprocess
import sys
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

import pt2kit
from tests.archive.support import (
    MLP,
    PROGRAM,
    altered,
    facts_of,
    fixture,
    members_of,
    tensor_facts,
    zipped,
)

LAYOUTS = ["2.7/views", "2.8/views", "2.13/extra_files", "executorch-1.4/extra_files"]
APPLE_DOUBLE = b"\x00\x05\x16\x07" + bytes(20)


def with_folder_entries(members):
    folders = {name.rpartition("/")[0] + "/" for name in members if "/" in name}
    return zipped({"": b"", **dict.fromkeys(sorted(folders), b""), **members}, "m/")


def from_finder(members):
    forks = {f"__MACOSX/m/._{name}": APPLE_DOUBLE for name in members}
    litter = {"m/.DS_Store": b"x", "m/models/._model.json": APPLE_DOUBLE}
    files = {f"m/{name}": data for name, data in members.items()}
    return zipped(forks | litter | files, compression=zipfile.ZIP_DEFLATED)


def without_utf8_flags(members):
    data = bytearray(zipped(members, "größe/"))
    for info in zipfile.ZipFile(io.BytesIO(data)).infolist():
        data[info.header_offset + 7] = 0
    start = zipfile.ZipFile(io.BytesIO(data)).start_dir
    while (start := data.find(b"PK\x01\x02", start) + 1) > 0:
        data[start + 8] = 0
    return bytes(data)


REZIPPED = {
    "deflated": lambda m: zipped(m, "m/", zipfile.ZIP_DEFLATED),
    "no top folder": zipped,
    "two top folders": lambda m: zipped(m, "Downloads/my model (1)/"),
    "dot slash": lambda m: zipped(m, "./"),
    "reversed": lambda m: zipped(list(m.items())[::-1], "m/"),
    "backslashes": lambda m: zipped(
        {n.replace("/", "\\"): d for n, d in m.items()}, "m\\"
    ),
    "folder entries": with_folder_entries,
    "finder": from_finder,
    "no utf-8 flag": without_utf8_flags,
    "padded": lambda m: zipped(m, "m/") + bytes(512),
}


@pytest.mark.parametrize("case", LAYOUTS)
@pytest.mark.parametrize("how", REZIPPED)
def test_zipped_again_reads_the_same(case, how):
    path = fixture(case)
    again = pt2kit.open(REZIPPED[how](members_of(path)))
    assert tensor_facts(again) == facts_of(path)["tensors"]
    assert again.tobytes() == pt2kit.open(path).tobytes()


@pytest.mark.parametrize("case", LAYOUTS)
def test_unpacked_folder_reads_the_same(case, tmp_path):
    path = fixture(case)
    zipfile.ZipFile(path).extractall(tmp_path / "unpacked")
    (tmp_path / "beside.txt").write_text("not part of it")
    folders = [
        tmp_path,
        tmp_path / "unpacked",
        *(p.parent for p in tmp_path.rglob("archive_format")),
    ]
    for folder in folders:
        archive = pt2kit.open(folder)
        assert tensor_facts(archive) == facts_of(path)["tensors"]
        assert archive.tobytes() == pt2kit.open(path).tobytes()


def test_text_members_may_have_a_bom_and_crlf():
    program = (
        b"\xef\xbb\xbf"
        + members_of(MLP)[PROGRAM].replace(b', "outputs', b',\r\n"outputs')
        + b"\r\n"
    )
    changes = {PROGRAM: program, "archive_format": b"\xef\xbb\xbfpt2\r\n"}
    assert pt2kit.open(altered(MLP, changes)).program() == pt2kit.open(MLP).program()


def test_every_kind_of_source(tmp_path):
    data, expected = MLP.read_bytes(), facts_of(MLP)["tensors"]
    just_written = io.BytesIO()
    just_written.write(data)
    after_a_header = io.BytesIO(b"header" + data)
    after_a_header.seek(6)
    (tmp_path / "m.gz").write_bytes(gzip.compress(data))
    with (
        MLP.open("rb") as file,
        gzip.open(tmp_path / "m.gz") as unzipping,
        tempfile.NamedTemporaryFile() as temporary,
    ):
        temporary.write(data)
        sources = [str(MLP), data, bytearray(data), memoryview(data), file, unzipping]
        archives = list(
            map(pt2kit.open, [*sources, just_written, after_a_header, temporary])
        )
    for archive in archives:
        assert tensor_facts(archive) == expected


def test_a_pipe():
    reading, writing = os.pipe()
    os.write(writing, MLP.read_bytes())
    os.close(writing)
    with open(reading, "rb") as pipe:
        assert tensor_facts(pt2kit.open(pipe)) == facts_of(MLP)["tensors"]


def test_wrong_sources_are_refused(tmp_path):
    with MLP.open() as text, pytest.raises(pt2kit.Error, match="binary mode"):
        pt2kit.open(text)
    with pytest.raises(pt2kit.Error, match="not int"):
        pt2kit.open(3)
    with pytest.raises(FileNotFoundError, match=r"nothing\.pt2: cannot read") as caught:
        pt2kit.open(tmp_path / "nothing.pt2")
    assert isinstance(caught.value, pt2kit.Error)


@pytest.mark.parametrize("case", LAYOUTS)
def test_opening_reads_only_the_directory(case):
    data = fixture(case).read_bytes()
    directory = zipfile.ZipFile(io.BytesIO(data)).start_dir
    archive = pt2kit.open(data[:4] + bytes(directory - 4) + data[directory:])
    assert archive.programs == ["model"]
    assert sorted(archive.extra_files) == sorted(facts_of(fixture(case))["extra_files"])
    with pytest.raises(pt2kit.FormatError, match="damaged"):
        archive.program()


def test_reading_needs_neither_numpy_nor_the_generator():
    script = (
        "import sys, pt2kit\n"
        f"for path in {[str(fixture(case)) for case in LAYOUTS]}:\n"
        "    a = pt2kit.open(path); a.program(); a.tensors(); a.sample_inputs()\n"
        "heavy = {'numpy', 'torch', 'pt2gen', 'jinja2', 'black', 'yaml', 'click'}\n"
        "print(sorted(heavy & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"[]"


def test_threads_share_an_archive():
    def read(archive):
        return archive.program(), archive.tensors(), tensor_facts(archive)

    with ThreadPoolExecutor(8) as pool:
        for case in ("2.7/tied", "2.13/tied"):
            shared = pt2kit.open(fixture(case))
            results = list(pool.map(read, [shared] * 16))
            assert all(result == results[0] for result in results)
            assert results[0][2] == facts_of(fixture(case))["tensors"]


def test_a_program_is_fresh_each_time():
    archive = pt2kit.open(MLP)
    archive.program().graph_module.graph.nodes.clear()
    assert len(archive.program().graph_module.graph.nodes) == 3


@pytest.mark.parametrize("duplicate", [pt2kit.Archive.copy, copy.copy, copy.deepcopy])
def test_a_copy_changes_by_itself(duplicate):
    archive = pt2kit.open(MLP)
    other = duplicate(archive)
    other.rename_program("model", "other")
    other.extra_files["new"] = b""
    assert archive.tobytes() == pt2kit.open(MLP).tobytes() != other.tobytes()


def test_closing_keeps_what_was_taken():
    with pt2kit.open(MLP) as archive:
        array = archive.tensors()["net.0.bias"].numpy()
        expected, other = array.tobytes(), archive.copy()
    assert array.tobytes() == expected == other.tensors()["net.0.bias"].tobytes()
    with pytest.raises(pt2kit.Error, match="closed"):
        archive.program()


@pytest.mark.skipif(sys.platform != "linux", reason="counts descriptors in /proc")
def test_closing_releases_the_file_without_the_collector(request):
    gc.collect()
    gc.disable()
    request.addfinalizer(gc.enable)
    before = len(os.listdir("/proc/self/fd"))
    archives = [pt2kit.open(fixture(case)) for case in LAYOUTS]
    for archive in archives:
        tensor_facts(archive), archive.sample_inputs(), archive.tobytes()
        archive.close()
    assert len(os.listdir("/proc/self/fd")) <= before


def test_a_file_that_shrinks_is_an_error_not_a_crash(tmp_path):
    path = tmp_path / "m.pt2"
    path.write_bytes(MLP.read_bytes())
    archive = pt2kit.open(path)
    path.write_bytes(b"")
    with pytest.raises(pt2kit.FormatError, match="cut short while open"):
        archive.program()
