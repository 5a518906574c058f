import json

import pytest

import pt2kit
from pt2kit import graph
from pt2kit.archive import Opaque
from tests.command import run
from tests.editing.support import (
    EDGE,
    EVERY_FIXTURE,
    HEAD,
    holds,
    programs_within,
    saved,
)
from tests.graph.tampering import Tampered, payload_calling
from tests.paths import FIXTURES, case_id

TRACES = (b"/home/user", b"make_torch", b"stack_trace", b"from_node", b'"debug_handle')


def metadata_keys(archive):
    programs = (each.program() for each in programs_within(archive))
    nodes = (node for program in programs for node in graph.walk_nodes(program))
    return {key for node in nodes for key in node.metadata}


@pytest.mark.parametrize("path", EVERY_FIXTURE, ids=case_id)
def test_no_member_keeps_a_trace_and_the_release_stays(path):
    source = pt2kit.open(path)
    stripped = graph.strip_debug(source)
    data = stripped.tobytes(None if source.release.writable else "latest")
    assert [t for t in (*TRACES, b"__main__") if holds(data, t)] == []
    result = pt2kit.open(data)
    assert metadata_keys(result) <= {"nn_module_stack"}
    assert result.release == source.release or not source.release.writable
    assert [f for f in graph.validate(result) if f.severity == "error"] == []
    assert source.program_bytes() == pt2kit.open(path).program_bytes()


def test_the_search_for_traces_finds_them_before_stripping():
    assert all(
        holds((EDGE / "delegate_nested.pt2").read_bytes(), trace)
        for trace in (b"/home/user", b"stack_trace", b'"debug_handle')
    )


def test_module_stacks_keep_their_paths_and_lose_their_packages():
    program = graph.strip_debug(pt2kit.open(HEAD / "attention.pt2")).program()
    assert program.graph_module.graph.nodes[0].metadata == {
        "nn_module_stack": "L__self__,,Model;"
        "L__self__norm,norm,torch.nn.modules.normalization.LayerNorm"
    }


def test_options_choose_what_stays(tmp_path):
    case = Tampered("mlp")
    case.nodes[0]["metadata"]["custom"] = '{"stream": 1}'
    case.module["metadata"] = {"custom": '{"by": "someone"}'}
    source, out = case.saved(tmp_path), tmp_path / "out.pt2"
    run("edit", source, out, "--strip-modules")
    assert metadata_keys(pt2kit.open(out)) == set()
    assert b"someone" not in out.read_bytes()
    run("edit", source, out, "--strip-debug", "--keep-metadata", "custom")
    assert metadata_keys(pt2kit.open(out)) == {"nn_module_stack", "custom"}
    assert b"someone" in out.read_bytes()


@pytest.mark.parametrize("folder", ["/home/user/project/", "C:\\Users\\user\\src\\"])
def test_an_assertion_loses_the_folder_in_its_message(folder):
    case = Tampered("unbacked")
    check = next(node for node in case.nodes if "_assert_scalar" in node["target"])
    check["inputs"][1]["arg"] = {"as_string": f"u0 / 2 >= 0 at {folder}model.py:7"}
    program = graph.strip_debug(pt2kit.open(case.archive())).program()
    assert "'u0 / 2 >= 0 at model.py:7'" in "\n".join(graph.listing(program))


@pytest.mark.parametrize(
    ("member", "remedy"),
    [
        ("extra/run.json", ["--remove-extra", "run.json"]),
        ("data/aotinductor/model/a.cpp", ["--remove-member", "data/aotinductor"]),
    ],
)
def test_a_folder_left_in_another_member_is_refused(tmp_path, member, remedy):
    case = Tampered("mlp")
    top = case.name.partition("/")[0]
    case.members[f"{top}/{member}"] = b'{"log": "/home/user/runs/1"}'
    source, out = case.saved(tmp_path), tmp_path / "out.pt2"
    refusal = run("edit", source, out, "--strip-debug", exits=1).stderr
    assert f"{member.removeprefix('extra/')}' names '/home/user'" in refusal
    assert not out.exists()
    allowed = run("edit", source, out, "--strip-debug", "--allow-leaks")
    assert "warning" in allowed.stderr
    run("edit", source, out, "--strip-debug", *remedy)
    assert b"/home/user" not in out.read_bytes()


