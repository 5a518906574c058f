"""Arguments, results and metadata of nodes, against torch's own round trip."""

import operator

import pytest
import torch
from torch import nn
from torch._higher_order_ops.triton_kernel_wrap import triton_kernel_wrapper_functional
from torch.export import Dim

import pt2kit.torch
import pt2schema as s
from proofs.live.likeness import describe, without_addresses
from proofs.live.round_trip import saved
from tests.bridge.programs import (
    changed,
    export,
    fixture,
    library,
    module,
    reloaded,
    round_trip,
    stored,
    variants,
)

pytestmark = pytest.mark.torch

X = torch.arange(6.0).reshape(2, 3) - 2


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
    for key in ("stack_trace", "torch_fn", "custom", "source_fn_stack"):
        assert twin.meta[key] == node.meta[key]
    ours, theirs = (
        (
            list(x["nn_module_stack"].values()),
            without_addresses(str(x["from_node"][0].to_dict())),
        )
        for x in (twin.meta, node.meta)
    )
    assert ours == theirs
    assert loaded.graph_module.meta["custom"] == {"owner": "größe"}
    stacks = [
        n.meta["nn_module_stack"] for n in loaded.graph.nodes if n.op == "call_function"
    ]
    assert len(set(map(id, stacks))) == len(stacks)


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


def test_a_call_of_compiled_code_is_refused():
    program = export(lambda self, x: x.neg(), X)
    node = next(n for n in program.graph.nodes if n.name == "neg")
    node.target = triton_kernel_wrapper_functional
    with pytest.raises(pt2kit.torch.SerializeError, match=r"'neg'.*compiled code"):
        saved(program)
