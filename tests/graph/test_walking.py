import math

import pytest

import pt2kit
import pt2schema as s
from pt2kit import graph
from pt2kit.graph import Ref
from pt2kit.ir.additions import ADDITIONS
from pt2kit.ir.formatting import format_argument
from tests.paths import FIXTURES


def program_of(case, release="torch-2.13"):
    with pt2kit.open(FIXTURES / release / f"{case}.pt2") as archive:
        return archive.program()


def test_every_exported_name_exists():
    assert [x for x in graph.__all__ if not callable(getattr(graph, x))] == ["REQUIRED"]
    assert set(graph.__all__) <= set(dir(graph))


@pytest.mark.parametrize("release", ["torch-2.1", "torch-2.13", "executorch-1.4"])
def test_walks_descend_into_subgraphs(release):
    program = program_of("cond", release)
    operators = [node.target for node in graph.walk_nodes(program)]
    assert [name.split(".")[-2] for name in operators[-2:]] == ["sin", "cos"]
    assert operators[-3].endswith("cond")
    assert [path for path, _ in graph.walk_graphs(program)] == [
        "$.graph_module.graph",
        "$.graph_module.graph.nodes[2].inputs[1].arg.as_graph.graph",
        "$.graph_module.graph.nodes[2].inputs[2].arg.as_graph.graph",
    ]


def test_producers_users_and_metadata():
    values = graph.Values(program_of("unbacked").graph_module.graph)
    assert (values.inputs, values.outputs) == (["x"], ["sum_1", "mul"])
    assert values.producer("x") is None
    assert graph.node_name(values.producer("nonzero")) == "nonzero"
    assert [node.name for node in values.users("x")] == ["gt", "mul"]
    assert values.users("mul") == []
    assert graph.evaluate_shape(values.metadata("nonzero"), {"u0": 4}) == (4, 1)
    assert graph.evaluate_size(values.metadata("le"), {"u0": 7}) is False
    assert list(values)[:2] == ["x", "gt"]
    with pytest.raises(pt2kit.Error, match="no value 'y'"):
        values.users("y")


def test_a_planned_list_is_produced_by_its_allocation():
    values = graph.Values(program_of("planned", "executorch-1.4").graph_module.graph)
    assert values.producer("alloc_2") is values.producer("getitem_1")
    [split] = values.users("alloc_2")
    assert split.target == "torch.ops.aten.split_with_sizes_copy.out"


A, NAMED = {"name": "a"}, {"as_name": "a"}
EMPTY_GRAPH = {key: [] for key in ("inputs", "outputs", "nodes")} | {
    f"{kind}_values": {} for kind in ("tensor", "sym_int", "sym_bool")
}
TENSOR = Ref("a", "tensor")
VARIANTS = {
    "as_none": (True, None, "None"),
    "as_tensor": (A, TENSOR, "a"),
    "as_tensors": ([A, A], [TENSOR, TENSOR], "[a, a]"),
    "as_nested_tensors": ([[A], []], [[TENSOR], []], "[[a], []]"),
    "as_optional_tensor": ({"as_tensor": A}, TENSOR, "a"),
    "as_optional_tensors": (
        [{"as_none": True}, {"as_tensor": A}],
        [None, TENSOR],
        "[None, a]",
    ),
    "as_int": (3, 3, "3"),
    "as_ints": ([3], [3], "[3]"),
    "as_int_lists": ([[3]], [[3]], "[[3]]"),
    "as_float": ("-Infinity", -math.inf, "-inf"),
    "as_floats": ([0.5], [0.5], "[0.5]"),
    "as_float_lists": ([[0.5]], [[0.5]], "[[0.5]]"),
    "as_complex": ({"real": 1.0, "imag": 2.0}, 1 + 2j, "(1+2j)"),
    "as_bool": (True, True, "True"),
    "as_bools": ([False], [False], "[False]"),
    "as_string": ("a", "a", "'a'"),
    "as_strings": (["a"], ["a"], "['a']"),
    "as_sym_int": (NAMED, Ref("a", "sym_int"), "a"),
    "as_sym_ints": ([NAMED, {"as_int": 2}], [Ref("a", "sym_int"), 2], "[a, 2]"),
    "as_sym_bool": ({"as_bool": True}, True, "True"),
    "as_sym_bools": ([NAMED], [Ref("a", "sym_bool")], "[a]"),
    "as_sym_float": (NAMED, Ref("a", "sym_float"), "a"),
    "as_sym_floats": ([{"as_float": 0.5}], [0.5], "[0.5]"),
    "as_custom_obj": ({**A, "class_fqn": "C"}, Ref("a", "custom_obj"), "a"),
    "as_scalar_type": (13, s.ScalarType.BFLOAT16, "torch.bfloat16"),
    "as_memory_format": (2, s.MemoryFormat.ChannelsLast, "torch.channels_last"),
    "as_layout": (1, s.Layout.SparseCoo, "torch.sparse_coo"),
    "as_device": ({"type": "cuda", "index": 0}, "cuda:0", "torch.device('cuda:0')"),
    "as_operator": ("torch.ops.x.y", "torch.ops.x.y", "torch.ops.x.y"),
    "as_string_to_argument": ({"k": {"as_tensor": A}}, {"k": TENSOR}, "{'k': a}"),
    "as_graph": (
        {"name": "g", "graph": EMPTY_GRAPH},
        s.GraphArgument(name="g", graph=s.from_dict(s.Graph, EMPTY_GRAPH)),
        "g",
    ),
}


