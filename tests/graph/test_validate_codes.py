import json
import re

import pytest

import pt2schema as s
from pt2kit.tools.validate import CODES
from tests.graph.tampering import SPECS, G, Tampered, found, named, payload_calling
from tests.paths import ROOT, case_id, quick_corpus

CALL = "$.graph_module.module_call_graph[0].signature"


def first_argument(node):
    return node["inputs"][0]["arg"]


def branch(t):
    return t.nodes[2]["inputs"][1]["arg"]["as_graph"]["graph"]


def root_call(t):
    return t.module["module_call_graph"][0]["signature"]


def specs(t, side):
    return t.module["signature"][f"{side}_specs"]


def change_config(t, **changes):
    config = json.loads(t.members[named(t.members, "weights_config.json")])
    config["config"]["net.0.bias"]["tensor_meta"].update(changes)
    t.put("weights_config.json", json.dumps(config).encode())


def make_meta(t):
    change_config(t, device={"type": "meta", "index": None})
    t.put("weight_1", b"")


def quote_a_string_input(t):
    specs(t, "input")[2]["constant_input"]["value"] = {"as_string": "it's"}
    t.graph["inputs"][2] = {"as_string": "it's"}


def quote_a_key(t):
    root_call(t)["in_spec"] = root_call(t)["in_spec"].replace("scale", "it's")


def make_newer(t):
    t.program["schema_version"]["minor"] = s.SCHEMA_VERSION[1] + 1
    t.nodes[0]["novelty"] = 1


ENUM_KEYED = {
    "type": "builtins.dict",
    "context": '[{"__enum__": true, "fqn": "shop:Kind", "name": "A"}]',
    "children_spec": [{"type": None, "context": None, "children_spec": []}],
}
# The case, the damage done to it, and the one finding that must follow.
FAULTS = [
    ("const_input", quote_a_string_input, "text-in-code", f"{SPECS}.input_specs[2]"),
    ("kwargs_pytree", quote_a_key, "text-in-code", f"{CALL}.in_spec"),
    ("mlp", lambda t: t.nodes[1].pop("target"), "schema", f"{G}.nodes[1]"),
    ("mlp", make_newer, "unknown-field", f"{G}.nodes[*].novelty"),
    (
        "mlp",
        lambda t: t.nodes.insert(1, t.nodes[0]),
        "duplicate-value",
        f"{G}.nodes[1].outputs[0]",
    ),
    (
        "mlp",
        lambda t: t.nodes.insert(0, t.nodes.pop(1)),
        "use-before-definition",
        f"{G}.nodes[0].inputs[0].arg",
    ),
    ("mlp", lambda t: t.nodes.pop(), "undefined-value", f"{G}.outputs[0]"),
    (
        "cond",
        lambda t: first_argument(branch(t)["nodes"][0]).update(
            as_tensor={"name": "gt"}
        ),
        "undefined-value",
        f"{G}.nodes[2].inputs[1].arg.as_graph.graph.nodes[0].inputs[0].arg",
    ),
    (
        "mlp",
        lambda t: t.nodes[1]["inputs"][0].update(
            arg={"as_sym_int": {"as_name": "linear"}}
        ),
        "wrong-kind",
        f"{G}.nodes[1].inputs[0].arg",
    ),
    (
        "mlp",
        lambda t: t.graph["tensor_values"].pop("linear"),
        "missing-metadata",
        f"{G}.nodes[0].outputs[0]",
    ),
    (
        "unbacked",
        lambda t: t.graph["sym_bool_values"].pop("ge"),
        "missing-metadata",
        f"{G}.nodes[3].outputs[0]",
    ),
    (
        "mlp",
        lambda t: t.graph["tensor_values"]["linear"]["strides"].pop(),
        "bad-metadata",
        f'{G}.tensor_values["linear"]',
    ),
    (
        "multi_out",
        lambda t: t.graph.update(is_single_tensor_return=True),
        "bad-metadata",
        f"{G}.is_single_tensor_return",
    ),
    (
        "mlp",
        lambda t: t.nodes[0].update(target="print(1)"),
        "bad-name",
        f"{G}.nodes[0].target",
    ),
    (
        "mlp",
        lambda t: t.nodes[0]["inputs"][0].update(name="a=1,b"),
        "bad-name",
        f"{G}.nodes[0].inputs[0].name",
    ),
    (
        "mlp",
        lambda t: root_call(t).update(forward_arg_names=["x=exit()"]),
        "bad-name",
        f"{CALL}.forward_arg_names[0]",
    ),
    (
        "mlp",
        lambda t: specs(t, "input").pop(0),
        "signature-mismatch",
        f"{SPECS}.input_specs",
    ),
    (
        "mlp",
        lambda t: specs(t, "output")[0]["user_output"].update(
            arg={"as_tensor": {"name": "linear"}}
        ),
        "signature-mismatch",
        f"{SPECS}.output_specs[0]",
    ),
    (
        "const_input",
        lambda t: specs(t, "input")[1]["constant_input"].update(value={"as_int": 4}),
        "signature-mismatch",
        f"{SPECS}.input_specs[1]",
    ),
    (
        "buffer_mutation",
        lambda t: specs(t, "output")[0]["buffer_mutation"].update(buffer_name="other"),
        "signature-mismatch",
        f"{SPECS}.output_specs[0]",
    ),
    (
        "multi_out",
        lambda t: root_call(t).update(out_spec=root_call(t)["in_spec"]),
        "signature-mismatch",
        f"{CALL}.out_spec",
    ),
    (
        "mlp",
        lambda t: root_call(t).update(in_spec="[1"),
        "bad-treespec",
        f"{CALL}.in_spec",
    ),
    (
        "mlp",
        lambda t: root_call(t).update(out_spec=json.dumps([1, ENUM_KEYED])),
        "treespec-import",
        f"{CALL}.out_spec",
    ),
    (
        "dynamic",
        lambda t: t.program["range_constraints"].clear(),
        "missing-range",
        f'{G}.tensor_values["x"].sizes[0]',
    ),
    (
        "dynamic",
        lambda t: t.program["range_constraints"]["s77"].update(min_val=65),
        "empty-range",
        '$.range_constraints["s77"]',
    ),
    (
        "unbacked",
        lambda t: t.graph["sym_bool_values"]["ge"]["as_expr"].update(expr_str="exit()"),
        "bad-expression",
        f'{G}.sym_bool_values["ge"]',
    ),
    (
        "mlp",
        lambda t: t.program.update(guards_code=["exit()"]),
        "bad-guard",
        "$.guards_code[0]",
    ),
    (
        "mlp",
        lambda t: t.nodes[0]["metadata"].update(nn_module_stack="k,a;b,m.C"),
        "unloadable-module-name",
        f'{G}.nodes[0].metadata["nn_module_stack"]',
    ),
    (
        "mlp",
        lambda t: specs(t, "input")[0]["parameter"].update(parameter_name="gone"),
        "missing-weight",
        f"{SPECS}.input_specs[0]",
    ),
    (
        "mlp",
        lambda t: t.members.pop(named(t.members, "weight_1")),
        "weight-storage",
        f"{SPECS}.input_specs[1]",
    ),
    (
        "mlp",
        lambda t: t.put("weight_1", b"1234"),
        "weight-storage",
        f"{SPECS}.input_specs[1]",
    ),
    (
        "mlp",
        lambda t: change_config(t, storage_offset={"as_int": 1}),
        "weight-storage",
        f"{SPECS}.input_specs[1]",
    ),
    (
        "mlp",
        lambda t: change_config(t, dtype=4),
        "weight-mismatch",
        f"{SPECS}.input_specs[1]",
    ),
    (
        "mlp",
        lambda t: change_config(t, sizes=[{"as_int": 1}]),
        "weight-mismatch",
        f"{SPECS}.input_specs[1]",
    ),
    (
        "mlp",
        lambda t: t.put("weight_1", b""),
        "empty-weight",
        f"{SPECS}.input_specs[1]",
    ),
    ("mlp", make_meta, "meta-weight", f"{SPECS}.input_specs[1]"),
    ("mlp", lambda t: t.put("weights_config.json", b"[]"), "bad-payload", ""),
    (
        "mlp",
        lambda t: t.members.pop(named(t.members, "archive_version")),
        "missing-member",
        "archive_version",
    ),
    (
        "mlp",
        lambda t: t.put("sample_inputs/model.pt", payload_calling("shop", "Batch")),
        "foreign-pickle",
        "data/sample_inputs/model.pt",
    ),
]