def test_a_windows_folder_is_found_as_json_spells_it():
    case = Tampered("mlp")
    case.nodes[0]["metadata"]["stack_trace"] = r'File "C:\Users\me\m.py", line 1, in f'
    archive = pt2kit.open(case.archive())
    archive.extra_files["a"] = json.dumps(r"C:\Users\meredith").encode()
    graph.strip_debug(archive)
    archive.extra_files["a"] = json.dumps(r"C:\Users\me\data").encode()
    with pytest.raises(pt2kit.Error, match="the extra file 'a' names"):
        graph.strip_debug(archive)


@pytest.mark.parametrize("release", ["torch-2.4", "torch-2.8", "torch-2.13"])
def test_sample_inputs_go(release):
    source = pt2kit.open(FIXTURES / release / "mlp.pt2")
    secret = source.sample_inputs()[0][0].tobytes()
    data = graph.strip_sample_inputs(source).tobytes()
    assert holds(source.tobytes(), secret)
    assert not holds(data, secret)
    assert pt2kit.open(data).sample_inputs() is None
    assert pt2kit.open(data).program_bytes() == source.program_bytes()


def test_losing_the_guard_code_is_said(tmp_path):
    arguments = (tmp_path / "out.pt2", "--strip-sample-inputs")
    assert "guard code" in run("edit", HEAD / "derived_dim.pt2", *arguments).stderr
    assert run("edit", HEAD / "mlp.pt2", *arguments).stderr == ""


def described(archive):
    weights = graph.list_weights(archive)
    return [(w.name, w.kind, w.tensor.dtype, w.tensor.shape) for w in weights]


@pytest.mark.parametrize(
    "path",
    [p for p in EVERY_FIXTURE if p.stem in ("tied", "views", "constants", "dtypes")]
    + sorted(EDGE.glob("delegate_*.pt2")),
    ids=case_id,
)
@pytest.mark.filterwarnings("ignore:removed what .* compiled")
def test_weights_go_and_their_descriptions_stay(path):
    source = pt2kit.open(path)
    secrets = [w.tensor.tobytes() for w in graph.list_weights(source)]
    result = saved(graph.strip_weights(source))
    assert described(result) == described(saved(source))
    assert not any(w.tensor.has_data for w in graph.list_weights(result))
    data = result.tobytes()
    assert not any(holds(data, secret) for secret in secrets if len(secret) > 32)
    assert all(w.tensor.has_data for w in graph.list_weights(source))


def test_a_delegate_loses_the_weights_that_were_compiled_into_it():
    source = pt2kit.open(EDGE / "delegate_xnnpack.pt2")
    assert any(each.named_data.buffers for each in source.delegates())
    with pytest.warns(UserWarning, match="removed what 'XnnpackBackend' compiled"):
        stripped = saved(graph.strip_weights(source))
    for delegate in stripped.delegates():
        assert (delegate.processed_bytes, delegate.named_data) == (b"", None)
        assert delegate.backend_id == "XnnpackBackend"


@pytest.mark.parametrize("path", [HEAD / "views.pt2", EDGE / "cond.pt2"], ids=case_id)
def test_stripping_keeps_the_digest(path):
    source = pt2kit.open(path)
    shared = saved(graph.strip_sample_inputs(graph.strip_debug(source)))
    assert graph.digest(shared) == graph.digest(source)
    bare = saved(graph.strip_weights(shared))
    assert graph.digest(bare, graph_only=True) == graph.digest(source, graph_only=True)
    assert [f for f in graph.validate(bare) if f.severity == "error"] == []


def test_pickled_weights_go_too():
    source = pt2kit.open(HEAD / "mlp.pt2")
    tensors = source.tensors()
    name, shape = next((key, tensor.shape) for key, tensor in tensors.items())
    pickled = Opaque(payload_calling("private", "Quantized"), is_param=True)
    del tensors[name]
    source.set_tensors(tensors)
    source.set_opaque({name: pickled, "queue": pickled})
    with pytest.warns(UserWarning, match="removed custom objects.*'queue'"):
        result = saved(graph.strip_weights(source))
    assert not holds(result.tobytes(), b"Quantized")
    assert result.tensors()[name].shape == shape
