import hashlib
import json
import tracemalloc

import numpy as np
import pytest
import safetensors
from safetensors.numpy import save_file

import pt2kit
from pt2kit import graph
from pt2kit.archive import DTYPES, Storage, Tensor, shared_tensors
from pt2kit.tools.weights import scattering
from tests.codec.programs import KNOWN_DTYPES
from tests.command import run
from tests.editing.support import (
    EDGE,
    EVERY_FIXTURE,
    HEAD,
    arrays_of,
    elements,
    holding,
    saved,
)
from tests.paths import FIXTURES, case_id

MLP, TIED, VIEWS = (HEAD / f"{name}.pt2" for name in ("mlp", "tied", "views"))
WITH_TIES = [path for path in EVERY_FIXTURE if path.stem == "tied"]
WITH_VIEWS = [path for path in EVERY_FIXTURE if path.stem == "views"]


def test_the_list_shows_ties_and_counts_them_once():
    lines = run("weights", TIED).stdout.splitlines()
    assert " ".join(lines[2].split()) == (
        "head.weight parameter float32 [7, 4] 112 B tied to embed.weight"
    )
    assert lines[-1] == "1 tensor, 28 elements, 112 B"
    listed = json.loads(run("weights", "list", TIED, "--json").stdout)["weights"]
    assert [(w["name"], w["shape"], w["tied_to"]) for w in listed] == [
        ("embed.weight", [7, 4], None),
        ("head.weight", [7, 4], "embed.weight"),
    ]


def test_weights_inside_delegates_are_listed_under_distinct_names():
    archive = pt2kit.open(EDGE / "delegate_xnnpack.pt2")
    inner = [n for d in archive.delegates() for n in d.original.tensors()]
    archive.set_tensors({**archive.tensors(), inner[0]: np.zeros(1)})
    delegated = [w for w in graph.list_weights(archive) if w.delegate]
    assert [w.name for w in delegated] == [f"lowered_module_0/{inner[0]}", *inner[1:]]


@pytest.mark.parametrize(
    "path", [p for p in EVERY_FIXTURE if p != EDGE / "dtypes.pt2"], ids=case_id
)  # that one holds complex128, which safetensors lacks
def test_the_safetensors_library_reads_the_recorded_tensors(path, tmp_path):
    run("weights", "export", path, tmp_path / "w.safetensors")
    found = dict(safetensors.deserialize((tmp_path / "w.safetensors").read_bytes()))
    recorded = json.loads(path.with_suffix(".json").read_text("utf-8"))["tensors"]
    assert found.keys() == elements(pt2kit.open(path)).keys()
    for name, facts in recorded.items():
        assert found[name]["shape"] == facts["shape"]
        assert hashlib.sha256(found[name]["data"]).hexdigest() == facts["sha256"]


@pytest.mark.filterwarnings("ignore:npz has no bfloat16")
@pytest.mark.parametrize("case", ["views", "dtypes", "rare_dtypes", "odd_names"])
def test_numpy_reads_the_npz(case, tmp_path):
    graph.export_weights(pt2kit.open(HEAD / f"{case}.pt2"), tmp_path / "w.npz")
    expected = arrays_of(HEAD / f"{case}.pt2")
    with np.load(tmp_path / "w.npz") as found:
        assert found.files == list(expected)
        for name, array in expected.items():
            wide = array.dtype.name.startswith(("bfloat", "float8"))
            array = array.astype("float32") if wide else array
            np.testing.assert_array_equal(found[name], array, strict=True)


def test_widening_is_said(tmp_path):
    result = run("weights", "export", HEAD / "dtypes.pt2", tmp_path / "w.npz")
    assert "widened to float32" in result.stderr
    assert "'buf_bfloat16'" in result.stderr


@pytest.mark.parametrize(
    "dtype", sorted(set(KNOWN_DTYPES) - {"complex32", "complex128"})
)
def test_each_dtype_goes_out_and_comes_back(dtype, tmp_path):
    size = 6 * DTYPES[dtype].itemsize
    ones = holding(w=Tensor(dtype, (2, 3), Storage(b"\1" * size)))
    zeros = holding(w=Tensor(dtype, (2, 3), Storage(bytes(size)), strides=(1, 2)))
    graph.export_weights(ones, tmp_path / "w.safetensors")
    result = graph.replace_weights(zeros, tmp_path / "w.safetensors")
    assert elements(saved(result)) == {"w": b"\1" * size}


