"""Old programs arrive in the current schema's types, with its meaning."""

import gc
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pt2kit
import pt2schema as s
from pt2kit import graph, migrate
from pt2kit.migrate.json_program import JsonProgram
from pt2kit.migrate.writing import write_program
from pt2schema._collector import collector_paused
from tests.graph.tampering import Tampered
from tests.migrate.support import (
    TORCH_FIXTURES,
    argument,
    convert,
    fixture,
    tensor,
    text_of,
    upgraded,
)
from tests.paths import FIXTURES, case_id

OLD = ["2.1", "2.2", "2.3", "2.4", "2.5", "2.6"]


def higher_order(program):
    nodes = program.graph_module.graph.nodes
    [node] = [n for n in nodes if n.target.startswith("torch.ops.higher_order.")]
    return node


@pytest.mark.parametrize("path", TORCH_FIXTURES, ids=case_id)
def test_an_upgraded_program_is_of_the_current_schema(path):
    program = upgraded(path)
    version = program.schema_version
    assert (version.major, version.minor) == s.SCHEMA_VERSION
    assert [f for f in graph.validate(program) if f.severity == "error"] == []


@pytest.mark.parametrize("release", OLD)
def test_a_tuple_of_one_is_told_from_a_bare_tensor(release):
    node = higher_order(upgraded(fixture(release, "cond")))
    assert [output.type for output in node.outputs] == ["as_tensor"]
    assert node.is_hop_single_tensor_return is (release == "2.1")


def test_a_list_of_results_becomes_one_output_each():
    old = Tampered("map_rows", "torch-2.6")
    old.nodes[0]["outputs"][0]["as_tensors"].append({"name": "second"})
    node = higher_order(migrate.read_program(old.json()))
    assert [output.as_tensor.name for output in node.outputs] == ["getitem", "second"]
    assert node.is_hop_single_tensor_return is False


@pytest.mark.parametrize("release", OLD)
def test_map_takes_two_lists(release):
    node = higher_order(upgraded(fixture(release, "map_rows")))
    assert node.target == "torch.ops.higher_order.map_impl"
    assert [n.arg.type for n in node.inputs] == ["as_graph", "as_tensors", "as_tensors"]


@pytest.mark.parametrize("release", OLD[1:])
def test_constant_inputs_have_names(release):
    specs = upgraded(fixture(release, "const_input")).graph_module.signature.input_specs
    constants = [spec.constant_input for spec in specs[1:]]
    assert [constant.value.value for constant in constants] == [3, "mul"]
    assert len({constant.name for constant in constants} - {""}) == 2


def test_a_bool_written_as_an_int_is_a_bool():
    old = Tampered("const_input", "torch-2.5")
    old.module["signature"]["input_specs"][1]["constant_input"]["value"][
        "as_int"
    ] = True
    spec = upgraded(old.archive()).graph_module.signature.input_specs[1]
    assert spec.constant_input.value == s.ConstantValue.create(as_bool=True)


@pytest.mark.parametrize(
    ("release", "bound"),
    [("2.2", 2**63 - 2), ("2.4", 2**63 - 2), ("2.5", float("inf")), ("2.6", None)],
)
def test_an_open_range_is_none(release, bound):
    old = Tampered("dynamic", f"torch-{release}")
    old.program["range_constraints"]["s0"]["max_val"] = bound
    expected = {"s0": s.RangeConstraint(min_val=2, max_val=None)}
    assert upgraded(old.archive()).range_constraints == expected


def test_expressions_are_respelled_but_not_the_keys_of_ranges():
    program = upgraded(fixture("2.5", "derived_dim"))
    [size] = program.graph_module.graph.tensor_values["y"].sizes
    symbol = "Symbol('s0', positive=True, integer=True)"
    assert size.as_expr.expr_str == f"Add({symbol}, Integer(1))"
    assert list(program.range_constraints) == ["s0", "s0 + 1"]


@pytest.mark.parametrize("release", ["2.1", "2.2"])
def test_data_dependent_symbols_are_renamed(release):
    program = upgraded(fixture(release, "unbacked"))
    size = program.graph_module.graph.tensor_values["nonzero"].sizes[0]
    assert size.as_expr.expr_str == "Symbol('u4', integer=True)"
    assert program.range_constraints["u4"].max_val == 6


def test_flash_attention_on_the_cpu_gets_its_own_operator():
    nodes = upgraded(fixture("2.2", "attention")).graph_module.graph.nodes
    [node] = [node for node in nodes if "flash" in node.target]
    assert node.target.endswith("_flash_attention_for_cpu.default")
    assert len(node.outputs) == 2


def test_the_literal_inside_the_json_of_2_1_is_a_constant():
    with pt2kit.open(fixture("2.1", "constants")) as archive:
        specs = archive.program().graph_module.signature.input_specs
        literal = archive.tensors()[specs[2].tensor_constant.tensor_constant_name]
        np.testing.assert_array_equal(literal.numpy(), [1, 2, 3])
    assert specs[3].type == "user_input"


def test_a_literal_inside_a_branch_of_2_1_is_passed_to_both():
    old = Tampered("cond", "torch-2.1")
    payload = Tampered("constants", "torch-2.1").graph["constants"]
    branch = old.nodes[2]["inputs"][1]["arg"]["as_graph"]["graph"]
    branch["constants"] = payload
    branch["nodes"][0]["inputs"] = [argument("self", tensor("_tensor_constant0"))]
    assert graph.validate(convert(old.archive(), "latest")[0]) == []
    _, *branches, operands = higher_order(upgraded(old.archive())).inputs
    assert [len(b.arg.as_graph.graph.inputs) for b in branches] == [2, 2]
    assert len(operands.arg.as_tensors) == 2