def test_no_variant_of_the_schema_is_left_out():
    gained = {each.name for each in ADDITIONS if each.owner is s.Argument}
    assert set(VARIANTS) | gained == set(s.Argument.__variants__)


@pytest.mark.parametrize("variant", VARIANTS)
def test_arguments_as_python_values(variant):
    wire, value, text = VARIANTS[variant]
    argument = s.from_dict(s.Argument, {variant: wire})
    assert graph.python_value(argument) == value
    assert format_argument(argument) == text
    count = repr(value).count("Ref(")
    assert graph.value_names(argument) == ["a"] * count
    assert all(repr(ref) in repr(value) for ref in graph.argument_refs(argument))
    assert repr(graph.python_value(argument, {"a": "given"})).count("given") == count
    renamed = graph.rename_values(argument, {"a": "b"})
    assert graph.value_names(renamed) == ["b"] * count
    assert graph.rename_values(renamed, {"b": "a"}) == argument


@pytest.mark.parametrize(
    ("release", "positional"), [("torch-2.6", 0), ("torch-2.13", 2)]
)
def test_arguments_by_name_or_as_a_call(release, positional):
    [node] = program_of("const_input", release).graph_module.graph.nodes
    assert graph.named_arguments(node, {"x": 5}) == {"self": 5, "other": 3}
    args, kwargs = graph.call_arguments(node, {"x": 5})
    assert (len(args), [*args, *kwargs.values()]) == (positional, [5, 3])
    with pytest.raises(pt2kit.Error, match="no value is given for 'x'"):
        graph.named_arguments(node, {})


def test_a_higher_order_operator_has_only_positional_arguments():
    cond = program_of("cond").graph_module.graph.nodes[-1]
    args, kwargs = graph.call_arguments(cond)
    assert (args[1:3], kwargs) == (graph.subgraphs(cond), {})
    with pytest.raises(pt2kit.Error, match="no distinct names"):
        graph.named_arguments(cond)


@pytest.mark.parametrize("release", ["torch-2.5", "torch-2.13"])
def test_sizes_are_bound_through_a_derived_dimension(release):
    program = program_of("derived_dim", release)
    assert list(graph.bind_sizes(program, {"y": (10,)}).values()) == [9]
    assert list(graph.bind_sizes(program, {"x": (4,), "y": (5,)}).values()) == [4]
    with pytest.raises(pt2kit.Error, match="dimension 0 of y is 9, and must be 5"):
        graph.bind_sizes(program, {"x": (4,), "y": (9,)})


@pytest.mark.parametrize(
    ("shapes", "cause"),
    [
        ({"x": (65, 4)}, "must be at most 64"),
        ({"x": (8, 5)}, "dimension 1 of x is 5, and must be 4"),
        ({"x": (8,)}, "x has 1 dimensions, not 2"),
        ({"z": (8,)}, "no tensor 'z'"),
    ],
)
def test_shapes_that_the_program_refuses_are_refused(shapes, cause):
    with pytest.raises(pt2kit.Error, match=cause):
        graph.bind_sizes(program_of("dynamic"), shapes)
