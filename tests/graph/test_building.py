"""Nodes made from Python values."""

import pytest

import pt2kit
import pt2schema as s
from pt2kit import graph
from pt2kit.ir.arguments import Ref, python_value
from pt2kit.ir.building import NodeBuilder, argument
from tests.paths import FIXTURES

X, N = Ref("x", "tensor"), Ref("n", "sym_int")


@pytest.mark.parametrize(
    ("value", "variant"),
    [
        (None, "as_none"),
        (True, "as_bool"),
        (1j, "as_complex"),
        (s.ScalarType.FLOAT, "as_scalar_type"),
        (X, "as_tensor"),
        ([], "as_ints"),
        ([1, 0.5], "as_floats"),
        ([X, X], "as_tensors"),
        ([None, X], "as_optional_tensors"),
        ([N, 3], "as_sym_ints"),
    ],
)
def test_a_python_value_comes_back(value, variant):
    made = s.loads(s.dumps(argument(value)), s.Argument)
    assert (made.type, python_value(made)) == (variant, value)


@pytest.mark.parametrize("value", [{1}, [X, 1]])
def test_what_no_argument_holds_is_refused(value):
    with pytest.raises(pt2kit.Error, match="cannot be the argument"):
        argument(value)


def test_added_nodes_have_their_own_names_and_metadata():
    with pt2kit.open(FIXTURES / "torch-2.13" / "mlp.pt2") as archive:
        program = archive.program()
        top, builder = program.graph_module.graph, NodeBuilder(program)
        last = top.nodes[-1]
        result = last.outputs[0]
        meta = top.tensor_values[result.as_tensor.name]
        relu = "torch.ops.aten.relu.default"
        added = [
            builder.call(top, relu, {"self": result}, meta, like=last) for _ in "ab"
        ]
        top.nodes += added
        archive.set_program(program)
        assert not graph.validate(archive)
    assert added[0].name != added[1].name
    assert top.tensor_values[added[1].name] == meta
    assert added[0].metadata["nn_module_stack"] == last.metadata["nn_module_stack"]
