"""The editor's calls, one by one: what each keeps in step, and what it refuses."""

import contextlib
import json
import re

import numpy as np
import pytest

import pt2kit
import pt2schema as s
from pt2kit import graph
from pt2kit.syntax.treespec import leaf_paths, parse_treespec
from tests.editing.support import EDGE, HEAD, sound
from tests.paths import FIXTURES


def editor_of(case, folder=HEAD):
    return graph.Editor(folder / f"{case}.pt2")


def call_of(archive):
    return archive.program().graph_module.module_call_graph[0].signature


def paths(spec):
    return list(leaf_paths(parse_treespec(spec)))


def floats(*shape):
    return graph.tensor_metadata("float32", shape)


@pytest.mark.parametrize("case", ["mlp", "cond", "dynamic", "tied", "kwargs_pytree"])
def test_no_edit_changes_nothing(case):
    archive = pt2kit.open(HEAD / f"{case}.pt2")
    assert graph.Editor(archive).to_archive().program() == archive.program()


def test_a_call_goes_between_a_value_and_its_users():
    archive = pt2kit.open(HEAD / "mlp.pt2")
    editor = graph.Editor(archive)
    first, gelu, _ = editor.nodes
    half = editor.insert("aten.mul.Tensor", [first, 0.5], result=first, after=first)
    total = editor.insert(
        "aten.add.Tensor", [half, first], {"alpha": 2}, result=first, after=half
    )
    editor.replace_uses(first, total)
    assert editor.users(first) == [half, total]
    assert editor.users(total) == [gelu]
    assert repr(total) == (
        "<Node add_added = torch.ops.aten.add.Tensor(mul_added, linear, alpha=2)>"
    )
    assert half.metadata["nn_module_stack"] == first.metadata["nn_module_stack"]
    assert len(sound(editor.to_archive()).program().graph_module.graph.nodes) == 5
    assert len(archive.program().graph_module.graph.nodes) == 3


def test_many_calls_at_one_place_keep_their_order():
    editor = editor_of("mlp")
    first = editor.nodes[0]
    made = [
        editor.insert("aten.neg", [first], result=first, after=first)
        for _ in range(200)
    ]
    assert list(map(id, editor.users(first)[:-1])) == list(map(id, made[::-1]))
    editor.set_argument(made[0], "self", made[199])
    with pytest.raises(pt2kit.Error, match="defined only later"):
        editor.set_argument(made[100], "self", made[99])
    for node in made:
        editor.erase(node)
    assert len(editor.nodes) == 3


def test_results_are_a_tuple_or_a_list_as_the_schema_says():
    editor = editor_of("mlp")
    x, longs = editor.value("x"), graph.tensor_metadata("int64", [3, 2])
    top = editor.insert("aten.topk", [x, 2], result=[floats(3, 2), longs], name="top")
    halves = editor.insert("aten.split.Tensor", [x, 2, 1], result=[floats(3, 2)] * 2)
    size = editor.insert(
        "aten.sym_size.int", [x, np.int64(0)], result=s.SymInt(as_int=3)
    )
    assert [ref.name for ref in editor.results(top)] == ["top_0", "top_1"]
    assert [output.type for output in halves.outputs] == ["as_tensors"]
    assert editor.value(size).kind == "sym_int"
    sound(editor.to_archive())


@pytest.mark.parametrize(
    ("given", "target"),
    [
        ("torch.ops.aten.neg", "torch.ops.aten.neg.default"),
        (graph.operator_of("aten.neg.default"), "torch.ops.aten.neg.default"),
        ("operator.neg", "_operator.neg"),
    ],
    ids=str,
)
def test_a_target_has_several_spellings(given, target):
    editor = editor_of("dynamic")
    value = editor.value("x" if "aten" in target else "mul")
    assert editor.insert(given, [value], result=value).target == target


def test_dtypes_and_devices_may_be_text():
    editor = editor_of("mlp")
    options = {"device": "cpu", "dtype": "float32"}
    ones = editor.insert("aten.ones", [[2]], options, result=floats(2))
    assert [(x.name, x.arg.type) for x in ones.inputs[1:]] == [
        ("dtype", "as_scalar_type"),
        ("device", "as_device"),
    ]


@pytest.mark.parametrize(
    "dtype", ["torch.float16", np.float16, np.dtype("f2")], ids=str
)
def test_a_dtype_has_several_spellings(dtype):
    editor = editor_of("mlp")
    half = graph.tensor_metadata(dtype, [3, 4])
    cast = editor.insert("aten::to.dtype", [editor.value("x"), dtype], result=half)
    assert graph.named_arguments(cast)["dtype"] == half.dtype == s.ScalarType.HALF


