"""Calls, samples and guards are checked, and what torch itself writes passes."""

import pytest

import pt2kit
import pt2schema as s
from pt2kit import graph
from tests.command import run
from tests.graph.tampering import G, Tampered, found
from tests.paths import FIXTURES

FAULTS = FIXTURES / "faults"


@pytest.mark.parametrize(
    ("case", "code"),
    [
        ("bad_arg_names", "bad-forward"),
        ("bad_guard_input", "guard-mismatch"),
        ("bad_missing_argument", "missing-argument"),
        ("bad_no_such_op", "unknown-operator"),
        ("bad_sample_count", "sample-mismatch"),
    ],
)
def test_what_torch_cannot_run_has_a_finding(case, code):
    assert [finding.code for finding in graph.validate(FAULTS / f"{case}.pt2")] == [
        code
    ]
    run("validate", "--strict", FAULTS / f"{case}.pt2", exits=1)


@pytest.mark.parametrize(
    ("change", "code", "place"),
    [
        (lambda n: n["inputs"][2].update(name="bais"), "bad-argument", ".inputs[2]"),
        (lambda n: n["inputs"].append(n["inputs"][2]), "bad-argument", ".inputs[3]"),
        (
            lambda n: n["inputs"][1].update(arg={"as_int": 1}),
            "bad-argument",
            ".inputs[1].arg",
        ),
        (lambda n: n["inputs"][1].update(kind=2), "bad-argument", ".inputs[2].kind"),
        (lambda n: n["outputs"].append({"as_none": True}), "bad-result", ".outputs"),
        (
            lambda n: n.update(target="torch.ops.aten.linear"),
            "unknown-operator",
            ".target",
        ),
        (lambda n: n.update(target="os.system"), "unknown-operator", ".target"),
        (
            lambda n: n.update(target="torch.ops.aten.qr.default"),
            "missing-argument",
            ".inputs",
        ),
    ],
)
def test_a_call_must_fit_its_operator(change, code, place):
    tampered = Tampered("mlp")
    change(tampered.nodes[2])  # after a sound call of the same operator
    assert (code, f"{G}.nodes[2]{place}") in found(tampered.archive())


def put(holder, key, value):
    holder[key] = value


def spec(tampered, index):
    [held] = tampered.module["signature"]["input_specs"][index].values()
    return held


@pytest.mark.parametrize(
    ("case", "change", "code"),
    [
        ("const_input", lambda t: put(spec(t, 1), "name", "mode"), "unloadable"),
        (
            "constants",
            lambda t: put(spec(t, 2), "tensor_constant_name", "table"),
            "unloadable",
        ),
        ("multi_out", lambda t: put(t.nodes[0], "name", "getitem_2"), "unloadable"),
        ("conv_bn", lambda t: t.nodes[0]["inputs"][2].pop("kind"), "bad-argument"),
        (
            "conv_bn",
            lambda t: put(t.nodes[0]["inputs"][4], "arg", {"as_int": 1}),
            "bad-argument",
        ),
        (
            "no_grad",
            lambda t: put(t.nodes[0]["inputs"][0], "arg", {"as_int": 1}),
            "bad-argument",
        ),
        (
            "unbacked",
            lambda t: put(t.nodes[6]["inputs"][0], "arg", {"as_float": 0.5}),
            "bad-argument",
        ),
        (
            "no_grad",
            lambda t: put(t.nodes[0], "is_hop_single_tensor_return", True),
            "bad-result",
        ),
    ],
)
def test_rare_damage_that_stops_torch_has_a_warning(case, change, code):
    change(tampered := Tampered(case))
    findings = graph.validate(tampered.archive())
    assert {(x.code, x.severity) for x in findings} == {(code, "warning")}


def test_an_operator_is_looked_up_in_the_files_release():
    tampered = Tampered("mlp", "torch-2.16")
    tampered.nodes[1]["target"] = "torch.ops.aten.qr.default"
    [finding] = graph.validate(tampered.archive())
    assert finding.severity == "warning" and "torch 2.16 lacks" in finding.message


@pytest.mark.parametrize(
    "case", ["cond_size", "slice", "et_mutation", "bool_key", "extra_up"]
)
def test_every_tool_takes_what_torch_wrote(case):
    path = FAULTS / f"{case}.pt2"
    assert found(path) == []
    canonical = graph.canonicalize(path).tobytes()
    assert found(canonical) == []
    assert graph.canonicalize(canonical).tobytes() == canonical
    assert graph.diff(path, canonical).same
    assert graph.digest(path, method=2) == graph.digest(canonical, method=2)


def test_a_mutation_that_executorch_made_a_write_is_no_output():
    path = FAULTS / "et_mutation.pt2"
    [output] = graph.inspect(path).programs[0].outputs
    assert (output.kind, output.name) == ("user_output", "aten_mul_tensor")
    specs = graph.canonicalize(path).program().graph_module.signature.output_specs
    assert [spec.type for spec in specs] == ["buffer_mutation", "user_output"]


def test_a_guard_on_an_odd_key_keeps_its_digest():
    assert (
        graph.digest(FAULTS / "bool_key.pt2")
        == "af6c1fa684f51be9c3763115464ae6013a89ab38d219b274b4c323c0d87284f3"
    )


def test_calls_that_changed_alike_take_one_line(tmp_path):
    paths = tmp_path / "old.pt2", tmp_path / "new.pt2"
    for release, path in zip(("2.7", "2.13"), paths, strict=True):
        archive = pt2kit.open(FAULTS / f"bn_{release}.pt2")
        program = archive.program()
        top = program.graph_module.graph
        for name in ("second", "third"):
            again = archive.program().graph_module.graph.nodes[0]
            top.tensor_values[name] = top.tensor_values[again.outputs[0].as_tensor.name]
            again.name = again.outputs[0].as_tensor.name = name
            again.inputs[0].arg = top.outputs[0]
            top.nodes.append(again)
            top.outputs = again.outputs
        signature = program.graph_module.signature
        signature.output_specs[0].user_output.arg = top.outputs[0]
        archive.set_program(program)
        archive.save(path)
    assert run("diff", *paths, exits=1).stdout.splitlines()[3:] == [
        "~ batch_norm and 2 more: aten.batch_norm.default: cudnn_enabled True -> False"
    ]
    assert run("diff", "--all", *paths, exits=1).stdout.count("cudnn_enabled") == 3


def test_python_arithmetic_on_tensors_has_a_finding():
    tampered = Tampered("mlp")
    tampered.nodes[1]["target"] = "_operator.neg"
    assert found(tampered.archive()) == [("bad-result", f"{G}.nodes[1].outputs")]


def test_what_torch_cannot_name_or_return_has_a_finding():
    program = pt2kit.open(FIXTURES / "torch-2.13" / "mlp.pt2").program()
    module = program.graph_module
    module.signature.input_specs[0].parameter.parameter_name = "heads.class.weight"
    module.graph.outputs[0] = s.Argument(as_sym_bool=s.SymBoolArgument(as_name="b"))
    assert [path for code, path in found(program) if code == "unloadable"] == [
        "$.graph_module.signature.input_specs[0]",
        f"{G}.outputs[0]",
    ]
