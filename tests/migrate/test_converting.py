"""What is written for each release, and what is refused."""

import dataclasses
import json

import pytest

import pt2kit
import pt2schema as s
from pt2kit import graph
from tests.command import run
from tests.graph.tampering import Tampered
from tests.migrate.support import (
    TORCH_FIXTURES,
    argument,
    convert,
    fixture,
    json_of,
    nodes_of,
    refusal,
    tensor,
    text_of,
    upgraded,
    written,
)
from tests.paths import corpus, corpus_cases


def release_of(path):
    return path.parent.name.removeprefix("torch-")


def assert_up_and_back_down(path):
    is_fork = "executorch" in release_of(path)
    up, _ = convert(path, "executorch-1.6" if is_fork else "latest")
    back, _ = convert(up, release_of(path))
    # The fork has two spellings of a bool and of a delegate's results; we write one.
    before, after = map(upgraded if is_fork else json_of, (path, back))
    if not is_fork:
        after = json.loads(json.dumps(after).replace("%2C", ",").replace("%3B", ";"))
        for tree in before, after:
            tree.pop("torch_version", None)
        before, after = json.dumps(before), json.dumps(after)  # also order, and NaN
    assert after == before
    with pt2kit.open(path) as old, pt2kit.open(back) as new:
        for table in "weights", "constants":
            contents = (getattr(archive, table)().items() for archive in (old, new))
            first, second = ({n: t.tobytes() for n, t in items} for items in contents)
            assert first == second


def writable(paths):
    return [path for path in paths if release_of(path) not in ("2.1", "2.2")]


@pytest.mark.parametrize("path", corpus_cases(writable(corpus())))
@pytest.mark.filterwarnings("ignore::pt2kit.KernelWarning")
def test_up_and_back_down_gives_what_went_in(path):
    assert_up_and_back_down(path)


@pytest.mark.parametrize("release", ["2.3", "2.4", "2.5", "2.6", "2.7", "2.8", "2.9"])
def test_a_downgrade_has_the_fields_that_the_release_itself_writes(release):
    def shape(value, path=""):
        if isinstance(value, list):
            return {found for item in value for found in shape(item, path)}
        if not isinstance(value, dict) or path.endswith(("metadata", "constraints")):
            return {(path, type(value))}
        keys = {key: "*" if path.endswith("_values") else key for key in value}
        return {
            found for k, v in value.items() for found in shape(v, f"{path}.{keys[k]}")
        }

    ours, _ = convert(fixture("2.13", "cond"), release)
    assert shape(json_of(ours)) == shape(json_of(fixture(release, "cond")))
    assert pt2kit.open(ours).release == release


@pytest.mark.parametrize(
    ("release", "infinity", "nan"),
    [
        ("2.6", b": -Infinity", b": NaN"),
        ("2.7", b': "-Infinity"', b": NaN"),
        ("2.9", b': "-Infinity"', b': "NaN"'),
        ("executorch-1.4", b": -Infinity", b": NaN"),
    ],
)
def test_floats_are_spelled_as_the_target_reads_them(release, infinity, nan):
    text = text_of(convert(fixture("2.13", "nonfinite"), release)[0])
    assert infinity in text and nan in text


@pytest.mark.parametrize(
    ("release", "bound", "expression"),
    [
        ("2.4", 2**63 - 2, "s77 + 1"),
        ("2.5", float("inf"), "s77 + 1"),
        ("2.6", None, "Add(Symbol('s77', positive=True, integer=True), Integer(1))"),
    ],
)
def test_ranges_and_expressions(release, bound, expression):
    tree = written(fixture("2.13", "derived_dim"), release)
    assert tree["range_constraints"]["s77 + 1"] == {"min_val": 3, "max_val": bound}
    [size] = tree["graph_module"]["graph"]["tensor_values"]["y"]["sizes"]
    assert size["as_expr"]["expr_str"] == expression


def test_a_grad_region_moves_and_its_import_is_named():
    data, notes = convert(fixture("2.13", "no_grad"), "2.4")
    target = "torch._higher_order_ops.wrap.wrap_with_set_grad_enabled"
    assert nodes_of(json_of(data))[0]["target"] == target
    assert any("import torch._higher_order_ops.wrap" in note for note in notes)
    assert upgraded(data).graph_module.graph.nodes[0].target.startswith("torch.ops.")


