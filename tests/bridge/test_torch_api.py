"""`save`, `load`, `from_torch` and `to_torch`, as a user of torch's own would call them."""

import gc
import gzip
import inspect
import io
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from torch import nn

import pt2kit
import pt2kit.torch
from proofs.live.likeness import describe
from proofs.live.round_trip import saved
from pt2kit.graph import validate
from tests.archive.support import MLP, PROGRAM, altered
from tests.bridge.programs import changed, export, fixture, reloaded
from tests.paths import case_id, quick_corpus
from tests.torch_support import assert_runs, register_demo_operators, torch_load

pytestmark = pytest.mark.torch

X = torch.ones(1, 2)


@pytest.fixture(scope="module")
def mlp():
    return pt2kit.torch.load(fixture("mlp"))


@pytest.mark.parametrize("name", ["save", "load"])
def test_takes_the_arguments_of_torchs_own(name):
    ours = inspect.signature(getattr(pt2kit.torch, name)).parameters
    for theirs in inspect.signature(getattr(torch.export, name)).parameters.values():
        assert (ours[theirs.name].kind, ours[theirs.name].default) == (
            theirs.kind,
            theirs.default,
        )


def test_paths_and_buffers(mlp, tmp_path):
    buffer = io.BytesIO()
    for target in tmp_path / "a.pt2", str(tmp_path / "b.pt2"), buffer:
        pt2kit.torch.save(mlp, target)
        assert_runs(pt2kit.torch.load(target), fixture("mlp"))
    assert validate(buffer.getvalue()) == []
    with pytest.raises(FileNotFoundError):
        pt2kit.torch.load(tmp_path / "absent.pt2")


def test_the_wrong_kind_of_object_is_named(mlp):
    with pytest.raises(TypeError, match=r"torch.export.export"):
        pt2kit.torch.save(nn.Linear(1, 1), io.BytesIO())
    with pytest.raises(TypeError, match=r"pt2kit.open"):
        pt2kit.torch.to_torch(fixture("mlp"))


def test_in_memory_with_an_edit_between(mlp):
    archive = pt2kit.torch.from_torch(mlp)
    assert describe(pt2kit.torch.to_torch(archive)) == describe(mlp)
    program = archive.program()
    program.graph_module.graph.nodes[1].target = "torch.ops.aten.zeros_like.default"
    archive.set_program(program)
    result = pt2kit.torch.to_torch(archive).module()(torch.ones(3, 4))
    assert torch.equal(result[0], mlp.state_dict["net.2.bias"])


def test_extra_files_of_text_and_bytes(mlp):
    archive = saved(mlp, extra_files={"note": "größe", "blob": b"\xff\x00", "raw": "a"})
    found = {"raw": b""}
    pt2kit.torch.load(archive, extra_files=found)
    assert found == {"note": "größe", "blob": b"\xff\x00", "raw": b"a"}
    theirs = {"note": ""}
    torch_load(saved(mlp, extra_files={"note": "größe"}), extra_files=theirs)
    assert theirs == {"note": "größe"}


@pytest.mark.parametrize("protocol", [2, 4])
def test_the_pickle_protocol_reaches_the_sample_inputs(mlp, protocol):
    archive = pt2kit.torch.from_torch(mlp, pickle_protocol=protocol)
    assert bytes([0x80, protocol]) in archive.sample_inputs_bytes()[:100]
    torch.testing.assert_close(
        pt2kit.torch.to_torch(archive).example_inputs, mlp.example_inputs
    )


def test_opset_versions_are_saved_and_checked(mlp):
    archive = saved(mlp, opset_version={"demo": 3})
    aten = pt2kit.open(archive).program().opset_version["aten"]
    pt2kit.torch.load(
        archive, expected_opset_version={"demo": 3, "aten": aten, "other": 1}
    )
    with pytest.raises(
        pt2kit.torch.OpsetError, match=r"version 3 of the opset 'demo'.* 4 is"
    ):
        pt2kit.torch.load(archive, expected_opset_version={"demo": 4})
    future = saved(mlp, opset_version={"aten": aten + 1})
    with pytest.raises(pt2kit.torch.OpsetError, match="Upgrade torch"):
        pt2kit.torch.load(future)
    assert_runs(
        pt2kit.torch.load(future, expected_opset_version={"aten": aten + 1}),
        fixture("mlp"),
    )


def test_a_program_may_have_any_name(mlp):
    alone = saved(mlp, name="größe 2")
    assert_runs(pt2kit.torch.load(alone), fixture("mlp"))
    archive = pt2kit.open(alone)
    archive.add_program(pt2kit.open(fixture("cond")), new_name="branch")
    assert_runs(pt2kit.torch.load(archive.tobytes(), name="branch"), fixture("cond"))
    with pytest.raises(pt2kit.Error, match=r"several programs.*'branch', 'größe 2'"):
        pt2kit.torch.load(archive.tobytes())


def with_layer(name):
    layers = nn.ModuleDict({name: nn.Linear(2, 2)})
    return export(lambda self, x: self.layers[name](x), X, layers=layers)


def module_paths(program):
    [node] = (node for node in program.graph.nodes if node.op == "call_function")
    return [path for path, _ in node.meta["nn_module_stack"].values()]