def test_equal_dimensions_of_2_1_share_a_symbol():
    old = Tampered("map_rows", "torch-2.1")
    for name, symbol in ("arg0_1", "s0"), ("arg1_1", "s1"):
        size = {"as_expr": {"expr_str": symbol, "hint": 2}, "as_int": None}
        old.graph["tensor_values"][name]["meta"]["sizes"][-1] = size
    old.program["equality_constraints"] = [[["arg0_1", 1], ["arg1_1", 0]]]
    old.program["range_constraints"] = {
        "s0": {"min_val": 2, "max_val": 9},
        "s1": {"min_val": 4, "max_val": 20},
    }
    program = migrate.read_program(old.json())
    values = program.graph_module.graph.tensor_values
    assert values["arg0_1"].sizes[1] == values["arg1_1"].sizes[0]
    assert program.range_constraints == {"s0": s.RangeConstraint(min_val=4, max_val=9)}


def test_the_signature_of_2_1_with_a_mutation_and_gradients():
    old = Tampered("buffer_mutation", "torch-2.1")
    old.graph["outputs"] += [tensor("add"), tensor("mul")]
    old.module["signature"]["backward_signature"] = {
        "gradients_to_parameters": {"add": "weight"},
        "gradients_to_user_inputs": {"mul": "arg1_1"},
        "loss_output": "mul",
    }
    specs = migrate.read_program(old.json()).graph_module.signature.output_specs
    assert [spec.type for spec in specs] == [
        "buffer_mutation",
        "loss_output",
        "gradient_to_parameter",
        "gradient_to_user_input",
    ]


def test_a_null_variant_inside_a_string_is_text():
    old = Tampered("mlp", "torch-2.2")
    old.nodes[0]["metadata"]["note"] = text = '{"as_none": null, "as_int": null}'
    assert upgraded(old.archive()).graph_module.graph.nodes[0].metadata["note"] == text


@pytest.mark.parametrize("release", ["2.1", "2.2"])
def test_reformatted_json_reads_the_same(release):
    data = text_of(fixture(release, "unbacked"))
    compact = json.dumps(json.loads(data), sort_keys=True, separators=(",", ":"))
    assert migrate.read_program(compact.encode()) == migrate.read_program(data)


def test_a_nightly_that_already_has_newer_forms_reads_the_same():
    nightly = Tampered("cond", "torch-2.7")
    nightly.program["schema_version"]["minor"] = 4
    assert upgraded(nightly.archive()) == upgraded(fixture("2.7", "cond"))


def test_executorch_s_dtype_numbers_become_torch_s():
    old = Tampered("planned", "executorch-1.4")
    node = next(node for node in old.nodes if node["target"] == "memory.alloc")
    node["inputs"][0]["arg"]["as_string"] = "(4, 4);15"
    old.graph["tensor_values"]["x"]["dtype"] = 16
    top = upgraded(old.archive()).graph_module.graph
    assert top.tensor_values["x"].dtype is s.ScalarType.FLOAT8E4M3FN
    assert top.nodes[old.nodes.index(node)].inputs[0].arg.as_string == "(4, 4);30"
    again = json.loads(text_of(convert(old.archive(), "executorch-1.4")[0]))
    assert again == old.program


def test_a_newer_major_version_is_named():
    newer = Tampered("mlp")
    newer.program["schema_version"] = {"major": 99, "minor": 1}
    with pytest.raises(pt2kit.FormatError, match=r"schema version 99\.1 is a major"):
        upgraded(newer.archive())


def test_a_misshapen_old_program_is_refused_with_the_place():
    old = Tampered("mlp", "torch-2.4")
    old.nodes[1]["inputs"] = 7
    place = r"\$\.graph_module\.graph\.nodes\[1\]\.inputs: expected List\[NamedArgument\], found int 7"
    with pytest.raises(pt2kit.FormatError, match=place):
        upgraded(old.archive())


def slots(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            if value[key] is not None:
                yield value, key
                yield from slots(value[key])


DAMAGED = [
    *(fixture(r, case) for r in OLD[:5] for case in ("constants", "map_rows")),
    fixture("2.1", "unbacked"),
    fixture("2.5", "derived_dim"),
    fixture("2.13", "derived_dim"),
    fixture("executorch-1.4", "planned_dynamic"),
    fixture("executorch-1.4", "delegate_xnnpack"),
]
JUNK = [None, True, -1, 1e400, "", "s0 +", [], [[]], [None], {}, {"as_int": 1}]


@settings(max_examples=200)
@given(st.sampled_from(DAMAGED), st.randoms(use_true_random=False))
def test_damage_anywhere_is_a_refusal_or_harmless(path, random):
    tree = json.loads(text_of(path))
    holder, key = random.choice(list(slots(tree)))
    holder[key] = random.choice(JUNK)
    if random.random() < 0.3:
        del holder[key]
    data = json.dumps(tree).encode()
    target = random.choice([r for r in migrate.RELEASES if r.writable])
    try:
        program = migrate.read_program(data)
        result = write_program(program, target, migrate.detect_release(data))
    except pt2kit.Error:
        return
    assert migrate.detect_release(result.data) == target


@pytest.mark.parametrize("release", ["torch-2.1", "torch-2.3", "executorch-1.4"])
def test_the_old_tree_is_freed_without_the_collector(release):
    archive = pt2kit.open(FIXTURES / release / "cond.pt2")
    archive.program()
    gc.collect()
    with collector_paused():
        archive.program()
        assert not any(isinstance(each, JsonProgram) for each in gc.get_objects())