@pytest.mark.parametrize("release", ["2.3", "2.5", "2.13"])
def test_module_names_with_commas_become_loadable(release):
    data, notes = convert(fixture("2.13", "odd_names"), release)
    for node in nodes_of(json_of(data)):
        entries = node["metadata"]["nn_module_stack"].split(";")
        assert [entry.count(",") for entry in entries] == [2, 2]
    assert "escaped commas and semicolons in nn_module_stack" in notes
    assert "layers.a,b;c.weight" in pt2kit.open(data).tensors()


def test_a_buffer_lies_where_its_flag_says():
    for source, target, table in ("2.2", "2.13", "weights"), (
        "2.13",
        "2.3",
        "constants",
    ):
        archive = pt2kit.open(convert(fixture(source, "constants"), target)[0])
        specs = archive.program().graph_module.signature.input_specs
        buffers = {s.buffer.buffer_name: s.buffer for s in specs if s.type == "buffer"}
        assert buffers["buf_scratch"].persistent == (table == "weights")
        assert "buf_scratch" in getattr(archive, table)()


def test_tied_weights_that_name_one_key_keep_both():
    data, _ = convert(fixture("2.5", "tied"), "latest")
    tensors = pt2kit.open(data).tensors()
    assert tensors["embed.weight"].is_tied_to(tensors["head.weight"])


def test_an_input_named_after_a_builtin_is_renamed_for_2_3():
    new = Tampered("mlp")
    new.program = json.loads(new.json().replace(b'"x"', b'"input"'))
    data, notes = convert(new.archive(), "2.3")
    assert "renamed the input 'input' to 'input_arg'" in notes
    assert nodes_of(json_of(data))[0]["inputs"][0] == argument(
        "input", tensor("input_arg")
    )
    assert graph.validate(data) == []


def test_named_tuples_are_defined_in_2_3_and_registered_later():
    new = Tampered("multi_out")
    call = new.module["module_call_graph"][0]["signature"]
    spec = json.loads(call["out_spec"])
    spec[1] |= {"type": "collections.namedtuple", "context": "demo.Trio"}
    call["out_spec"] = json.dumps(spec)
    assert "named tuple 'demo.Trio', first in torch 2.4" in refusal(
        new.archive(), "2.3"
    )
    new.module["treespec_namedtuple_fields"] = {
        "demo.Trio": {"field_names": list("abc")}
    }
    old, _ = convert(new.archive(), "2.3")
    assert rb"{\"class_name\": \"Trio\", \"fields\": [\"a\", \"b\", \"c\"]}" in text_of(
        old
    )
    assert upgraded(old).graph_module.treespec_namedtuple_fields["Trio"].field_names


@pytest.mark.parametrize(
    ("source", "case", "release", "expected"),
    [
        ("2.13", "sym_float", "2.5", "a symbolic float, first in torch 2.6"),
        ("2.13", "complex_scalar", "2.8", "a complex scalar, first in torch 2.9"),
        ("2.13", "rare_dtypes", "2.6", "the dtype float8e4m3fn, first in torch 2.7"),
        ("executorch-1.4", "edge_mlp", "2.13", "an edge operator, only in ExecuTorch"),
        ("executorch-1.4", "planned", "2.13", "planned memory, only in ExecuTorch"),
        (
            "executorch-1.4",
            "delegate_xnnpack",
            "2.9",
            "a delegate, only in ExecuTorch",
        ),
        ("executorch-1.6", "delegate_nested", "executorch-1.4", "in ExecuTorch 1.6"),
    ],
)
def test_a_refusal_names_node_feature_and_release(
    source, case, release, expected, tmp_path
):
    result = run(
        "convert", fixture(source, case), tmp_path / "out.pt2", "--to", release, exits=1
    )
    assert any("node '" in x and expected in x for x in result.stderr.splitlines())
    assert list(tmp_path.iterdir()) == []