@pytest.mark.parametrize(
    "name",
    [
        "a,b;c",
        "größe",
        "f(x",
        "a]",
        "%2C",
        "__x__",
        r"\sigma(x)",
        "a b",
        "it's",
        'a"b',
        "a\\b",
    ],
)
def test_any_module_name_round_trips_and_torch_loads_it(name):
    program = with_layer(name)
    loaded = reloaded(program)
    assert module_paths(loaded) == module_paths(program)
    assert f"layers.{name}" in module_paths(loaded)
    assert torch_load(saved(program)).state_dict.keys() == program.state_dict.keys()
    if not set(name) & set('"\\'):  # which fx itself cannot write into code
        assert torch.equal(torch.export.unflatten(loaded)(X), program.module()(X))


def test_missing_operators_are_all_named_at_once():
    def rename(program):
        [*_, branch] = (
            n for n in program.graph_module.graph.nodes if "cond" in n.target
        )
        program.graph_module.graph.nodes[0].target = "torch.ops.mylib.first.default"
        branch.inputs[1].arg.as_graph.graph.nodes[
            0
        ].target = "torch.ops.mylib.second.out"
        branch.inputs[2].arg.as_graph.graph.nodes[0].target = "#plugin:third"

    with pytest.raises(
        pt2kit.torch.MissingOperatorError, match=r"first.*second.*third"
    ) as caught:
        pt2kit.torch.load(changed("cond", rename))
    assert len(caught.value.operators) == 3


def test_saving_twice_gives_the_same_bytes(mlp, tmp_path):
    for name in "one.pt2", "two.pt2":
        pt2kit.torch.save(mlp, tmp_path / name)
    assert (tmp_path / "one.pt2").read_bytes() == (tmp_path / "two.pt2").read_bytes()
    assert saved(reloaded(mlp)) == saved(mlp)


def test_saving_for_an_older_release(mlp):
    archive = saved(mlp, release="2.7")
    assert pt2kit.open(archive).release == "2.7"
    assert_runs(archive, fixture("mlp"))


@pytest.mark.parametrize("case", quick_corpus("torch-*/*.pt2"), ids=case_id)
def test_fixtures_of_every_release_load_and_run(case):
    register_demo_operators()
    assert_runs(pt2kit.torch.load(case), case)


def test_threads_load_and_save_at_once():
    cases = [fixture(name) for name in ("dynamic", "unbacked", "cond", "tied")] * 2
    expected = [saved(pt2kit.torch.load(case)) for case in cases]
    start = threading.Barrier(len(cases))

    def work(case):
        start.wait()
        return {saved(pt2kit.torch.load(case)) for _ in range(5)}

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(len(cases)) as pool:
            assert list(pool.map(work, cases)) == [{data} for data in expected]
    finally:
        sys.setswitchinterval(interval)
    assert gc.isenabled()


def test_loading_leaves_the_callers_modes_alone(mlp):
    with torch.device("meta"), torch.no_grad():
        loaded = pt2kit.torch.load(fixture("mlp"))
    assert describe(loaded) == describe(mlp)


SCRIPT = """
import io, sys
from concurrent.futures import ThreadPoolExecutor
import pt2kit.torch

def work(path):
    pt2kit.torch.save(pt2kit.torch.load(path), io.BytesIO())

with ThreadPoolExecutor(4) as pool:
    list(pool.map(work, sys.argv[1:]))
print("executorch" in sys.modules)
"""


def test_the_first_loads_of_a_process_may_race():
    paths = map(fixture, ("dynamic", "unbacked", "cond", "mlp"))
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, *paths], capture_output=True, text=True
    )
    assert (done.stdout, done.returncode) == ("False\n", 0), done.stderr


def test_torchs_serde_is_never_called():
    files = set()
    sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
    try:
        for case in "dynamic", "cond", "constants":
            saved(pt2kit.torch.load(fixture(case)))
    finally:
        sys.setprofile(None)
    assert any("deserialize" in name for name in files)
    assert not [name for name in files if "serde" in name or "pt2_archive" in name]


@pytest.mark.parametrize(
    "options",
    [
        {"opset_version": 17},
        {"opset_version": {"aten": "10"}},
        {"extra_files": ["a"]},
        {"extra_files": {"a": {}}},
    ],
)
def test_a_callers_mistake_in_saving_names_the_argument(mlp, options):
    with pytest.raises(TypeError, match=next(iter(options))):
        saved(mlp, **options)


def test_a_callers_mistake_in_loading_names_the_argument():
    for options in {"expected_opset_version": 10}, {"extra_files": ["a"]}:
        with pytest.raises(TypeError, match=next(iter(options))):
            pt2kit.torch.load(fixture("mlp"), **options)
    with pytest.raises(pt2kit.Error, match=r"map_location\(storage, location\)"):
        pt2kit.torch.load(fixture("mlp"), map_location=lambda storage: storage)


def test_a_stream_that_cannot_rewind_and_a_path_as_a_name(mlp, tmp_path):
    with gzip.open(tmp_path / "model.gz", "wb") as stream:
        pt2kit.torch.save(mlp, stream, extra_files={Path("notes", "a"): "x"})
    archive = pt2kit.open(gzip.decompress((tmp_path / "model.gz").read_bytes()))
    assert dict(archive.extra_files) == {"notes/a": b"x"}


@pytest.mark.filterwarnings("ignore::pt2kit.FormatWarning")
def test_an_unknown_field_stops_a_load_only_if_it_names_a_value():
    def newer(held):
        def change(tree):
            tree["schema_version"]["minor"] = 99
            tree["graph_module"]["graph"]["nodes"][1]["later"] = held

        return io.BytesIO(altered(MLP, {PROGRAM: change}))

    assert pt2kit.torch.load(newer("red")).graph.find_nodes(op="output")
    with pytest.raises(pt2kit.FormatError, match=r"nodes\[1\]\.later"):
        pt2kit.torch.load(newer({"name": "linear"}))
