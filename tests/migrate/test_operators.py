"""Operators that a target lacks, has in another form, or does not allow."""

import pytest

import pt2kit
from pt2kit import graph
from tests.graph.tampering import Tampered
from tests.migrate.support import (
    argument,
    convert,
    fixture,
    nodes_of,
    refusal,
    tensor,
    upgraded,
    written,
)
from tests.paths import FIXTURES

FAULTS = FIXTURES / "faults"
ATEN = "torch.ops.aten."
pytestmark = pytest.mark.filterwarnings("ignore::pt2kit.KernelWarning")


def calling(target, *extra):
    """The case `attention`, whose first node calls another operator."""
    changed = Tampered("attention")
    changed.nodes[0]["target"] = target
    changed.nodes[0]["inputs"] = list(extra)
    return changed.archive()


NEW_ARGUMENTS = [
    ("pad_sequence", "sequences", "padding_side", "right", "left", 5),
    ("stft", "self n_fft", "align_to_window", None, True, 7),
]


@pytest.mark.parametrize(
    ("operator", "required", "name", "default", "other", "first"), NEW_ARGUMENTS
)
def test_an_argument_that_the_target_lacks(
    operator, required, name, default, other, first
):
    def passing(value):
        variant = {bool: "as_bool", str: "as_string"}.get(type(value))
        held = {variant: value} if variant else {"as_none": True}
        inputs = [argument(each, tensor("x")) for each in required.split()]
        return calling(f"{ATEN}{operator}.default", *inputs, argument(name, held))

    def names(tree):
        return [named["name"] for named in nodes_of(tree)[0]["inputs"]]

    before = f"2.{first - 1}"
    assert names(written(passing(default), before)) == required.split()
    assert name in names(written(passing(other), f"2.{first}"))
    assert refusal(passing(other), before).endswith(
        f"node 'layer_norm' (aten.{operator}.default): the argument {name} of "
        f"aten.{operator}.default, first in torch 2.{first}"
    )


@pytest.mark.parametrize(
    ("target", "release", "reason"),
    [
        (ATEN + "rms_norm.default", "2.3", "first in torch 2.4"),
        (ATEN + "cholesky.default", "2.16", "first in torch 2.1 and last in 2.13"),
        (ATEN + "sum.dim_DimnameList", "2.14", "first in torch 2.1 and last in 2.12"),
        ("torch.ops.higher_order.invoke_subgraph", "2.5", "first in torch 2.6"),
        (ATEN + "no_such.default", "2.12", "which no release has"),
        ("_operator.truediv", "executorch-1.4", "first in torch 2.6"),
    ],
)
def test_an_operator_that_the_target_lacks(target, release, reason):
    operator = target.removeprefix("torch.ops.")
    assert refusal(calling(target), release).endswith(f"operator {operator}, {reason}")


def test_an_operator_that_the_target_has_and_cannot_load():
    loop = calling("torch.ops.higher_order.while_loop")
    assert refusal(loop, "2.6").endswith("once it is loaded, first in torch 2.7")
    assert nodes_of(written(loop, "2.7"))[0]["target"].endswith("while_loop")


@pytest.mark.parametrize(("release", "count"), [("2.9", 1), ("2.10", 2)])
def test_an_effect_loses_its_none_where_that_fails(release, count):
    changed = Tampered("mlp")
    changed.nodes[1]["target"] = "torch.ops.higher_order.with_effects"
    changed.nodes[1]["outputs"].append({"as_none": True})
    assert len(nodes_of(written(changed.archive(), release))[1]["outputs"]) == count


def test_a_no_grad_region_without_results_is_inlined():
    changed = Tampered("no_grad")
    [region] = [node for node in changed.nodes if "grad" in node["target"]]
    body = region["inputs"][1]["arg"]["as_graph"]["graph"]
    assert "wrap_with" in str(nodes_of(written(changed.archive(), "2.12")))
    region["outputs"] = body["outputs"] = []
    targets = [node["target"] for node in nodes_of(written(changed.archive(), "2.12"))]
    assert ATEN + "detach.default" in targets and region["target"] not in targets
    assert {node["target"] for node in body["nodes"]} <= set(targets)


def test_an_operator_of_torchs_own_outside_aten():
    message = refusal(FIXTURES / "faults" / "torchao_2.13.pt2", "2.4")
    assert "the operator export.access_subclass_inner_tensor.default, first" in message


