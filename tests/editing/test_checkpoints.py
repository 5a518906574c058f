"""Weights from checkpoints as people have them: other names, dtypes, shards and ties."""

import json
import os
import re
import shlex
import tracemalloc

import numpy as np
import pytest
from safetensors.numpy import save_file

import pt2kit
from pt2kit import graph
from pt2kit.archive import DTYPES, Storage, Tensor, shared_tensors
from tests.archive.test_limits import capped
from tests.command import run, run_process
from tests.editing.support import HEAD, arrays_of, elements, holding, saved

MLP, TIED, VIEWS = (HEAD / f"{name}.pt2" for name in ("mlp", "tied", "views"))
NEW = arrays_of(MLP, np.negative)
INDEX = "model.safetensors.index.json"


def as_bytes(arrays):
    return {name: array.tobytes() for name, array in arrays.items()}


def replaced(archive, source, **options):
    return elements(saved(graph.replace_weights(archive, source, **options)))


def refusal(archive, source, **options):
    with pytest.raises(pt2kit.Error) as caught:
        graph.replace_weights(archive, source, **options)
    return str(caught.value)


def sharded(folder, arrays=NEW, **index):
    """A shard for each array."""
    folder.mkdir(parents=True, exist_ok=True)
    places = {name: f"model-{n:05}.safetensors" for n, name in enumerate(arrays)}
    for name, shard in places.items():
        save_file({name: arrays[name]}, folder / shard, {"format": "pt"})
    (folder / INDEX).write_text(json.dumps({"weight_map": places, **index}))
    return folder


# Prefixes


@pytest.mark.parametrize(
    ("rename", "rules"),
    [
        (lambda x: x.removeprefix("net."), "--prefix '=net.'"),
        (lambda x: f"_orig_mod.module.{x}", "--prefix '_orig_mod.module.='"),
        (lambda x: x.replace("net", "model.layers"), "--prefix 'model.layers.=net.'"),
        (lambda x: x.removeprefix("net.") if "2" in x else x, "--prefix '2.=net.2.'"),
        (
            lambda x: x.replace("net.0", "body").replace("net.2", "head"),
            "--prefix 'body.=net.0.' --prefix 'head.=net.2.'",
        ),
    ],
)
def test_the_suggested_rules_make_the_checkpoint_fit(rename, rules, tmp_path):
    save_file({rename(k): x for k, x in NEW.items()}, tmp_path / "w.safetensors")
    words = "weights", "replace", MLP, tmp_path, "-o", tmp_path / "out.pt2"
    advice = re.search("with (.*), 4 of", run(*words, exits=1).stderr)[1]
    assert sorted(shlex.split(advice)) == sorted(shlex.split(rules))
    assert run(*words, *shlex.split(advice)).stderr == ""
    assert elements(pt2kit.open(tmp_path / "out.pt2")) == as_bytes(NEW)


def test_layers_of_one_shape_get_one_rule_among_many_names():
    names = [f"h.{n}.{part}.weight" for n in range(100) for part in "qkvo"]
    program = holding(**{f"m.model.{name}": np.zeros(1) for name in names})
    message = refusal(program, {f"model.{name}": np.ones(1, "f2") for name in names})
    assert message.endswith("'=m.', 400 of the checkpoint's 400 names would match")


@pytest.mark.parametrize(
    ("ours", "theirs", "rule"),
    [("m.h.", "h.", "=m."), ("h.", "module.h.", "module.="), ("l.", "h.", "h.=l.")],
)
def test_a_cut_layer_is_not_offered_the_weights_of_another(ours, theirs, rule):
    program = holding(**{f"{ours}17.{x}.weight": np.zeros(1) for x in "qk"})
    given = {f"{theirs}{n}.{x}.weight": np.ones(1) for n in range(30) for x in "qk"}
    advice = f"with --prefix '{rule}', 2 of the checkpoint's 60 names would match"
    assert refusal(program, given).endswith(advice)


def test_a_rule_that_is_a_guess_comes_with_its_rival():
    given = {"net.fc.weight": np.ones(1), "ema.fc.weight": np.ones(1)}
    message = refusal(holding(**{"fc.weight": np.zeros(1)}), given)
    assert "with --prefix 'net.=', 1 of" in message
    assert "but --prefix 'ema.=' would fill the same weights from other" in message


def test_advice_outlasts_a_long_list_of_problems():
    program = holding(
        **{f"w{n}": np.zeros(1) for n in range(30)}, **{"m.x": np.ones(1)}
    )
    given = {name: np.ones(2) for name in program.tensors() if name != "m.x"}
    given["x"] = np.ones(1)
    message = refusal(program, given)
    assert "and 10 more" in message and "--prefix '=m.'" in message


