"""What the editor and the passes write, loaded and run by torch."""

import io
import warnings

import numpy as np
import pytest

import pt2kit
from pt2kit import graph
from tests.editing.support import EDGE, HEAD, sound
from tests.paths import ROOT

pytestmark = pytest.mark.torch


@pytest.fixture(scope="module")
def torch():
    import torch

    return torch


def exported(model, args, shapes=None, decompose=False, **options):
    import torch

    program = torch.export.export(model, args, dynamic_shapes=shapes, **options)
    torch.export.save(
        program.run_decompositions({}) if decompose else program, file := io.BytesIO()
    )
    return pt2kit.open(file.getvalue())


def loaded(archive):
    from tests.torch_support import torch_load

    return torch_load(sound(archive).tobytes())


def module_of(forward, **children):
    import torch

    model = type("Model", (torch.nn.Module,), {"forward": forward})()
    for name, child in children.items():
        setattr(model, name, child)
    return model


def targets(archive):
    return [graph.operator_of(x).name for x in graph.walk_nodes(archive.program())]


def test_the_docs_fold_batch_norm(torch, tmp_path, monkeypatch):
    from tests.test_docs import BLOCK
    from tests.torch_support import assert_runs

    page = (ROOT / "docs/toolkit/editor.md").read_text("utf-8")
    [code] = [x[3] for x in BLOCK.finditer(page) if "def fold_batch_norm" in x[3]]
    assert len(code.splitlines()) < 30
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tests").symlink_to(ROOT / "tests")
    exec(code, scope := {})
    assert_runs(tmp_path / "folded.pt2", HEAD / "conv_bn.pt2")
    nn = torch.nn
    model = nn.Sequential(
        nn.Conv2d(2, 4, 3, bias=False), nn.BatchNorm2d(4, affine=False)
    )
    model(torch.randn(8, 2, 5, 5) * 3 + 1)
    x = torch.randn(1, 2, 5, 5)
    folded = scope["fold_batch_norm"](exported(model.eval(), (x,)))
    assert targets(folded) == ["conv2d"]
    torch.testing.assert_close(loaded(folded).module()(x), model(x))


def test_defaults_are_torchs_own(torch):
    import pt2schema as s
    from pt2kit.ir.operator_schemas import operator_names

    checked = 0
    for name in operator_names():
        schema = graph.operator_of(name, "2.13").schema
        if not name.startswith("aten.") or not schema or "script" in schema.tags:
            continue
        _, base, overload = name.split(".")
        theirs = getattr(getattr(torch.ops.aten, base), overload)._schema.arguments
        needed = [x.name for x in schema.parameters if x.default is graph.REQUIRED]
        inputs = [s.NamedArgument(name=x, arg=s.Argument(as_int=0)) for x in needed]
        node = s.Node(target=name, inputs=inputs, outputs=[], metadata={})
        ours = graph.bound_arguments(node, release="2.13")
        for argument in (x for x in theirs if x.name not in needed):
            wanted, kind = argument.default_value, str(argument.real_type)
            if wanted is not None and ("ScalarType" in kind or "MemoryFormat" in kind):
                wanted = {4: s.ScalarType.LONG, 0: s.MemoryFormat.ContiguousFormat}[
                    wanted
                ]
                assert type(ours[argument.name]) is type(wanted), name
            assert ours[argument.name] == wanted, (name, argument.name)
            checked += 1
    assert checked > 2000
    assert torch.ops.aten.randperm.default(2).dtype == torch.int64  # c10's 4


def test_new_inputs_outputs_and_weights_are_called_as_written(torch):
    editor = graph.Editor(HEAD / "dynamic.pt2")
    shift = editor.add_input("shift", "linear", keyword=True)
    count = editor.add_input("count", editor.new_size(example=3))
    linear = editor.producer("linear")
    total = editor.insert(
        "aten.add.Tensor", [linear, shift], {"alpha": count}, result=linear
    )
    gain = editor.add_weight("extra.gain", np.float32(2), "constant")
    editor.set_outputs([editor.insert("aten.mul.Tensor", [total, gain], result=total)])
    editor.add_output("sym_size_int_1")
    x, shift = torch.randn(5, 4), torch.randn(5, editor.weight("fc.bias").numel)
    weights = (
        torch.tensor(editor.weight(f"fc.{n}").numpy()) for n in ("weight", "bias")
    )
    wanted = (torch.nn.functional.linear(x, *weights) + 7 * shift) * 2
    module = loaded(editor.to_archive()).module()
    torch.testing.assert_close(module(x, 7, shift=shift), (wanted, 5))
    with pytest.raises(AssertionError, match="Guard failed"):
        module(x, 7, shift=shift[:1])
    pinned = graph.pin(editor.to_archive(), {"count": 7, "x:0": 5})
    torch.testing.assert_close(loaded(pinned).module()(x, 7, shift=shift), (wanted, 5))