def test_an_operator_that_is_passed_to_another():
    callee = argument("", {"as_operator": ATEN + "rms_norm.default"})
    archive = calling("torch.ops.higher_order.out_dtype", callee)
    assert refusal(archive, "2.3").endswith("rms_norm.default, first in torch 2.4")


def test_a_note_names_what_the_target_must_import():
    [note] = [
        n for n in convert(fixture("2.13", "custom_op"), "2.7")[1] if "loads" in n
    ]
    assert note.endswith("custom operators: 'demo.twice.default'")
    assert not any("loads" in n for n in convert(fixture("2.13", "mlp"), "2.7")[1])
    names = "input", "qmin", "qmax", "eps", "dtype"
    inputs = (argument(name, tensor("x")) for name in names)
    archive = calling("torch.ops.quantized_decomposed.choose_qparams.tensor", *inputs)
    assert (
        "torch 2.7 loads the operators of quantized_decomposed only after "
        "`import torch.ao.quantization.fx._decomposed`"
    ) in convert(archive, "2.7")[1]


def test_a_program_put_into_an_older_archive_is_checked_too():
    archive = pt2kit.open(fixture("2.3", "mlp"))
    archive.set_program(upgraded(calling(ATEN + "rms_norm.default")))
    with pytest.raises(pt2kit.ConversionError, match="rms_norm"):
        archive.tobytes()


def in_place(target, *, reads=None):
    """The MLP, with its activation replaced."""
    changed = Tampered("mlp")
    changed.nodes[1]["target"] = ATEN + target
    if reads:
        changed.nodes[1]["inputs"] = [argument("self", tensor(reads))]
    return changed


def test_an_in_place_operator_on_a_temporary_is_respelled():
    tree = written(in_place("relu_.default").archive(), "2.4")
    assert (nodes_of(tree)[1]["target"], tree["dialect"]) == (
        ATEN + "relu.default",
        "ATEN",
    )
    kept = written(in_place("relu_.default").archive(), "2.5")
    assert nodes_of(kept)[1]["target"] == ATEN + "relu_.default"


def lasting_mutations():
    yield in_place("fill_diagonal_.default"), "that has no out-of-place form"
    yield in_place("relu_.default", reads="p_net_0_weight"), "on a parameter"
    yield in_place("t_.default", reads="x"), "that reshapes a tensor"
    for view, cause in ("contiguous", "may or may not"), ("unfold", "of aten.unfold"):
        changed = in_place("relu_.default")
        changed.nodes[0]["target"] = f"{ATEN}{view}.default"
        changed.nodes[0]["inputs"] = [argument("self", tensor("x"))]
        yield changed, cause


@pytest.mark.parametrize(("changed", "cause"), list(lasting_mutations()))
def test_an_in_place_operator_that_must_stay_is_refused(changed, cause):
    message = refusal(changed.archive(), "2.4")
    assert "node 'gelu'" in message and cause in message
    assert message.endswith("first in torch 2.5")


def test_a_note_says_when_going_out_of_place_changes_the_digest():
    same = in_place("relu_.default").archive()
    for source, changes in (same, False), (FAULTS / "inplace_2.13.pt2", True):
        data, notes = convert(source, "2.4")
        assert any("digest changes" in note for note in notes) is changes
        assert (graph.digest(data) != graph.digest(source)) is changes


def branches_in_a_dict(release):
    """The case `cond` with its first branch moved into a dict argument."""
    changed = Tampered("cond", release)
    [call] = [node for node in changed.nodes if node["target"].endswith(".cond")]
    branch = call["inputs"][1]["arg"]
    call["inputs"][1]["arg"] = {"as_string_to_argument": {"then": branch}}
    return changed, branch["as_graph"]["graph"]


def test_the_checks_see_a_subgraph_in_a_dict():
    changed, branch = branches_in_a_dict("torch-2.13")
    branch["nodes"][0]["target"] = "executorch.exir.dialects.edge.ops.aten.sin.default"
    assert "an edge operator" in refusal(changed.archive(), "2.12")


def test_the_steps_see_a_subgraph_in_a_dict():
    changed, branch = branches_in_a_dict("torch-2.4")
    branch["nodes"][0]["inputs"].append(argument("out", {"as_none": []}))
    [found] = [
        named.arg
        for node in graph.walk_nodes(upgraded(changed.archive()))
        for named in node.inputs
        if named.name == "out"
    ]
    assert found.as_none is True