@pytest.mark.parametrize(
    ("archive", "out", "message"),
    [
        (holding(w=np.zeros(2, "complex128")), "w.safetensors", "export to npz"),
        (holding(__metadata__=np.zeros(2)), "w.safetensors", "reserves the name"),
        (holding(**{"../w": np.zeros(2)}), "w.npz", "cannot name an array"),
        (holding(w=Tensor("int8", (2,), Storage(None))), "w.npz", "without data: 'w'"),
        (holding(w=Tensor("int8", (2,), Storage(b"1"))), "w.npz", "too short"),
        (holding(), "w.bin", "cannot tell the format"),
    ],
)
def test_an_export_that_is_refused_leaves_no_file(archive, out, message, tmp_path):
    with pytest.raises(pt2kit.Error, match=message):
        graph.export_weights(archive, tmp_path / out)
    assert list(tmp_path.iterdir()) == []


def test_an_export_never_replaces_its_input(tmp_path):
    copy = tmp_path / "m.pt2"
    copy.write_bytes(MLP.read_bytes())
    run("weights", "export", copy, copy, "--format", "npz", exits=1)
    assert copy.read_bytes() == MLP.read_bytes()


@pytest.mark.parametrize("suffix", ["safetensors", "npz"])
def test_export_streams_and_reports_progress(suffix, tmp_path):
    size = 48 << 20
    archive = holding(w=Tensor("uint8", (size // 4096, 4096), Storage(bytes(size))))
    reports = []
    tracemalloc.start()
    path = tmp_path / f"w.{suffix}"
    graph.export_weights(archive, path, progress=lambda *done: reports.append(done))
    if suffix == "safetensors":
        graph.replace_weights(archive, path).save(tmp_path / "out.pt2")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < size / 3
    assert len(reports) > 5 and reports == sorted(reports)
    assert reports[-1] == (size, size)


@pytest.mark.parametrize("path", WITH_TIES, ids=case_id)
def test_one_name_replaces_a_tie_and_the_tie_stays(path):
    source = pt2kit.open(path)
    new = np.arange(28, dtype="float32").reshape(7, 4)
    name = next(iter(source.tensors()))
    result = saved(graph.replace_weights(source, {name: new}))
    assert set(elements(result).values()) == {new.tobytes()}
    assert shared_tensors(result.tensors()) == shared_tensors(source.tensors())
    assert new.tobytes() not in elements(source).values()


@pytest.mark.parametrize("path", WITH_VIEWS, ids=case_id)
def test_strides_and_overlaps_stay(path):
    source = pt2kit.open(path)
    new = arrays_of(path, lambda array: (array * 2 + 1).astype(array.dtype))
    result = saved(graph.replace_weights(source, new))
    assert elements(result) == {name: array.tobytes() for name, array in new.items()}
    for name, old in source.tensors().items():
        tensor = result.tensors()[name]
        assert (tensor.strides, tensor.offset) == (old.strides, old.offset)
    assert shared_tensors(result.tensors()) == shared_tensors(source.tensors())


def test_a_large_storage_is_built_on_disk(monkeypatch):
    monkeypatch.setattr(scattering, "_LARGEST_IN_MEMORY", 0)
    new = arrays_of(VIEWS, np.negative)
    result = saved(graph.replace_weights(pt2kit.open(VIEWS), new))
    assert elements(result) == {name: array.tobytes() for name, array in new.items()}


def test_equal_values_do_not_become_tied():
    shared = Tensor.from_numpy(np.ones(3))
    source = holding(a=np.zeros(3), b=np.zeros(3))
    result = saved(graph.replace_weights(source, {"a": shared, "b": shared}))
    assert shared_tensors(result.tensors()) == []


@pytest.mark.parametrize(("path", "name"), [(TIED, "head.weight"), (VIEWS, "buf_row")])
def test_values_that_would_break_a_tie_are_refused(path, name):
    new = arrays_of(path)
    new[name] += 1
    with pytest.raises(pt2kit.Error, match=f"'{name}' disagree"):
        graph.replace_weights(pt2kit.open(path), new)


def test_an_expanded_weight_takes_only_values_that_repeat():
    source = holding(w=Tensor("int8", (2, 2), Storage(b"\0\0"), strides=(0, 1)))
    result = graph.replace_weights(source, {"w": np.int8([[1, 2], [1, 2]])})
    assert elements(result) == {"w": b"\1\2\1\2"}
    with pytest.raises(pt2kit.Error, match="disagree"):
        graph.replace_weights(source, {"w": np.int8([[1, 2], [3, 4]])})


def test_every_mismatch_is_named_at_once(tmp_path):
    new = arrays_of(MLP)
    first, second, third = list(new)[:3]
    new[first] = new[first].T.copy()
    new[second] = new[second].astype("float16")
    new["stray"] = new.pop(third)
    save_file(new, tmp_path / "w.safetensors")
    arguments = (MLP, tmp_path / "w.safetensors", "-o", tmp_path / "out.pt2")
    lines = run("weights", "replace", *arguments, exits=1).stderr.splitlines()[1:]
    assert len(lines) == 4
    assert any(first in line and str(list(new[first].shape)) in line for line in lines)
    assert any(second in line and "given as float16" in line for line in lines)
    assert "has no 'stray'" in lines[2] and f"given for '{third}'" in lines[3]
    assert not (tmp_path / "out.pt2").exists()


def test_shards_and_a_partial_replacement(tmp_path):
    old, new = arrays_of(MLP), arrays_of(MLP, np.negative)
    first, second = list(new)[:2]
    shards = [tmp_path / f"{n}.safetensors" for n in (1, 2)]
    save_file({first: new[first]}, shards[0])
    save_file({second: new[second], "stray": np.zeros(1)}, shards[1])
    options = ("-o", tmp_path / "out.pt2", "--allow-missing", "--allow-extra")
    run("weights", "replace", MLP, *shards, *options)
    expected = old | {first: new[first], second: new[second]}
    result = pt2kit.open(tmp_path / "out.pt2")
    assert elements(result) == {name: a.tobytes() for name, a in expected.items()}
    twice = run("weights", "replace", MLP, shards[0], shards[0], *options, exits=1)
    assert "an earlier file also has" in twice.stderr
    foreign = run("weights", "replace", TIED, shards[0], *options, exits=1)
    assert "none of the names" in foreign.stderr


def test_constants_may_be_left_out_unless_they_were_stripped():
    source = pt2kit.open(HEAD / "constants.pt2")
    source.set_tensors({**source.tensors(), "w": np.zeros(1)})
    state = {"w": np.zeros(1)}
    assert elements(graph.replace_weights(source, state)) == elements(source)
    with pytest.raises(pt2kit.Error, match=r"nothing is given for .*'table'"):
        graph.replace_weights(graph.strip_weights(source), state)


@pytest.mark.parametrize("release", ["torch-2.4", "torch-2.8", "torch-2.13"])
@pytest.mark.parametrize("case", ["tied", "views", "constants"])
def test_stripped_weights_come_back_on_the_graphs_device(release, case, tmp_path):
    source = graph.move_devices(pt2kit.open(FIXTURES / release / f"{case}.pt2"), "mps")
    graph.export_weights(source, tmp_path / "w.safetensors")
    bare = saved(graph.strip_weights(source))
    result = saved(graph.replace_weights(bare, tmp_path / "w.safetensors"))
    assert elements(result) == elements(source)
    assert {tensor.device for tensor in result.tensors().values()} == {"mps"}


def test_a_tie_outlasts_stripping_in_memory():
    bare = graph.strip_weights(pt2kit.open(TIED))
    result = graph.replace_weights(bare, {"head.weight": np.ones((7, 4), "float32")})
    assert [group.kind for group in shared_tensors(saved(result).tensors())] == ["tied"]


def test_a_weight_that_a_backend_compiled_cannot_change():
    source = pt2kit.open(EDGE / "delegate_xnnpack.pt2")
    same = {weight.name: weight.tensor.numpy() for weight in graph.list_weights(source)}
    assert elements(graph.replace_weights(source, same)) == elements(source)
    with pytest.raises(pt2kit.Error, match="compiled into the delegate"):
        graph.replace_weights(source, {name: -array for name, array in same.items()})


def header_of(entry):
    text = json.dumps({"w": entry}).encode()
    return len(text).to_bytes(8, "little") + text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (MLP.read_bytes(), "it is a zip file"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "LFS"),
        (header_of({"dtype": "F32", "shape": [9], "data_offsets": [0, 36]}), "cannot"),
        (header_of({"dtype": "F4", "shape": [0], "data_offsets": [0, 0]}), "F4"),
    ],
    ids=["empty", "zip", "pointer", "cut off", "foreign dtype"],
)
def test_a_file_that_is_no_safetensors_is_named(content, message, tmp_path):
    (tmp_path / "w").write_bytes(content)
    arguments = (MLP, tmp_path / "w", "-o", tmp_path / "out.pt2")
    assert message in run("weights", "replace", *arguments, exits=1).stderr
