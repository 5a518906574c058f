"""Arguments, results, symbols and subgraphs, each against torch's own round trip."""

import math
import operator

import pytest
import torch
from torch import nn
from torch._export.serde.serialize import ExtensionHandler, register_extension
from torch._higher_order_ops import map as map_rows
from torch._higher_order_ops import out_dtype, scan, while_loop
from torch.export import Dim

import pt2kit.torch
import pt2schema as s
from proofs.live.likeness import describe
from proofs.live.round_trip import program_json, saved
from pt2kit.graph import walk_nodes
from tests.bridge.programs import (
    changed,
    export,
    fixture,
    library,
    module,
    reloaded,
    round_trip,
    stored,
)
from tests.torch_support import torch_load

pytestmark = pytest.mark.torch

X = torch.arange(6.0).reshape(2, 3) - 2


def variants(program):
    return {
        item.arg.type for node in walk_nodes(stored(program)) for item in node.inputs
    }


def targets(program):
    return {
        node.target.removeprefix("torch.ops.") for node in walk_nodes(stored(program))
    }


def test_literal_arguments():
    library()

    def forward(self, x):
        y = torch.ops.bridge.literals(
            x, [True, False], ["ab"], [0.5, 1.5], [(1, 2), (3,)], [[1.0, 2.0]],
            [[x], [x, x]], torch.strided, [], [], [x, None],
        )  # fmt: skip
        y = y.clone(memory_format=torch.contiguous_format).to("cpu", torch.float64)
        return torch.cat([y, y], 1).div(2.5, rounding_mode="floor").sum([0], True) * 1j

    program = export(forward, X)
    node = next(n for n in program.graph.nodes if "literals" in n.name)
    node.update_arg(4, [(1, 2), (3,)])  # torch can save int lists only as tuples
    assert round_trip(program).torch_runs
    assert variants(program) >= {
        f"as_{name}"
        for name in [
            "tensor",
            "tensors",
            "int",
            "ints",
            "float",
            "floats",
            "string",
            "strings",
            "bool",
            "bools",
            "complex",
            "scalar_type",
            "memory_format",
            "layout",
            "device",
            "optional_tensors",
            "nested_tensors",
            "int_lists",
            "float_lists",
        ]
    }


def test_symbolic_arguments():
    library()

    def forward(self, x, real):
        flag, real = x.shape[0] > 1, real.item()
        y = torch.ops.bridge.scalars(x, flag, 1.0, [True], [1.0])
        return y.reshape(x.shape[0] * 3, 1) * real + x.shape[0]

    program = export(forward, X, torch.tensor(1.5), shapes=({0: Dim.AUTO}, None))
    node = next(n for n in program.graph.nodes if "scalars" in n.name)
    real = next(n for n in program.graph.nodes if n.name == "item")
    with program.graph.inserting_before(node):
        flag = program.graph.call_function(operator.gt, (real, 0.0))
    flag.meta["val"] = real.meta["val"] > 0.0
    node.args = (node.args[0], flag, real, [flag, flag], [real, real])
    assert round_trip(program).torch_runs
    assert variants(program) >= {
        f"as_sym_{kind}{plural}"
        for kind in ("int", "float", "bool")
        for plural in ("", "s")
    }


def test_an_optional_tensor_and_a_dict_load():
    def wrap(program):
        item = program.graph_module.graph.nodes[0].inputs[2]
        item.arg = s.Argument(
            as_optional_tensor=s.OptionalTensorArgument(as_tensor=item.arg.value)
        )

    loaded = pt2kit.torch.load(changed("mlp", wrap))
    assert describe(loaded) == describe(pt2kit.torch.load(fixture("mlp")))

    def forward(self, x):
        hints = {"level": 2, "name": "a"}
        return torch.ops.higher_order.hints_wrapper(
            lambda t: t.sin(), (x,), {}, hints=hints
        )

    program = export(forward, X)
    assert round_trip(program).torch_runs
    assert "as_string_to_argument" in variants(program)