def test_every_kind_of_subgraph_captures_and_is_pinned(torch):
    from torch._higher_order_ops import map as map_rows
    from torch._higher_order_ops import while_loop

    def forward(self, x, gain=1.0):
        n = x.shape[0]
        x = (
            torch.cond(x.sum() > 0, lambda x: x.sin() * n, lambda x: x.cos() + n, [x])
            * gain
        )
        x = map_rows(lambda row: row.tanh(), x) * gain
        body = lambda i, x: (i + 1, x.cos() * gain)  # noqa: E731
        x = while_loop(
            lambda i, x: i < 2, body, (torch.zeros((), dtype=torch.long), x)
        )[1]
        with torch.autocast("cpu", enabled=False):
            x = x.reshape(n * 3).exp()
        return x * gain

    model, x = module_of(forward), torch.rand(4, 3)
    editor = graph.Editor(exported(model, (x,), [{0: torch.export.Dim("n")}]))
    gain = editor.add_weight("gain", np.float32(0.5))
    for inner in list(editor.graphs())[1:]:
        last = graph.value_names(inner.graph.outputs)[-1]
        if graph.dtype_name(inner.metadata(last).dtype) == "float32":
            args = [inner.value(last), inner.capture(gain)]
            inner.replace_uses(last, inner.insert("aten.mul.Tensor", args, result=last))
    edited, x = editor.to_archive(), torch.rand(6, 3)
    torch.testing.assert_close(loaded(edited).module()(x), model(x, 0.5))
    pinned = graph.prune(graph.pin(edited, {"x:0": 6}))
    assert "sym_size" not in targets(pinned)
    torch.testing.assert_close(loaded(pinned).module()(x), model(x, 0.5))


def branching(self, x):
    import torch

    def long(x):
        inner = torch.cond(x.shape[0] > 8, torch.tanh, torch.exp, [x])
        return inner * self.gain, x.sum(0) * x.shape[0]

    def short(x):
        return torch.cond(x.sum() > 0, torch.sin, torch.cos, [x]), x.mean(0)

    y, z = torch.cond(x.shape[0] > 4, long, short, [x])
    return self.last(y + z)


@pytest.mark.parametrize("decompose", [False, True])
@pytest.mark.parametrize(
    ("size", "taken"), [(3, {"cond", "sin", "cos"}), (6, {"exp"}), (9, {"tanh"})]
)
def test_a_pin_keeps_only_the_branch_that_is_taken(size, taken, decompose, torch):
    gain = torch.nn.Parameter(torch.rand(3))
    model = module_of(branching, gain=gain, last=torch.nn.Linear(3, 2))
    shapes = [{0: torch.export.Dim("n")}]
    archive = exported(model, (torch.rand(7, 3),), shapes, decompose)
    pinned, x = graph.pin(archive, {"x:0": size}), torch.randn(size, 3)
    assert {"cond", "sin", "cos", "exp", "tanh", "gt"} & {
        graph.operator_of(node).name
        for node in graph.walk_nodes(pinned.program())
        if node.target != "torch.ops.aten.gt.Scalar"
    } == taken
    program = loaded(pinned)
    torch.testing.assert_close(program.module()(x), model(x))
    torch.testing.assert_close(torch.export.unflatten(program)(x), model(x))


def test_branches_of_different_shapes_stay_after_a_pin(torch):
    def forward(self, x):
        return torch.cond(x.shape[0] > 4, lambda x: x[:, :2] + 1, torch.cos, [x]).sum()

    model, x = module_of(forward), torch.rand(6, 3)
    archive = exported(model, (x,), [{0: torch.export.Dim("n")}])
    pinned = graph.pin(archive, {"x:0": 6})
    assert "cond" in targets(pinned)
    torch.testing.assert_close(loaded(pinned).module()(x), model(x))


