"""A node's operator, full arguments and effects; substituted sizes; dtypes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pt2kit
import pt2schema as s
from pt2kit import graph
from pt2kit.syntax import expressions as e
from tests.paths import FIXTURES


def editor_of(case):
    return graph.Editor(FIXTURES / f"torch-2.13/{case}.pt2")


@pytest.mark.parametrize(
    ("target", "parts", "has_schema"),
    [
        ("torch.ops.aten.add.Tensor", ("aten", "add", "Tensor"), True),
        (
            "executorch.exir.dialects.edge.ops.aten.relu.default",
            ("aten", "relu", "default"),
            True,
        ),
        ("torch.ops.demo.twice.default", ("demo", "twice", "default"), False),
        ("torch.ops.higher_order.cond", ("higher_order", "cond", None), True),
        ("_operator.add", ("_operator", "add", None), True),
        ("torch._C._set_grad_enabled", ("torch._C", "_set_grad_enabled", None), True),
    ],
)
def test_an_operator_in_parts(target, parts, has_schema):
    operator = graph.operator_of(target)
    assert operator[:3] == parts and bool(operator.schema) == has_schema
    assert target.endswith(str(operator))


def test_a_schema_is_that_of_its_release():
    attention = "aten.scaled_dot_product_attention.default"
    assert graph.operator_of(attention).schema.parameter("enable_gqa").default is False
    assert graph.operator_of(attention, "2.4").schema.parameter("enable_gqa") is None


def test_defaults_are_filled_in():
    editor = editor_of("conv_bn")
    pool = graph.bound_arguments(editor.nodes[-1], {"relu": "R"})
    assert pool == {
        "self": "R",
        "kernel_size": [2, 2],
        "stride": [2, 2],
        "padding": [0, 0],
        "dilation": [1, 1],
        "ceil_mode": False,
    }
    order = editor.insert(
        "aten.randperm", [3], result=graph.tensor_metadata("int64", [3])
    )
    assert graph.bound_arguments(order)["dtype"] is s.ScalarType.LONG
    with pytest.raises(pt2kit.Error, match="use call_arguments"):
        graph.bound_arguments(editor_of("cond").nodes[-1])


def test_effects():
    editor = editor_of("conv_bn")
    conv, norm, relu, _ = editor.nodes

    def effects(target, *args):
        return graph.effects_of(editor.insert(target, args, result=relu), editor.graph)

    assert graph.effects_of(norm) == ((), (), False)
    editor.set_argument(norm, "training", True)
    assert graph.effects_of(norm).writes == (
        "b_net_1_running_mean",
        "b_net_1_running_var",
    )
    assert effects("aten.add_.Tensor", relu, conv) == (("relu",), ("relu",), False)
    assert effects("aten.normal_", relu) == (("relu",), ("relu",), True)
    assert effects("aten.t", relu) == ((), ("relu",), False)
    assert effects("aten.rand_like", relu) == ((), (), True)
    assert effects("aten.t", relu).is_pure and not effects("aten.relu_", relu).is_pure


def test_a_write_inside_a_subgraph_is_one_to_its_operand():
    editor = editor_of("no_grad")
    region = editor.nodes[0]
    assert graph.effects_of(region).is_pure
    [inner] = editor.subgraphs(region)
    view = inner.insert("aten.alias", [inner.value("p_fc_bias")], result="p_fc_bias")
    inner.insert("aten.zero_", [view], result=view)
    assert graph.effects_of(region).writes == ("p_fc_bias",)


def test_a_repr_shows_the_call():
    assert repr(editor_of("multi_out").nodes[1]) == (
        "<Node [getitem_2, getitem_3] = torch.ops.aten.split.Tensor(x, 2, 1)>"
    )
    old = graph.Editor(FIXTURES / "torch-2.4/unbacked.pt2").nodes[2]
    assert repr(old).endswith("sym_size.int(self=nonzero, dim=0)>")
    old.target = "\x1b[2J"
    assert repr(old).isprintable()


def test_substitute_fixes_or_rewrites_sizes():
    editor = editor_of("dynamic")
    meta = editor.metadata("reshape")
    assert graph.substitute(meta, {"s77": 5}).sizes[0] == s.SymInt(as_int=10)
    assert graph.substitute(meta, {"s1": 5}) == meta
    more = s.SymInt(as_expr=s.SymExpr(expr_str="s1 + 1"))
    text = graph.substitute(meta, {"s77": more}).sizes[0].as_expr.expr_str
    assert e.to_infix(e.parse_expression(text)) == "2*s1 + 2"
    assert not list(s.walk(graph.substitute(editor.graph, {"s77": 5}), s.SymExpr))


EXPRESSIONS = st.recursive(
    st.sampled_from("abc").map(e.Symbol) | st.integers(-4, 4).map(e.Integer),
    lambda inner: st.builds(
        e.Call, st.sampled_from(["Add", "Mul", "Max"]), st.tuples(inner, inner)
    )
    | st.builds(
        e.Call,
        st.sampled_from(["FloorDiv", "Mod"]),
        st.tuples(inner, st.integers(1, 4).map(e.Integer)),
    ),
    max_leaves=8,
)


@given(
    EXPRESSIONS, EXPRESSIONS, st.integers(0, 9), st.integers(0, 9), st.integers(0, 9)
)
def test_substituting_keeps_the_value(expr, inner, a, b, c):
    sizes = {"a": a, "b": b, "c": c}
    changed = e.substitute(expr, {"a": inner, "b": b})
    assert e.evaluate(changed, sizes) == e.evaluate(
        expr, sizes | {"a": e.evaluate(inner, sizes)}
    )


def test_dtypes():
    dtype = graph.dtype_of(s.ScalarType.HALF)
    assert (dtype.name, dtype.itemsize, dtype.numpy()) == ("float16", 2, np.float16)
    assert graph.dtype_name(graph.tensor_metadata("bfloat16", []).dtype) == "bfloat16"