def test_the_longest_prefix_wins_and_a_name_is_changed_once():
    program = holding(**{"b.w": np.zeros(1), "c.w": np.zeros(1), "d": np.zeros(1)})
    given = {"a.w": np.ones(1), "b.w": np.full(1, 2.0), "a.x": np.full(1, 3.0)}
    found = replaced(program, given, prefixes={"a.": "b.", "b.": "c.", "a.x": "d"})
    assert list(found.values()) == list(as_bytes(given).values())


def test_rules_that_are_wrong_are_named():
    assert "with no --prefix, 4 of" in refusal(MLP, NEW, prefixes={"": "m."})
    both = NEW | {"x.net.0.bias": NEW["net.0.bias"]}
    assert "turns both" in refusal(MLP, both, prefixes={"x.": ""})
    with pytest.warns(UserWarning, match="changes no name.*'module.'"):
        assert replaced(MLP, NEW, prefixes={"module.": ""}) == as_bytes(NEW)


def test_allowing_everything_does_not_hide_a_prefix():
    given = {k.replace("net.2", "head"): x for k, x in NEW.items()}
    with pytest.warns(UserWarning, match="'head.=net.2.'"):
        graph.replace_weights(MLP, given, allow_missing=True, allow_extra=True)


def test_no_rule_is_suggested_for_other_shapes_or_for_text_that_a_shell_reads():
    assert "with " not in refusal(MLP, {f"m.{k}": np.zeros(3) for k in NEW})
    assert "with " not in refusal(MLP, {f"'$(x).{k}": x for k, x in NEW.items()})


@pytest.mark.parametrize("words", [["m."], ["a=b", "--prefix", "a=c"]])
def test_a_rule_that_is_none_is_a_wrong_call(words):
    run("weights", "replace", MLP, "w", "-o", "out", "--prefix", *words, exits=2)


# Casts


def array(values, dtype):
    return np.array(values).astype(DTYPES[dtype].numpy())


def test_a_bfloat16_checkpoint_fills_a_float32_export(tmp_path):
    narrow = {name: array(x, "bfloat16") for name, x in NEW.items()}
    graph.export_weights(holding(**narrow), tmp_path / "w.safetensors")
    words = "weights", "replace", MLP, tmp_path, "-o", tmp_path / "out.pt2"
    assert (
        "and 1 more as float32, but they are given as bfloat16; see --cast"
        in run(*words, exits=1).stderr
    )
    run(*words, "--cast")
    bits = {k: x.view("u2").astype("u4") << 16 for k, x in narrow.items()}
    assert elements(pt2kit.open(tmp_path / "out.pt2")) == as_bytes(bits)
    assert graph.validate(tmp_path / "out.pt2") == []


@pytest.mark.parametrize(
    ("source", "values", "target", "expected"),
    [
        ("float32", [1 + 2**-8, 1 + 3 * 2**-8], "bfloat16", [1, 1 + 2**-6]),
        ("float64", [-np.inf, np.nan, 1e-30], "float16", [-np.inf, np.nan, 0]),
        ("bfloat16", [448, -0.5], "float8_e4m3fn", [448, -0.5]),
        ("float8_e5m2", 1.5, "bfloat16", 1.5),
        ("int64", [-128, 127], "int8", [-128, 127]),
        ("float32", [0, 1], "bool", [False, True]),
        ("bool", [False, True], "bfloat16", [0, 1]),
        ("complex128", [1 + 2j], "complex64", [1 + 2j]),
        ("float16", [], "float32", []),
    ],
)
def test_what_a_cast_gives(source, values, target, expected):
    program = holding(w=array(np.zeros_like(expected), target))
    found = replaced(program, {"w": array(values, source)}, cast=True)
    assert found == {"w": array(expected, target).tobytes()}


@pytest.mark.parametrize(
    ("source", "value", "target", "message"),
    [
        ("float32", 70000, "float16", "holds 70000.0, which float16 cannot hold"),
        ("bfloat16", 2**17, "float16", "holds 131072.0"),
        ("float32", 3.4e38, "bfloat16", "which bfloat16 cannot hold"),
        ("float16", 1000, "float8_e4m3fn", "holds 1000.0"),
        ("float16", np.inf, "float8_e4m3fn", "holds inf"),
        ("int64", -1, "uint64", "holds -1"),
        ("int32", 2, "bool", "holds 2"),
        ("float32", 0.5, "int8", "holds 0.5"),
        ("float32", np.nan, "int64", "holds nan"),
        ("int8", 1, "float32", "quantized"),
        ("complex64", 1, "float32", "complex and real"),
    ],
)
def test_a_cast_that_would_lose_a_value_is_refused(source, value, target, message):
    given = {"w": array([1, value], source)}
    assert message in refusal(holding(w=array([0, 0], target)), given, cast=True)