def test_results_that_are_lists_unused_or_none():
    library()

    def forward(self, x):
        first, pair, _, _ = torch.ops.bridge.mixed(x)
        return first + pair[1], x.split(1)[1], x.split(9)[0], x.sort().indices

    program = export(forward, X)
    program.graph.eliminate_dead_code()
    assert round_trip(program).torch_runs
    mixed = stored(program).graph_module.graph.nodes[0]
    kinds = [output.type for output in mixed.outputs]
    assert kinds == ["as_tensor", "as_tensors", "as_none", "as_sym_int"]
    assert mixed.outputs[1].as_tensors[0].name == "getitem_1_unused_0"


def test_a_list_used_whole_and_an_element_picked_twice():
    program = export(lambda self, x: torch.cat(x.split(1)) + x.split(1)[1], X)
    split, cat, add = (
        next(n for n in program.graph.nodes if n.name == name)
        for name in ("split", "cat", "add")
    )
    with program.graph.inserting_before(add):
        last = program.graph.call_function(operator.getitem, (split, -1))
    last.meta["val"] = split.meta["val"][-1]
    cat.args, add.args = (split,), (cat, last)
    assert torch.equal(reloaded(program).module()(X), X + X[1])


def test_keywords_and_names_that_python_reserves():
    def forward(self, input, max):
        return input.clone().uniform_(to=2.0).clamp(max=0) + max

    program = export(forward, X, X)
    round_trip(program)
    assert (
        reloaded(program).graph_signature.user_inputs
        == program.graph_signature.user_inputs
    )


def test_arguments_bind_by_schema_when_the_file_gives_no_kind():
    program = export(lambda self, x: x.clone().uniform_(3.0, 3.0).add(x, alpha=2), X)
    archive = pt2kit.torch.from_torch(program)
    typed = archive.program()
    for node in typed.graph_module.graph.nodes:
        node.inputs.reverse()
        for item in node.inputs:
            item.kind = None
    archive.set_program(typed)
    assert torch.equal(pt2kit.torch.to_torch(archive).module()(X), 3 + 2 * X)


def test_derived_sizes_keep_their_ranges_and_hints():
    half = Dim("half", min=2, max=16)
    shapes = {0: 2 * half}, {0: 2 * half + 1}
    program = export(
        lambda self, x, y: x.reshape(2, -1).sum(0) + y[1:].sum(),
        torch.ones(6),
        torch.ones(7),
        shapes=shapes,
    )
    assert round_trip(program, uses=True).uses == ["run_decompositions", "unflatten"]
    loaded = reloaded(program).module()
    assert loaded(torch.ones(10), torch.ones(11)).shape == (5,)
    for sizes in (10, 13), (40, 41):
        with pytest.raises((AssertionError, RuntimeError)):
            loaded(*map(torch.ones, sizes))


def test_guards_still_refuse_what_they_refused():
    def forward(self, x, y):
        return x.reshape(-1, 3) if x.shape[0] - y.shape[0] > 2 else y

    program = export(forward, torch.ones(9), torch.ones(4), shapes=({0: Dim.AUTO},) * 2)
    loaded = reloaded(program).module()
    assert loaded(torch.ones(12), torch.ones(5)).shape == (4, 3)
    with pytest.raises(AssertionError, match="Guard failed"):
        loaded(torch.ones(12), torch.ones(11))


def test_data_dependent_sizes_are_bound_and_checked():
    def forward(self, x, count, flag):
        n = count.item()
        torch._check(n >= 1)
        torch._check(n <= 4)
        picked = x[x > 0]
        return (
            torch.zeros(n * 2),
            picked.unique(return_counts=True),
            picked.shape[0],
            flag.item(),
        )

    program = export(forward, X, torch.tensor(3), torch.tensor(True))
    round_trip(program)
    loaded = reloaded(program)
    for before, after in zip(program.graph.nodes, loaded.graph.nodes, strict=True):
        assert str(after.meta.get("unbacked_bindings")) == str(
            before.meta.get("unbacked_bindings") or None
        )
    shapes = next(iter(loaded.graph.nodes)).meta["val"].fake_mode.shape_env
    assert shapes.create_unbacked_symint().node.expr not in loaded.range_constraints
    with pytest.raises(RuntimeError, match="<= 4"):
        loaded.module()(X, torch.tensor(5), torch.tensor(True))