@pytest.mark.parametrize(
    "target", ["aten.conv2d", "aten::conv2d", "torch.ops.aten.conv2d"]
)
def test_a_short_target_has_the_schema_of_its_default_overload(target):
    assert graph.operator_of(target).schema.name == "aten.conv2d.default"


@pytest.mark.parametrize("release", ["2.4", "2.13"])
def test_a_derived_size_is_the_one_that_torch_recorded(release):
    editor = editor_of("dynamic", FIXTURES / f"torch-{release}")
    x, last = editor.value(editor.inputs[-1].name), editor.nodes[-1]
    rows, columns = editor.metadata(x).sizes
    doubled = graph.derived_size("n + n", n=rows)
    assert doubled.as_expr.hint == editor.metadata(last).sizes[0].as_expr.hint
    assert graph.derived_size("(n + 2) // 2", n=columns) == s.SymInt(as_int=3)
    part = editor.insert("aten.slice.Tensor", [x, 1, 0, 3], result=floats(rows, 3))
    editor.replace_uses(
        last, editor.insert("aten.cat", [[part, part]], result=floats(doubled, 3))
    )
    sound(editor.to_archive())


@pytest.mark.parametrize(
    ("release", "formula", "guards"),
    [
        ("2.13", "n", []),
        ("2.13", "2*n - 1", ["L['y'].size()[0] == 2*L['x'].size()[0] - 1"]),
        ("2.8", "2*n - 1", []),
    ],
)
def test_an_input_of_a_derived_size_gets_its_guard(release, formula, guards):
    editor = editor_of("dynamic", FIXTURES / f"torch-{release}")
    before = list(editor.program.guards_code)
    rows = graph.derived_size(formula, n=editor.metadata("x").sizes[0])
    editor.add_input("y", floats(rows))
    assert sound(editor.to_archive()).program().guards_code == before + guards


def test_a_size_derived_from_one_that_data_decides_has_no_example():
    size = graph.derived_size("Max(n, 1) * k", n=editor_of("mlp").new_size(), k=2)
    assert size.as_expr.hint is None and graph.evaluate_size(size, {"u0": 0}) == 2


def test_a_value_is_followed_into_every_graph_and_back():
    editor = editor_of("cond")
    gain = editor.add_weight("gain", np.float32(2))
    for each in editor.graphs():
        assert each.origin(each.capture(gain)) == gain
        assert (each.origin(each.nodes[0]) is None) == (each is not editor)
    _, rows = editor_of("map_rows").graphs()
    row, *_ = graph.value_names(rows.graph.inputs)
    assert rows.origin(row) is None