def test_a_cast_reaches_strided_and_overlapping_weights():
    new = arrays_of(VIEWS, np.negative)
    wide = {k: x.astype("f8") if x.dtype == "f4" else x for k, x in new.items()}
    assert replaced(VIEWS, wide, cast=True) == as_bytes(new)


@pytest.mark.slow
@pytest.mark.parametrize(("count", "strides"), [(1, ()), (12, (1, 1024))])
def test_casting_streams(count, strides, tmp_path):
    shape = (1024, 12 * 1024 // count)
    empty = Tensor("float32", shape, Storage(None), strides)
    program = holding(**{f"w{n}": empty.without_data() for n in range(count)})
    values = np.resize(np.arange(1021, dtype="f2"), shape)
    folder = sharded(tmp_path / "in", dict.fromkeys(program.tensors(), values))
    tracemalloc.start()
    graph.replace_weights(program, folder, cast=True).save(tmp_path / "out.pt2")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < count * empty.nbytes * 0.7
    found = pt2kit.open(tmp_path / "out.pt2").tensors()["w0"]
    assert found.strides == empty.strides
    assert np.array_equal(found.numpy()[::97], values[::97])


# Shards and folders


@pytest.mark.parametrize("name", ["", INDEX])
def test_an_index_or_its_folder(name, tmp_path):
    folder = sharded(tmp_path / "in")
    save_file({"stray": np.zeros(1)}, folder / "consolidated.safetensors")
    text = json.dumps(json.loads((folder / INDEX).read_text()), indent=2)
    (folder / INDEX).write_text(text, "utf-8-sig", newline="\r\n")
    run("weights", "replace", MLP, folder / name, "-o", tmp_path / "out.pt2")
    assert elements(pt2kit.open(tmp_path / "out.pt2")) == as_bytes(NEW)
    clash = run("weights", "replace", MLP, folder, "-o", folder / INDEX, exits=1)
    assert "would replace the input" in clash.stderr


def test_which_files_of_a_folder_are_read(tmp_path):
    assert "holds no .safetensors file" in refusal(MLP, tmp_path)
    (tmp_path / "optimizer.pt").touch()
    assert "holds 'optimizer.pt'; name the one" in refusal(MLP, tmp_path)
    (tmp_path / "pytorch_model.bin").touch()
    assert "pytorch_model.bin: cannot read it" in refusal(MLP, tmp_path)
    (sharded(tmp_path) / INDEX).rename(tmp_path / "index")
    (tmp_path / "._model-00000.safetensors").write_bytes(b"\0\5\26\7")
    assert replaced(MLP, tmp_path) == as_bytes(NEW)
    save_file(arrays_of(MLP), tmp_path / "model.safetensors")
    assert replaced(MLP, tmp_path) == as_bytes(arrays_of(MLP))
    (tmp_path / "index").rename(tmp_path / INDEX)
    assert "name the one that you mean" in refusal(MLP, tmp_path)


def test_the_index_decides_which_shard_a_tensor_comes_from(tmp_path):
    stale = {"net.0.weight": NEW["net.0.weight"], "net.2.bias": np.ones(2, "f4")}
    save_file(stale, sharded(tmp_path) / "model-00000.safetensors")
    assert replaced(MLP, tmp_path) == as_bytes(NEW)


@pytest.mark.parametrize(
    ("index", "message"),
    [
        ("", "an empty file"),
        ('{"weight_map": {', "cannot read it as an index"),
        ("[" * 100_000, "cannot read it as an index"),
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ('{"model_type": "gpt2"}', "no index of shards"),
        ('{"weight_map": {"w": 1}}', "no index of shards"),
        ('{"weight_map": {"w": "x", "v": "y"}}', "lacks the shards 'x', 'y'"),
        ('{"weight_map": {"w": "model-00000.safetensors"}}', "no such tensor"),
        ('{"weight_map": {"w": ""}}', "not a plain file"),
        ('{"weight_map": {"w": "a\\u0000"}}', "cannot name a shard"),
        ('{"weight_map": {"w": "\\ud800"}}', "cannot name a shard"),
        (json.dumps({"weight_map": {"w": "x" * 5000}}), "x"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_index_is_named(index, message, tmp_path):
    (sharded(tmp_path) / INDEX).write_text(index)
    found = refusal(MLP, tmp_path)
    assert found.startswith(str(tmp_path / INDEX)) and message in found


@pytest.mark.parametrize(
    "shard", ["../w", "sub/../../w", "..\\w", "{outside}", "C:w", "link", "up/w"]
)
def test_a_shards_name_is_no_way_out_of_the_folder(shard, tmp_path):
    save_file(NEW, outside := tmp_path / "w")
    (folder := tmp_path / "in" / "sub").mkdir(parents=True)
    (folder.parent / "link").symlink_to(outside)
    (folder.parent / "up").symlink_to(tmp_path)
    places = dict.fromkeys(NEW, shard.format(outside=outside))
    (folder.parent / INDEX).write_text(json.dumps({"weight_map": places}))
    assert "climbs out of the folder" in refusal(MLP, folder.parent)


def test_a_pipe_in_the_folder_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "model.safetensors")
    assert "not a plain file" in refusal(MLP, tmp_path)


def test_a_snapshot_in_the_hubs_cache_may_link_to_its_blobs_alone(tmp_path):
    blobs = sharded(tmp_path / "models--org--name" / "blobs")
    (snapshot := blobs.parent / "snapshots" / "0123").mkdir(parents=True)
    for blob in blobs.iterdir():
        (snapshot / blob.name).symlink_to(f"../../blobs/{blob.name}")
    assert replaced(MLP, snapshot) == replaced(MLP, snapshot / INDEX) == as_bytes(NEW)
    (blobs / INDEX).rename(tmp_path / INDEX)
    (blobs / INDEX).symlink_to(tmp_path / INDEX)
    assert "climbs out of the folder" in refusal(MLP, snapshot)


@pytest.mark.slow
def test_more_shards_than_descriptors(tmp_path):
    new = {f"w{n}": np.full(3, n, "f2") for n in range(100)}
    holding(**{name: np.zeros(3) for name in new}).save(path := tmp_path / "m.pt2")
    words = "weights", "replace", path, sharded(tmp_path / "in", new), "-o", path
    run_process(*words, "--cast", preexec_fn=capped(NOFILE=64))
    wide = {name: x.astype("f8") for name, x in new.items()}
    assert elements(pt2kit.open(path)) == as_bytes(wide)


@pytest.mark.filterwarnings("ignore:on the meta device these lose")
def test_a_graph_on_the_meta_device_is_told_to_move():
    with pytest.warns(UserWarning, match="--device meta=cpu"):
        result = graph.replace_weights(graph.move_devices(MLP, "meta"), NEW)
    result = saved(graph.move_devices(result, {"meta": "cpu"}))
    assert graph.diff(result, graph.replace_weights(MLP, NEW)).same


# Ties

TABLE = np.arange(28, dtype="f4").reshape(7, 4)
BOTH = {"embed.weight": TABLE.tobytes(), "head.weight": TABLE.tobytes()}


def assert_tied(result):
    result = saved(result)
    assert elements(result) == BOTH
    assert [group.kind for group in shared_tensors(result.tensors())] == ["tied"]


def test_a_tie_that_a_stripped_file_lost_is_suggested_and_made_again(tmp_path):
    graph.strip_weights(TIED).save(path := tmp_path / "m.pt2")
    save_file({"embed.weight": TABLE}, tmp_path / "model.safetensors")
    words = "weights", "replace", path, tmp_path, "-o", path
    advice = run(*words, exits=1).stderr.rpartition("pass ")[2]
    assert advice == "--tie 'head.weight=embed.weight'\n"
    run(*words, *shlex.split(advice))
    assert_tied(pt2kit.open(path))


@pytest.mark.parametrize("where", ["header", "index"])
def test_a_tie_that_the_checkpoint_records_is_followed(where, tmp_path):
    given, tie = {"m.embed.weight": TABLE}, {"m.head.weight": "m.embed.weight"}
    if where == "header":
        save_file(given, tmp_path / "model.safetensors", tie)
    else:
        sharded(tmp_path, given, metadata={"total_size": 112, **tie})
    options = {"prefixes": {"m.": ""}}
    for program in (TIED, saved(graph.strip_weights(TIED))):
        assert_tied(graph.replace_weights(program, tmp_path, **options))
    untied = holding(**{name: TABLE - n for n, name in enumerate(BOTH, 1)})
    result = saved(graph.replace_weights(untied, tmp_path, **options))
    assert elements(result) == BOTH and not shared_tensors(result.tensors())
    head = holding(**{"head.weight": -TABLE})
    assert replaced(head, tmp_path, **options) == {"head.weight": TABLE.tobytes()}


def test_a_tie_that_cannot_be_is_refused():
    assert "has no 'x'" in refusal(MLP, NEW, ties={"x": "net.0.bias"})
    assert "differ in" in refusal(MLP, NEW, ties={"net.2.bias": "net.0.bias"})
    program = holding(a=np.zeros(1), b=np.zeros(1))
    given = {"a": np.ones(1), "b": np.zeros(1)}
    assert "disagree" in refusal(program, given, ties={"a": "b", "b": "a"})


def test_a_slice_comes_with_the_weight_that_holds_it():
    new = arrays_of(VIEWS, np.negative)
    given = {name: x for name, x in new.items() if name != "buf_row"}
    assert replaced(VIEWS, given) == as_bytes(new)