def test_features_outside_nodes_are_refused_by_name():
    new = Tampered("buffer_mutation")
    spec = new.module["signature"]["output_specs"][0]
    spec["parameter_mutation"] = {"arg": {"name": "add"}, "parameter_name": "w"}
    del spec["buffer_mutation"]
    new.graph["outputs"].append({"as_bool": True})
    message = refusal(new.archive(), "2.6")
    assert "output 'add': the mutation of a parameter, first in torch 2.9" in message
    assert "output 2: a constant bool as an output, first in torch 2.7" in message


def test_a_feature_inside_a_subgraph_is_refused():
    new = Tampered("cond")
    branch = new.nodes[2]["inputs"][1]["arg"]["as_graph"]["graph"]
    branch["nodes"][0]["inputs"].append(argument("sizes", {"as_int_lists": [[1]]}))
    assert "node 'sin' (aten.sin.default): a list of lists" in refusal(
        new.archive(), "2.9"
    )


def test_a_tuple_of_one_scalar_needs_2_8():
    new = Tampered("cond")
    new.nodes[2]["outputs"] = [{"as_sym_int": {"as_name": "getitem"}}]
    assert refusal(new.archive(), "2.7").endswith("as its result, first in torch 2.8")


def test_a_nightly_keeps_its_version_when_saved_for_its_own_release():
    nightly = Tampered("mlp", "torch-2.9")
    nightly.program["torch_version"] = "2.10.0a0+git"
    assert written(nightly.archive(), "2.9")["torch_version"] == "2.10.0a0+git"
    assert written(nightly.archive(), "2.13")["torch_version"] == "2.13.0"


def test_delegates_are_converted_to_any_depth():
    data, _ = convert(fixture("executorch-1.4", "delegate_nested"), "executorch-1.6")
    [outer] = pt2kit.open(data).delegates()
    inner = outer.original.delegates()[0]
    assert outer.original.release == inner.original.release == "executorch-1.6"


def test_the_command_says_what_it_changed(tmp_path):
    source, output = fixture("2.13", "optional_tensors"), tmp_path / "out.pt2"
    result = run("convert", source, output, "--to", "2.4")
    assert result.stdout == f"{output}: converted from torch 2.13 to torch 2.4\n"
    assert "note: dropped the argument device of aten._assert_tensor" in result.stderr
    again = json.loads(run("convert", output, output, "--to", "2.5", "--json").stdout)
    assert (again["from"], again["to"]) == ("2.4", "2.5")
    assert again["notes"] == ["changed torch_version from <=2.4 to 2.5.0"]


def test_a_wrong_call_and_a_format_that_nothing_writes(tmp_path):
    arguments = "convert", TORCH_FIXTURES[0], tmp_path / "out.pt2"
    assert "choose 2.3 to 2.16" in run(*arguments, "--to", "2.99", exits=2).stderr
    assert "--to" in run(*arguments, exits=2).stderr
    assert "nothing writes" in run(*arguments, "--to", "2.2", exits=1).stderr
    assert list(tmp_path.iterdir()) == []


def test_a_delegate_that_breaks_its_schema_is_not_written():
    t = Tampered("delegate_xnnpack", "executorch-1.4")
    t.change_delegate(lambda module: module["original_module"].pop("opset_version"))
    with pytest.raises(pt2kit.FormatError, match="the delegate is damaged"):
        convert(t.archive(), "executorch-1.6")


def test_a_parameter_of_integers_is_pickled_for_torch_2_9():
    archive = pt2kit.open(fixture("2.13", "mlp"))
    name, weight = next(iter(archive.tensors().items()))
    whole = dataclasses.replace(weight, dtype="int32", requires_grad=False)
    program = archive.program()
    spec = program.graph_module.signature.input_specs[0].parameter
    assert spec.parameter_name == name
    program.graph_module.graph.tensor_values[spec.arg.name].dtype = s.ScalarType.INT
    archive.set_program(program)
    archive.set_tensors({**archive.tensors(), name: whole})
    for release, is_pickled in ("2.9", True), ("2.10", False):
        data, notes = convert(archive.tobytes(), release)
        assert any("parameters of integers" in note for note in notes) == is_pickled
        assert (b'"use_pickle": true' in data.replace(b'":t', b'": t')) == is_pickled
        stored = pt2kit.open(data).tensors()[name]
        assert stored.is_param and (stored.numpy() == whole.numpy()).all()