REFUSALS = {
    "is for numbers": lambda e, n: e.insert("operator.neg", [n[0]], result=n[0]),
    "holds a keyword": lambda e, n: e.add_weight("a.class", np.zeros(1)),
    "'aten.add.Tensor'": lambda e, n: e.insert("aten.add", [n[0], n[0]], result=n[0]),
    "lacks its namespace": lambda e, n: e.insert("relu", [n[0]], result=n[0]),
    "pass its arguments by name": lambda e, n: e.insert("my.op", [n[0]], result=n[0]),
    "add_weight makes a value": lambda e, n: e.set_argument(n[0], "bias", np.ones(8)),
    "64 bits": lambda e, n: e.insert("aten.mul.Tensor", [n[0], 2**63], result=n[0]),
    "'half' is no dtype": lambda e, n: e.insert(
        "aten.to.dtype", [n[0], "half"], result=n[0]
    ),
    "a shape is a list": lambda e, n: graph.tensor_metadata("float32", 3),
    "'2*n' needs 'n'": lambda e, n: graph.derived_size("2*n", m=1),
    "gives no whole number": lambda e, n: graph.derived_size("n/2", n=3),
    "-1 is no size": lambda e, n: graph.derived_size("n - 4", n=3),
    "a number or a SymInt": lambda e, n: graph.substitute(floats(1), {"s0": "s1"}),
    "expected a node, not None": lambda e, n: graph.operator_of(e.producer("x")),
    "no value 'gleu'; did you mean 'gelu'?": lambda e, n: e.users("gleu"),
    "no release of torch has 'aten.rellu.default'": lambda e, n: e.insert(
        "aten.rellu", kwargs={"self": n[0]}, result=n[0]
    ),
    "no release of torch has 'aten.add.Tensr'; its overloads are": lambda e, n: e.insert(
        "aten.add.Tensr", [n[0], 1], result=n[0]
    ),
    "aten.add.Tensor needs 'other'": lambda e, n: e.insert(
        "aten.add.Tensor", [n[0]], result=n[0]
    ),
    "has no argument 'beta'": lambda e, n: e.set_argument(n[0], "beta", 1),
    "takes 'weight' as Tensor": lambda e, n: e.set_argument(n[0], "weight", "x"),
    "takes only 'self' by position": lambda e, n: e.insert(
        "aten.relu", [n[0], 1], result=n[0]
    ),
    "give its metadata as result=": lambda e, n: e.insert("aten.relu", [n[0]]),
    "which these outputs are not": lambda e, n: e.insert(
        "aten.topk", [n[0], 1], result=n[0]
    ),
    "does not fit the schema": lambda e, n: e.insert(
        "aten.ones", [[2]], result=s.SymInt(as_int="2")
    ),
    "'gelu' is defined only later": lambda e, n: e.insert(
        "aten.relu", [n[1]], result=n[1], before=n[1]
    ),
    "no identifier": lambda e, n: e.insert(
        "aten.relu", [n[0]], result=n[0], name="a b"
    ),
    "no symbol 's9'": lambda e, n: e.set_metadata(
        n[0], floats(s.SymInt(as_expr=s.SymExpr(expr_str="s9")))
    ),
    "'linear_1' is f32[3, 2], and cannot stand for 'linear'": lambda e, n: e.replace_uses(
        n[0], n[2]
    ),
    "is a tensor, and cannot be 1": lambda e, n: e.replace_uses(n[0], 1),
    "node 'gelu' reads 'linear'": lambda e, n: e.erase(n[0]),
    "'linear_1' is an output": lambda e, n: e.erase(n[2]),
    "the graph has no value 'y'": lambda e, n: e.users("y"),
    "cannot remove the input 'x'": lambda e, n: e.remove_input("x"),
    "cannot have a new argument called 'x'": lambda e, n: e.add_input("x", "x"),
    "must be float32 [3, 4]": lambda e, n: e.add_input("y", "x", sample=np.zeros(2)),
    "cannot remove the weight 'net.0.bias'": lambda e, n: e.remove_weight("net.0.bias"),
    "'net.0.bias' exists": lambda e, n: e.add_weight("net.0.bias", np.zeros(1)),
    "'net.0' clashes": lambda e, n: e.add_weight("net.0", np.zeros(1)),
    "'net.0.bias.a' clashes": lambda e, n: e.add_weight("net.0.bias.a", np.zeros(1)),
    "is f32[8], not float64 [8]": lambda e, n: e.replace_weight(
        "net.0.bias", np.ones(8)
    ),
    "'x' is no weight": lambda e, n: e.weight("x"),
    "'gelu' is no user output": lambda e, n: e.remove_output(n[1]),
    "no dict to take the key": lambda e, n: e.add_output(n[0], "hidden"),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_refusal_names_its_cause_and_changes_nothing(message):
    editor = editor_of("mlp")
    before = editor.to_archive().tobytes()
    with pytest.raises(pt2kit.Error, match=re.escape(message)):
        REFUSALS[message](editor, editor.nodes)
    assert editor.to_archive().tobytes() == before


def test_a_value_cannot_replace_one_that_is_read_before_it():
    editor = editor_of("mlp")
    late = editor.insert("aten.ones", [[3, 8]], result="linear")
    with pytest.raises(pt2kit.Error, match="only after its users 'gelu'"):
        editor.replace_uses("linear", late)
    editor.erase(late)
    with pytest.raises(pt2kit.Error, match="was erased"):
        editor.erase(late)


def test_the_release_and_the_dialect_decide_what_may_be_called():
    old = editor_of("mlp", FIXTURES / "torch-2.3")
    last = old.nodes[-1]
    with pytest.raises(pt2kit.Error, match=r"2\.3 lacks 'aten\.rms_norm"):
        old.insert("aten.rms_norm", [last, [2]], result=last)
    with pytest.raises(pt2kit.Error, match="the dialect ATEN forbids"):
        old.insert("aten.relu_", [last], result=last)
    old.replace_uses(last, old.insert("aten.relu", [last], result=last))
    assert old.to_archive().tobytes() and sound(old.to_archive()).release == "2.3"
    edge = editor_of("edge_mlp", EDGE)
    last = edge.nodes[-1]
    relu = edge.insert("aten.relu", [last], result=last)
    assert relu.target == "executorch.exir.dialects.edge.ops.aten.relu.default"
    edge.replace_uses(last, relu)
    assert sound(edge.to_archive()).release.family == "executorch"


@pytest.mark.parametrize(
    ("kind", "table"),
    [("parameter", "weights"), ("buffer", "weights"), ("constant", "constants")],
)
def test_a_weight_reaches_the_signature_and_its_table(kind, table):
    editor = editor_of("mlp")
    bias = editor.add_weight("net.0.shift", np.arange(8, dtype=np.float32), kind)
    editor.set_argument(editor.nodes[0], "bias", bias)
    editor.remove_weight("net.0.bias")
    assert editor.weight_name(bias) == "net.0.shift"
    assert [port.name for port in editor.inputs[-2:]] == [bias.name, "x"]
    result = sound(editor.to_archive())
    assert getattr(result, table)()["net.0.shift"].numpy().tolist() == list(range(8))
    assert "net.0.bias" not in result.tensors()


def test_a_replaced_weight_keeps_its_ties_and_its_layout():
    editor = editor_of("tied")
    editor.replace_weight("head.weight", np.ones((7, 4), np.float32))
    tensors = sound(editor.to_archive()).tensors()
    assert tensors["embed.weight"].is_tied_to(tensors["head.weight"])
    assert tensors["embed.weight"].numpy().all()
    editor = editor_of("views")
    old = editor.weight("buf_turned")
    new = np.arange(old.numel, dtype=np.float32).reshape(old.shape)
    editor.replace_weight("buf_turned", new)
    turned = sound(editor.to_archive()).tensors()["buf_turned"]
    assert turned.strides == old.strides and (turned.numpy() == new).all()


def test_a_mutation_follows_its_value_and_holds_its_buffer():
    editor = editor_of("buffer_mutation")
    count = editor.nodes[0]
    one = editor.insert(
        "aten.ones",
        [list(editor.weight("buf_count").shape)],
        result=count,
        before=count,
    )
    editor.replace_uses(count, one)
    editor.erase(count)
    with pytest.raises(pt2kit.Error, match="a buffer_mutation of 'buf_count'"):
        editor.remove_weight("buf_count")
    editor.set_outputs(["x", "mul"])
    outputs = graph.program_outputs(sound(editor.to_archive()).program())
    assert [(x.kind, x.name) for x in outputs] == [
        ("buffer_mutation", "ones_added"),
        ("user_output", "x"),
        ("user_output", "mul"),
    ]


def test_inputs_come_and_go_in_nested_arguments():
    editor = editor_of("kwargs_pytree")
    a, first, second, scale = (x.name for x in editor.inputs if not x.target)
    editor.add_input("extra", a)
    editor.add_input("mask", floats(2), keyword=True, sample=np.ones(2, np.float32))
    editor.replace_uses(first, second)
    editor.remove_input(first)
    result = sound(editor.to_archive())
    call = call_of(result)
    assert paths(call.in_spec) == [
        (0, 0, "a"),
        (0, 0, "b", 0),
        (0, 1),
        (1, "scale"),
        (1, "mask"),
    ]
    assert call.forward_arg_names[1:] == ["extra", "scale", "mask"]
    assert [x.name for x in editor.inputs if not x.target] == [
        a,
        second,
        "extra",
        scale,
        "mask",
    ]
    (batch, extra), keywords = result.sample_inputs()
    assert len(batch["b"]) == 1 and extra.shape == batch["a"].shape
    assert keywords["mask"].numpy().tolist() == [1, 1]


def test_guards_follow_the_inputs():
    archive = pt2kit.open(HEAD / "dynamic.pt2")
    editor = graph.Editor(archive)
    editor.add_input("y", "x")
    editor.add_input("z", floats(editor.new_size(example=4, max=9)))
    archive = editor.to_archive()
    program = archive.program()
    program.guards_code = ["L['flat_args'][0].size()[0] != 77", "L['z'].size()[0] != 5"]
    archive.set_program(program)
    editor = graph.Editor(archive)
    editor.replace_uses("x", "y")
    editor.remove_input("x")
    editor.remove_input("z")
    result = sound(editor.to_archive()).program()
    assert result.guards_code == ["L['y'].size()[0] != 77"]
    assert list(result.range_constraints) == ["s77"]


def test_outputs_come_and_go():
    editor = editor_of("mlp")
    editor.add_output("gelu")
    editor.add_output("linear")
    assert paths(call_of(sound(editor.to_archive())).out_spec) == [(0,), (1,), (2,)]
    editor.remove_output("linear_1")
    editor.erase(editor.nodes[-1])
    editor.remove_output(1)
    assert [port.name for port in editor.outputs] == ["gelu"]
    assert paths(call_of(sound(editor.to_archive())).out_spec) == [(0,)]


def test_a_size_that_data_decides_gets_a_range_while_it_is_used():
    editor = editor_of("mlp")
    count = editor.new_size(max=12)
    found = graph.tensor_metadata("int64", [count, 2])
    node = editor.insert("aten.nonzero", [editor.value("x")], result=found)
    assert list(sound(editor.to_archive()).program().range_constraints) == ["u0"]
    with pytest.raises(pt2kit.Error, match="'u0' depends on data"):
        editor.add_input("y", found)
    editor.erase(node)
    assert not editor.to_archive().program().range_constraints


@pytest.mark.parametrize("case", ["cond", "map_rows", "no_grad"])
def test_a_subgraph_captures_a_weight_and_lets_it_go(case):
    editor = editor_of(case)
    [node] = [node for node in editor.nodes if editor.subgraphs(node)]
    inner = editor.subgraphs(node)[0]
    weight = editor.add_weight("gain", np.float32(2))
    with pytest.raises(pt2kit.Error, match=r"capture\(value\) brings one in"):
        inner.insert("aten.neg", [weight], result=floats())
    before = len(inner.graph.inputs)
    gain = inner.capture(weight)
    assert inner.capture(weight) == gain and editor.users(weight) == [node]
    inner.insert("aten.neg", [gain], result=gain)
    result = sound(editor.to_archive())
    assert {len(x.graph.inputs) for x in editor.subgraphs(node)} == {before + 1}
    original = pt2kit.open(HEAD / f"{case}.pt2")
    assert sound(graph.prune(result)).program() == original.program()


def test_a_preserved_module_call_follows_its_values():
    archive = pt2kit.open(HEAD / "mlp.pt2")
    program = archive.program()
    calls = {x.fqn: x for x in program.graph_module.module_call_graph}
    first, gelu, _ = program.graph_module.graph.nodes
    calls["net.1"].signature = s.transform(calls[""].signature, {})
    calls["net.1"].signature.inputs = first.outputs
    calls["net.1"].signature.outputs = gelu.outputs
    archive.set_program(program)

    def boundary():
        entries = sound(editor.to_archive()).program().graph_module.module_call_graph
        [call] = [x.signature for x in entries if x.fqn == "net.1"]
        return call and graph.value_names([call.inputs, call.outputs])

    editor = graph.Editor(archive)
    first, gelu, last = editor.nodes
    relu = editor.insert("aten.relu", [first], result=gelu, after=gelu, name="relu")
    editor.replace_uses(gelu, relu)
    editor.erase(gelu)
    assert boundary() == ["linear", "relu"]
    editor.set_argument(last, "input", first)
    editor.erase(relu)
    assert boundary() is None


def test_a_result_may_be_a_list_among_others():
    editor = editor_of("mlp")
    arguments = {"x": editor.value("x")}
    node = editor.insert(
        "mine.parts", kwargs=arguments, result=["x", ["x", "gelu"]], name="p"
    )
    assert repr(node) == "<Node p_0, [p_1, p_2] = torch.ops.mine.parts.default(x=x)>"
    assert editor.metadata("p_2") == editor.metadata("gelu")


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ("2*(s77 + 1)", "2 + s77*2", True),
        ("(2*s77 + 1)//2", "s77", True),
        ("(s77 + 3)//4", "(s77 + 2)//4", False),
    ],
)
def test_sizes_are_compared_by_what_they_mean(first, second, is_same):
    editor = editor_of("dynamic")
    sizes = (s.SymInt(as_expr=s.SymExpr(expr_str=text)) for text in (first, second))
    a, b = (editor.insert("aten.ones", [[1]], result=floats(size)) for size in sizes)
    refusal = pytest.raises(pt2kit.Error, match="cannot stand for")
    with contextlib.nullcontext() if is_same else refusal:
        editor.replace_uses(b, a)


def test_what_a_newer_release_added_is_carried_or_refused():
    def newer(change):
        archive = pt2kit.open(HEAD / "dynamic.pt2")
        tree = json.loads(archive.program_bytes())
        tree["schema_version"]["minor"] += 50
        tree["novel"] = 1
        change(tree["graph_module"]["graph"]["nodes"][1])
        archive.set_program(
            s.loads(json.dumps(tree), s.ExportedProgram, unknown="keep")
        )
        return archive

    editor = graph.Editor(newer(lambda node: node["inputs"][2].update(novel=2)))
    editor.set_argument(editor.producer("linear"), "bias", None)
    for result in editor.to_archive(), graph.cut(editor.to_archive(), "fc"):
        assert result.program_bytes().count(b'"novel"') == 2
    with pytest.raises(pt2kit.Error, match="editing depends on what a newer release"):
        graph.Editor(newer(lambda node: node["inputs"][2].update(arg={"as_new": "x"})))
