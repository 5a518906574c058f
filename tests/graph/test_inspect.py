import base64
import json

import pytest

import pt2kit
from pt2kit import graph
from pt2kit.ir.operators import is_custom_operator
from tests.command import run
from tests.graph.tampering import HEAD, Tampered, payload_calling
from tests.paths import FIXTURES, case_id, corpus, quick_corpus

EDGE = FIXTURES / "executorch-1.4"


def folded(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def shown(*arguments):
    return folded(run("inspect", *arguments).stdout)


def section(lines, title):
    rest = [*lines[lines.index(title) + 1 :], ""]
    return rest[: rest.index("")]


def delegates_in(program):
    for delegate in program["delegates"]:
        yield {"backend_id": delegate["backend"], "bytes": delegate["processed_bytes"]}
        yield from delegates_in(delegate["program"])


def check_against_recorded_facts(path):
    facts = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    summary = json.loads(run("inspect", "--json", path).stdout)
    [program] = summary["programs"]
    assert program["nodes"] == facts["ops"]
    weights = {w["name"]: (w["dtype"], w["shape"]) for w in program["weights"]}
    if path.match("torch-2.1/constants.pt2"):  # a literal, which the facts leave out
        del weights["_tensor_constant0"]
    assert weights == {
        name: (tensor["dtype"], tensor["shape"])
        for name, tensor in facts["tensors"].items()
    }
    assert [file["name"] for file in summary["extra_files"]] == sorted(
        facts["extra_files"]
    )
    assert list(delegates_in(program)) == facts.get("delegates", []) + facts.get(
        "nested_delegates", []
    )
    # Old releases record a literal input by its value, or not at all.
    recorded = [name for name in facts["user_inputs"] if isinstance(name, str)]
    tensors = [port["name"] for port in program["inputs"] if port["dtype"]]
    assert tensors and tensors == recorded[: len(tensors)]
    assert "Graph signature:" in shown("--graph", path)
    assert "Outputs" in shown(path)


@pytest.mark.parametrize("path", quick_corpus()[::3], ids=case_id)
def test_fixtures_agree_with_their_facts(path):
    check_against_recorded_facts(path)


@pytest.mark.corpus
@pytest.mark.parametrize("path", corpus(), ids=case_id)
def test_the_corpus_agrees_with_its_facts(path):
    check_against_recorded_facts(path)


@pytest.mark.parametrize(
    ("release", "producer", "schema"),
    [
        ("torch-2.1", "torch 2.1 (judged by the format)", "1.0"),
        ("torch-2.13", "torch 2.13.0+cpu", "8.20"),
        ("executorch-1.4", "ExecuTorch 1.4 (judged by the format)", "5.4"),
    ],
)
def test_the_writer_and_its_own_schema_version(release, producer, schema):
    overview = section(shown(FIXTURES / release / "cond.pt2"), "Program model")
    assert overview[:2] == [f"producer {producer}", f"schema {schema}"]
    assert overview[-1] == "graph 3 nodes, and 2 in 2 subgraphs"


def test_shapes_ranges_and_guards():
    lines = shown(HEAD / "derived_dim.pt2")
    assert section(lines, "Inputs") == ["x f32[s77]", "y f32[s77 + 1]"]
    assert section(lines, "Dynamic ranges") == [
        "s77 2 or more x.shape[0]",
        "s77 + 1 3 or more y.shape[0]",
    ]
    assert section(lines, "Guard code") == [
        "L['y'].size()[0] == (1 + L['x'].size()[0])"
    ]


def test_literals_and_mutations():
    inputs = section(shown(HEAD / "const_input.pt2"), "Inputs")
    assert inputs[1:] == ["times = 3 constant input", "mode = 'mul' constant input"]
    outputs = section(shown(HEAD / "buffer_mutation.pt2"), "Outputs")
    assert outputs == ["add f32[1] buffer mutation buf_count", "mul f32[3]"]


def test_custom_operators():
    needed = section(shown(HEAD / "custom_op.pt2"), "Custom operators needed")
    assert needed == ["torch.ops.demo.twice.default"]
    assert is_custom_operator("#registered:op") and is_custom_operator("shop.helper")
    for case in ("planned_dynamic", "quantized", "delegate_several"):
        assert graph.inspect(EDGE / f"{case}.pt2").programs[0].custom_operators == []


def test_tied_weights_count_once():
    [program] = graph.inspect(HEAD / "tied.pt2").programs
    first, second = program.weights
    assert (first.sharing, first.shares_with) == ("tied", second.name)
    assert program.stored_bytes == first.bytes


def test_pickles_are_told_apart(tmp_path):
    assert section(shown(HEAD / "mlp.pt2"), "Pickled members") == [
        "data/sample_inputs/model.pt tensors only"
    ]
    t = Tampered("mlp")
    t.put("sample_inputs/model.pt", payload_calling("shop", "Batch"))
    assert section(shown(t.saved(tmp_path)), "Pickled members") == [
        "data/sample_inputs/model.pt torch would import shop.Batch"
    ]


def test_a_long_list_of_weights_is_cut_unless_all_are_asked_for(tmp_path):
    with pt2kit.open(HEAD / "mlp.pt2") as archive:
        tensors = archive.tensors()
        bias = tensors["net.0.bias"]
        archive.set_tensors({**tensors, **{f"spare{i}": bias for i in range(50)}})
        archive.save(tmp_path / "many.pt2")
    short, full = shown(tmp_path / "many.pt2"), shown("--all", tmp_path / "many.pt2")
    assert any("the largest 40; --all lists every one" in line for line in short)
    assert len(full) - len(short) == len(tensors) + 50 - 40


def test_several_programs(tmp_path):
    with (
        pt2kit.open(HEAD / "mlp.pt2") as archive,
        pt2kit.open(HEAD / "cond.pt2") as other,
    ):
        archive.add_program(other, new_name="branch")
        archive.save(path := tmp_path / "two.pt2")
    assert {"Program branch", "Program model"} <= set(shown(path))
    assert "Program model" not in shown("--program", "branch", path)
    assert shown("--graph", path).count("ExportedProgram:") == 2
    assert "branch" in run("inspect", "--program", "other", path, exits=1).stderr


def test_a_bare_program(tmp_path):
    (path := tmp_path / "model.json").write_bytes(Tampered("mlp").json())
    assert section(shown(path), "Operators") == section(
        shown(HEAD / "mlp.pt2"), "Operators"
    )


def test_what_is_delegated_and_what_is_left():
    [program] = graph.inspect(EDGE / "delegate_nested.pt2").programs
    [outer] = program.delegates
    [inner] = outer.program.delegates
    assert (outer.backend, inner.backend) == ("OuterBackend", "BackendWithCompilerDemo")
    lines = shown(EDGE / "delegate_nested.pt2")
    assert section(lines, "Delegated to BackendWithCompilerDemo") == [
        "1 aten.sin.default"
    ]
    assert section(lines, "Left on the CPU") == ["1 aten.sub.Tensor"]
    assert (
        shown("--graph", EDGE / "delegate_nested.pt2").count(
            "class lowered_module_0(torch.nn.Module):"
        )
        == 2
    )


def test_a_pickle_inside_a_delegate_is_shown(tmp_path):
    t = Tampered("delegate_nested", "executorch-1.4")
    payload = base64.b64encode(payload_calling("shop", "Batch", as_table=True))
    t.change_delegate(lambda m: m.update(original_constants=payload.decode()))
    assert section(shown(t.saved(tmp_path)), "Pickled members")[-1] == (
        "lowered_module_0: serialized_constants.pt torch would import shop.Batch"
    )


def test_the_listing():
    lines = shown("--graph", HEAD / "cond.pt2")
    assert 'def forward(self, x: "f32[3]"):' in lines
    assert (
        'getitem: "f32[3]" = torch.ops.higher_order.cond(gt, true_graph_0, false_graph_0, [x])'
        in lines
    )
    assert "class false_graph_0(torch.nn.Module):" in lines
    assert lines[-1] == "Range constraints: {}"


STEERING = "\x1b]0;title\x07\x1b[2J\r\x9b\u202e"


@pytest.mark.parametrize(
    "words", ["inspect", "inspect --graph", "inspect --json", "validate"]
)
def test_text_from_a_file_cannot_steer_the_terminal(tmp_path, words):
    t = Tampered("derived_dim")
    t.nodes[0]["target"] += STEERING
    t.nodes[0]["metadata"][
        "stack_trace"
    ] = f'File "{STEERING}", line 1, in f\n{STEERING}'
    t.program["torch_version"] += STEERING
    t.program["guards_code"] = [STEERING + "\nforged line"]
    t.program["range_constraints"][STEERING] = {"min_val": 0, "max_val": 1}
    path = t.saved(tmp_path).rename(tmp_path / STEERING)
    output = run(*words.split(), path, exits=int(words == "validate")).output
    assert "[2J" in output and "\nforged" not in output
    assert output.replace("\n", "").isprintable()