@pytest.mark.filterwarnings("ignore::pt2kit.FormatWarning")
@pytest.mark.parametrize(("case", "damage", "code", "path"), FAULTS)
def test_each_fault_has_its_code_and_place(case, damage, code, path):
    tampered = Tampered(case)
    damage(tampered)
    assert found(tampered.archive()) == [(code, path)]


def test_the_page_lists_every_code_with_its_severity():
    page = (ROOT / "docs/toolkit/validate.md").read_text(encoding="utf-8")
    assert (
        dict(re.findall(r"^\| `([a-z-]+)` \| (error|warning) \|", page, re.M)) == CODES
    )


@pytest.mark.parametrize("release", ["torch-2.4", "torch-2.13", "executorch-1.4"])
def test_all_faults_of_the_schema_come_in_one_run(release):
    t = Tampered("cond", release)
    t.nodes[0]["target"] = 3
    first_argument(branch(t)["nodes"][0])["as_tensor"]["name"] = None
    t.graph["tensor_values"]["x"]["requires_grad"] = "no"
    t.program["surplus"] = 1
    assert found(t.archive()) == [
        ("schema", f"{G}.nodes[0].target"),
        (
            "schema",
            f"{G}.nodes[2].inputs[1].arg.as_graph.graph.nodes[0].inputs[0].arg.as_tensor.name",
        ),
        ("schema", f'{G}.tensor_values["x"].requires_grad'),
        ("schema", "$"),
    ]


@pytest.mark.parametrize("path", quick_corpus()[::2], ids=case_id)
def test_one_fault_of_the_schema_brings_no_false_ones(path):
    t = Tampered(path.stem, path.parent.name)
    t.program["opset_version"] = None
    assert found(t.json()) == [("schema", "$.opset_version")]