@pytest.mark.parametrize("old", ["view", "b_state", "select", "x"])
def test_a_cut_returns_what_was_there_before_a_mutation(old, torch):
    def forward(self, x):
        y = self.state.view(2, 2) * x[:, 1]
        self.state.add_(1)
        x.mul_(3)
        return y

    model, x = module_of(forward), torch.ones(2, 2)
    model.register_buffer("state", torch.zeros(4))
    archive = exported(model, (x.clone(),), decompose=True)
    part = graph.cut(archive, outputs=[old, "add", "mul_1"])
    module = loaded(part).module()
    before, *after = module(x)
    assert before.unique().tolist() == [1 if old in ("select", "x") else 0]
    assert [each.unique().tolist() for each in after] == [[1], [3]]
    assert (module.state.unique().tolist(), x.unique().tolist()) == ([1], [3])
    assert graph.program_outputs(part.program())[-3].name == f"{old}_copy"


@pytest.mark.parametrize("outputs", [["mul"], ["mul", "relu_"], ["select", "sin"]])
def test_a_span_ends_before_the_write_that_follows_it(outputs, torch):
    def forward(self, x):
        y = x * 2
        return y[0].cos() + y.relu_().sin()

    x = torch.tensor([[-1.0, 1.0], [2.0, -2.0]])
    values = {"mul": x * 2, "select": x[0] * 2, "relu_": (x * 2).relu()}
    values["sin"] = values["relu_"].sin()
    part = graph.cut(exported(module_of(forward), (x,)), outputs=outputs)
    got = torch.utils._pytree.tree_leaves(loaded(part).module()(x))
    torch.testing.assert_close(got, [values[name] for name in outputs])


@pytest.mark.parametrize("decompose", [False, True])
def test_each_call_of_a_module_returns_what_its_caller_read(decompose, torch):
    def count(self, x):
        return self.total.add_(x)[:2]

    def forward(self, x):
        return self.counter(x) * 1, self.counter(x) * 1

    counter, x = module_of(count), torch.ones(3)
    counter.register_buffer("total", torch.zeros(3))
    archive = exported(module_of(forward, counter=counter), (x,), decompose=decompose)
    got = loaded(graph.cut(archive, "counter")).module()(x)
    # Functionalization takes the slice again in the caller, and records it there.
    size = 3 if decompose else 2
    assert [each.tolist() for each in got] == [[1] * size, [2] * size]


@pytest.mark.parametrize("decompose", [False, True])
def test_a_cut_warns_of_state_that_it_no_longer_updates(decompose, torch):
    def forward(self, x):
        y = x * self.step
        self.step.add_(1)
        return y

    model = module_of(forward)
    model.register_buffer("step", torch.ones(()))
    archive = exported(model, (torch.ones(2),), decompose=decompose)
    with pytest.warns(UserWarning, match="second call on.* reads 'step'"):
        graph.cut(archive, outputs=["mul"])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        part = graph.cut(archive, outputs=["mul", "add" if decompose else "add_"])
    module = loaded(part).module()
    assert [module(torch.ones(2))[0][0].item() for _ in range(3)] == [1, 2, 3]