def test_scalar_functions_and_a_symbolic_int_input():
    def forward(self, x, n):
        size = x.shape[0]
        return (
            x * torch.sym_max(size, n)
            + size // 2
            + n % 3
            + torch.sym_sqrt(torch.sym_float(size))
        )

    program = export(forward, torch.ones(5), 7, shapes=({0: Dim.DYNAMIC}, Dim.DYNAMIC))
    round_trip(program)
    assert torch.equal(
        reloaded(program).module()(torch.ones(4), 9), forward(None, torch.ones(4), 9)
    )


def test_scalar_functions_that_torch_cannot_save():
    def forward(self, x):
        size = x.shape[0]
        return (
            x * math.ceil(size / 3)
            + math.floor(size / 2)
            + torch.sym_sum([size, size, 2])
        )

    program = export(forward, torch.ones(5), shapes=({0: Dim.DYNAMIC},))
    assert torch.equal(
        reloaded(program).module()(torch.ones(7)), forward(None, torch.ones(7))
    )


def test_fake_tensors_share_one_mode_and_no_storage():
    loaded = pt2kit.torch.load(fixture("dynamic"))
    fakes = [
        n.meta["val"] for n in loaded.graph.nodes if torch.is_tensor(n.meta["val"])
    ]
    assert len({fake.fake_mode for fake in fakes}) == 1
    assert len({fake.untyped_storage()._cdata for fake in fakes}) == len(fakes)


def nested_cond(self, x):
    def inner(t):
        return torch.cond(
            t.max() > 1, lambda u: (u + 1, u.sum()), lambda u: (u - 1, u.mean()), (t,)
        )

    return torch.cond(x.shape[0] > 2, inner, lambda t: (t * t.shape[0], t.min()), (x,))


def looped(self, x):
    return while_loop(
        lambda i, t: i < 3, lambda i, t: (i + 1, t * 2), (torch.tensor(0), x)
    )


def in_regions(self, x):
    with torch.autocast("cpu", dtype=torch.bfloat16):
        y = x @ x.T
    with torch.no_grad():
        return y.float() + 1, y.sum()


@pytest.mark.parametrize(
    ("forward", "operators"),
    [
        (nested_cond, ["cond"]),
        (looped, ["while_loop"]),
        (in_regions, ["wrap_with_autocast", "wrap_with_set_grad_enabled"]),
        (lambda self, x: map_rows(lambda row: (row.sin(), row.sum()), x), ["map_impl"]),
        (
            lambda self, x: scan(lambda c, row: (c + row, c * row), x[0].clone(), x),
            ["scan"],
        ),
        (
            lambda self, x: out_dtype(
                torch.ops.aten.mul.Scalar, torch.int32, x.to(torch.int8), 2
            ),
            ["out_dtype"],
        ),
    ],
)
def test_higher_order_operators(forward, operators):
    shapes = ({0: Dim("rows")},) if forward is nested_cond else None
    program = export(forward, torch.ones(3, 2) * 2, shapes=shapes)
    assert targets(program) >= {f"higher_order.{name}" for name in operators}
    assert round_trip(program, uses=True).torch_runs


def test_a_subgraph_called_twice_is_built_once():
    @torch.compiler.nested_compile_region
    def block(x):
        return x.sin() + 1

    program = torch.export.export(
        module(lambda self, x: block(block(x))), (X,), strict=True
    )
    assert "higher_order.invoke_subgraph" in targets(program)
    round_trip(program)
    assert len(list(reloaded(program).graph_module.children())) == len(
        list(program.graph_module.children())
    )


def test_effect_tokens(capfd):
    def forward(self, x):
        torch.ops.aten._print("spoken")
        return x + 1

    program = export(forward, X).run_decompositions({})
    assert program.graph_signature.input_tokens
    assert round_trip(program).torch_runs
    capfd.readouterr()
    reloaded(program).module()(X)
    assert capfd.readouterr().out == "spoken\n"


def test_a_mutating_custom_operator_after_functionalization():
    library()
    program = export(
        lambda self, x, y: torch.ops.bridge.bump(x, [y]), X.clone(), X.clone()
    )
    functional = program.run_decompositions({})
    assert "as_operator" in variants(functional)
    assert round_trip(functional).torch_runs


def test_vmap():
    program = export(lambda self, x: torch.vmap(lambda row: row.dot(row))(x), X)
    assert round_trip(program).torch_runs