def test_a_pin_does_not_work_out_the_branch_that_is_not_taken(torch):
    def forward(self, x):
        def many(x):
            return x * (12 // (x.shape[0] - 1))

        return torch.cond(x.shape[0] > 1, many, lambda x: x - 1, [x])

    archive = exported(
        module_of(forward), (torch.ones(3),), [{0: torch.export.Dim("n")}]
    )
    one = loaded(graph.pin(archive, {"x:0": 1})).module()
    assert one(torch.full((1,), 5.0)).tolist() == [4]


def test_a_cut_gets_symbols_that_its_inputs_decide(torch):
    def head(self, fine, coarse):
        return (
            self.conv(fine).flatten(2).sum(2) + coarse.flatten(2).sum(2) / fine.shape[2]
        )

    def forward(self, x):
        fine = self.down(x)
        return self.head(fine, self.down(fine))

    conv = lambda: torch.nn.Conv2d(2, 2, 3, 2, 1)  # noqa: E731
    model = module_of(forward, down=conv(), head=module_of(head, conv=conv()))
    auto = torch.export.Dim.AUTO
    archive = exported(model, (torch.randn(2, 2, 40, 36),), [{2: auto, 3: auto}])
    with pytest.warns(UserWarning, match="guards read sizes that no input has now"):
        part = graph.cut(archive, "head")
    fine, coarse = torch.randn(2, 2, 13, 9), torch.randn(2, 2, 7, 5)
    torch.testing.assert_close(
        loaded(part).module()(fine, coarse), model.head(fine, coarse)
    )
    program = part.program()
    sizes = graph.bind_sizes(program, {"conv2d": fine.shape, "conv2d_1": coarse.shape})
    inner = program.graph_module.graph.tensor_values["conv2d_2"]
    assert graph.evaluate_shape(inner, sizes) == (2, 2, 7, 5)
    with pytest.warns(UserWarning):
        second = graph.cut(archive, "down@1")
    torch.testing.assert_close(loaded(second).module()(fine), model.down(fine))


def test_a_cut_behind_a_size_that_data_decides(torch):
    def head(self, rows, n):
        return rows.reshape(rows.shape[0] * 2, 2).sum(0) * n

    def forward(self, x, y):
        with torch.no_grad():
            x = self.frozen(x) + 1
        return self.head(x[x[:, 0] > 0], y.shape[0])

    model = module_of(forward, head=module_of(head), frozen=torch.nn.Linear(4, 4))
    x = torch.randn(5, 4)
    archive = exported(model, (x, torch.ones(3)), [None, {0: torch.export.Dim("n")}])
    head = loaded(graph.cut(archive, "head")).module()
    torch.testing.assert_close(head(x, 9), model.head(x, 9))
    frozen = graph.cut(archive, "frozen")
    assert sorted(frozen.tensors()) == ["frozen.bias", "frozen.weight"]
    torch.testing.assert_close(loaded(frozen).module()(x), model.frozen(x))
    bare = graph.strip_assertions(archive)
    assert "_assert_scalar" in targets(archive) and "ge" not in targets(bare)
    torch.testing.assert_close(loaded(bare).module()(x, x[0]), model(x, x[0]))


def test_writes_through_views_and_tokens_are_kept(torch, capfd):
    def talk(self, x):
        torch.ops.aten._print("said")
        return x + 1

    def forward(self, x):
        y = x * 2
        y[0].add_(5)
        x.cos()
        return self.talk(y.sin())

    model, x = module_of(forward, talk=module_of(talk)), torch.randn(2, 3)
    archive = exported(model, (x,))
    pruned = graph.prune(archive)
    assert set(targets(archive)) - set(targets(pruned)) == {"cos"}
    span = loaded(graph.cut(archive, inputs=["mul"], outputs=["sin"])).module()
    torch.testing.assert_close(span(x * 2) + 1, model(x))
    part = graph.cut(graph.prune(exported(model, (x,), decompose=True)), "talk")
    assert [port.kind for port in graph.program_inputs(part.program())] == [
        "token",
        "user_input",
    ]
    module = loaded(part).module()
    capfd.readouterr()
    torch.testing.assert_close(module(x), x + 1)
    assert "said" in capfd.readouterr().out


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("case", ["map_rows", "unbacked", "const_input"])
def test_torch_loads_what_random_edits_leave(case, torch):
    from tests.editing.test_editor_properties import run_series

    results = []
    run_series(HEAD / f"{case}.pt2", 0, 60, results.append)
    assert len([loaded(archive).module() for archive in results]) == 3


def test_an_edited_program_still_unflattens(torch):
    model = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Linear(2, 2))
    x = torch.randn(3, 2)
    editor = graph.Editor(
        exported(model, (x,), preserve_module_call_signature=("0", "1"))
    )
    first = editor.nodes[0]
    editor.replace_uses(
        first, editor.insert("aten.relu", [first], result=first, after=first)
    )
    modules = torch.export.unflatten(loaded(editor.to_archive()))
    assert "relu" in str(getattr(modules, "0").graph)
    torch.testing.assert_close(modules(x), model[1](model[0](x).relu()))


def test_executorch_runs_an_edit_a_cut_and_a_pin(torch):
    from tests.torch_support import executorch_load

    def run(archive, *inputs):
        return executorch_load(sound(archive).tobytes()).module()(*inputs)

    path = EDGE / "edge_mlp.pt2"
    x = torch.randn(pt2kit.open(path).sample_inputs()[0][0].shape)
    y = run(pt2kit.open(path), x)
    editor = graph.Editor(path)
    last = editor.nodes[-1]
    editor.replace_uses(last, editor.insert("aten.neg", [last], result=last))
    torch.testing.assert_close(run(editor.to_archive(), x), -y)
    part = graph.cut(
        editor.to_archive(),
        inputs=graph.defined_names(last),
        outputs=[editor.outputs[0].name],
    )
    torch.testing.assert_close(run(part, y), -y)
    path = EDGE / "planned_dynamic.pt2"
    x = torch.randn(8, 4)
    y = x.sin().reshape(16, 2).cos()
    torch.testing.assert_close(run(graph.pin(path, {"x:0": len(x)}), x), y)