def test_node_and_module_metadata():
    model = module(
        lambda self, x: self.net(x).split(1)[0], net=nn.Sequential(nn.Linear(3, 3))
    )
    program = torch.export.export(model, (X,), strict=True).run_decompositions()
    node = next(n for n in program.graph.nodes if "addmm" in n.name)
    node.meta["custom"] = {"quantize": [8, None]}
    program.graph_module.meta["custom"] = {"owner": "größe"}
    assert round_trip(program).torch_runs
    loaded = reloaded(program)
    twin = next(n for n in loaded.graph.nodes if n.name == node.name)
    for key in (
        "stack_trace",
        "nn_module_stack",
        "torch_fn",
        "custom",
        "from_node",
        "source_fn_stack",
    ):
        assert twin.meta[key] == node.meta[key]
    assert loaded.graph_module.meta["custom"] == {"owner": "größe"}
    stacks = [
        n.meta["nn_module_stack"] for n in loaded.graph.nodes if n.op == "call_function"
    ]
    assert len(set(map(id, stacks))) == len(stacks)


class Scale:
    """An operator that is none of torch's types."""

    def __init__(self, factor):
        self.factor = factor
        self.__name__ = f"scale_{factor}"

    def __call__(self, x):
        return x * self.factor


class ScaleHandler:
    def namespace(self):
        return "scales"

    def to_op_name(self, op):
        return str(op.factor)

    def from_op_name(self, name):
        return Scale(int(name)) if name.isdigit() else None

    def op_schema(self, op):
        return torch._C.parse_schema("scale(Tensor x) -> Tensor")


class ScaleVerifier(torch._export.verifier.Verifier):
    dialect = "SCALES"

    def allowed_op_types(self):
        return (*super().allowed_op_types(), Scale)


def test_a_handler_for_a_custom_operator_type():
    program = export(lambda self, x: x.neg(), X)
    next(n for n in program.graph.nodes if n.name == "neg").target = Scale(3)
    program._verifiers = [ScaleVerifier]
    with pytest.raises(
        pt2kit.torch.SerializeError, match=r"'neg'.*register_operator_type"
    ):
        pt2kit.torch.from_torch(program)

    pt2kit.torch.register_operator_type(Scale, ScaleHandler())
    assert targets(program) == {"#scales:3"}
    loaded = reloaded(program)
    assert loaded.verifiers == [ScaleVerifier]
    assert torch.equal(torch.fx.Interpreter(loaded.graph_module).run(X)[0], X * 3)
    with pytest.raises(pt2kit.Error, match="handler already"):
        pt2kit.torch.register_operator_type(Scale, ScaleHandler())


def test_what_the_format_cannot_say_is_refused_by_node(tmp_path):
    program = export(lambda self, x: x.sum([0]), X)
    next(n for n in program.graph.nodes if n.name == "sum_1").update_arg(1, [0, "a"])
    target = tmp_path / "model.pt2"
    target.write_bytes(b"before")
    with pytest.raises(
        pt2kit.torch.SerializeError, match=r"'sum_1'.*no list of int, string"
    ):
        pt2kit.torch.save(program, target)
    assert target.read_bytes() == b"before"


class Shift(Scale):
    def __call__(self, x):
        return x + self.factor


class ShiftHandler(ExtensionHandler):
    namespace = staticmethod(lambda: "shifts")
    to_op_name = staticmethod(lambda op: str(op.factor))
    from_op_name = staticmethod(lambda name: Shift(int(name)))
    op_schema = staticmethod(ScaleHandler().op_schema)


def test_a_handler_registered_with_torch_serves_both():
    register_extension(Shift, ShiftHandler)
    program = export(lambda self, x: x.neg(), X)
    next(n for n in program.graph.nodes if n.name == "neg").target = Shift(3)
    program._verifiers = [ScaleVerifier]
    theirs = saved(program, torch.export.save)
    assert program_json(saved(program)) == program_json(theirs)
    loaded = pt2kit.torch.load(theirs)
    assert torch.equal(torch.fx.Interpreter(loaded.graph_module).run(X)[0], X + 3)


def test_sizes_are_simplified_as_torchs_loader_does():
    def change(program):
        size = s.SymExpr(expr_str="Min(s77, 2*s77) + Max(5, s77)")
        program.graph_module.graph.tensor_values["linear"].sizes[0].as_expr = size

    archive = changed("dynamic", change)
    assert describe(pt2kit.torch.load(archive)) == describe(torch_load(archive))
