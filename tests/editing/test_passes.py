"""`--cut`, `--pin`, `--prune` and `--strip-assertions`, without torch."""

import re

import numpy as np
import pytest

import pt2kit
import pt2schema as s
from pt2kit import graph
from tests.command import run
from tests.editing.support import EDGE, HEAD, saved, sound
from tests.paths import FIXTURES, quick_corpus


def calls(archive):
    nodes = graph.walk_nodes(archive.program())
    return [repr(node)[6:-1].replace("torch.ops.aten.", "") for node in nodes]


def user_inputs(archive):
    return [x.name for x in graph.program_inputs(archive.program()) if not x.target]


def with_guards(archive, *guards):
    program = archive.program()
    program.guards_code = list(guards)
    archive.set_program(program)
    return archive


@pytest.fixture
def two_sizes():
    """`dynamic`, with an input `y` whose size `s0` a guard ties to that of `x`."""
    editor = graph.Editor(HEAD / "dynamic.pt2")
    rows = editor.metadata("x").sizes[0].as_expr.hint.value
    size = editor.new_size(example=rows + 1)
    editor.add_input("y", graph.tensor_metadata("float32", [size]))
    return with_guards(editor.to_archive(), "L['y'].size()[0] == L['x'].size()[0] + 1")


def test_the_command_makes_all_four_in_order(tmp_path):
    options = "--prune --cut linear:reshape --strip-assertions --pin x:0=8"
    run("edit", HEAD / "dynamic.pt2", tmp_path / "out.pt2", *options.split())
    run("validate", "--strict", tmp_path / "out.pt2")
    result = pt2kit.open(tmp_path / "out.pt2")
    assert calls(result) == ["reshape = reshape.default(linear, [16, -1])"]
    assert not result.tensors() and not result.program().range_constraints


@pytest.mark.parametrize(
    ("case", "options", "exits", "message"),
    [
        ("dynamic", "--pin s77", 2, "such as s0=8"),
        ("dynamic", "--pin s77=3 --pin s77=4", 2, "give each size once"),
        ("dynamic", "--pin s77=3 --pin x:0=4", 1, "x:0 is s77, which is 3 here"),
        ("dynamic", "--pin x:0=3 --pin s77=4", 1, "s77=4: s77 is 3 here"),
        ("dynamic", "--pin s77=65", 1, "must be at most 64"),
        ("dynamic", "--pin s1=2", 1, "the symbols are 's77', and the inputs 'x'"),
        ("dynamic", "--pin x:2=2", 1, "name an axis of x[s77, 4]"),
        ("dynamic", "--pin x:-1=5", 1, "x:-1 is 4, and not dynamic"),
        ("derived_dim", "--pin y:0=2", 1, "s77 + 1 is 2, and must be at least 3"),
        ("unbacked", "--pin u0=2", 1, "u0 depends on data"),
        ("unbacked", "--cut :le", 1, "no program that returns a sym_bool"),
        ("mlp", "--cut a --cut b", 2, "one module or span"),
        ("mlp", "--cut 2", 1, "did you mean 'net.2'?"),
        ("mlp", "--cut self.net[2]", 1, "did you mean 'net.2'?"),
        ("mlp", "--cut net.2@1", 1, "has 1 of its calls, counted from @0"),
        ("mlp", "--cut gelu", 1, "no module; the span up to it is ':gelu'"),
        ("mlp", "--cut x:gelo", 1, "no value 'gelo'; did you mean 'gelu'?"),
        ("mlp", "--cut gelu:linear", 1, "the outputs do not depend on 'gelu'"),
        ("mlp", "--cut x:", 1, "either a module, or outputs"),
        ("mlp", "--prune --program other", 1, "no program 'other'"),
        ("multi_out", "--cut getitem_2:sub", 1, "another result of its node"),
    ],
)
def test_refusals(case, options, exits, message, tmp_path):
    output = tmp_path / "out.pt2"
    result = run("edit", HEAD / f"{case}.pt2", output, *options.split(), exits=exits)
    assert message in " ".join(result.stderr.split()) and not output.exists()


@pytest.mark.parametrize("release", ["2.2", "2.4", "2.7", "2.13"])
def test_a_module_is_cut_with_only_its_weights(release):
    part = sound(graph.cut(FIXTURES / f"torch-{release}/mlp.pt2", "net.2"))
    assert sorted(part.tensors()) == ["net.2.bias", "net.2.weight"]
    assert user_inputs(part) == ["gelu"]


def test_a_cut_keeps_one_name_of_a_tie_and_a_mutation_of_its_own():
    assert len(sound(graph.cut(HEAD / "tied.pt2", "head")).tensors()) == 1
    part = sound(graph.cut(HEAD / "buffer_mutation.pt2", outputs=["mul"])).program()
    assert [x.kind for x in graph.program_outputs(part)] == [
        "buffer_mutation",
        "user_output",
    ]


def test_a_span_takes_nodes_and_refs():
    editor = graph.Editor(HEAD / "mlp.pt2")
    part = graph.cut(
        HEAD / "mlp.pt2", inputs=editor.value("linear"), outputs=editor.nodes[1:2]
    )
    assert calls(part) == ["gelu = gelu.default(linear)"]


def writing_through_a_view(base):
    """`mlp`, which doubles a view of `base` in place between its first two layers."""
    editor = graph.Editor(HEAD / "mlp.pt2")
    first = editor.nodes[0]  # a new node joins the module of the one beside it
    view = editor.insert(
        "aten.alias", [editor.value(base)], result=base, after=first, name="v"
    )
    editor.insert("aten.mul_.Tensor", [view, 2], result=base, after=view, name="write")
    return editor.to_archive()


@pytest.mark.parametrize(
    ("base", "part", "message"),
    [
        (
            "p_net_2_bias",
            {"module": "net.2"},
            "leaves out node 'write', which may write to 'p_net_2_bias'",
        ),
        (
            "linear",
            {"inputs": "write", "outputs": ["write", "gelu"]},
            "may write to 'linear' before",
        ),
        (
            "linear",
            {"inputs": "v", "outputs": "gelu"},
            "'v', which may share memory with 'linear'",
        ),
        (
            "linear",
            {"inputs": ["v", "linear"], "outputs": "gelu"},
            "may share memory with 'linear'",
        ),
        (
            "linear",
            {"inputs": "v", "outputs": "linear"},
            "may share memory with 'linear'",
        ),
    ],
)
def test_a_cut_warns_of_a_write_that_it_misses(base, part, message):
    with pytest.warns(UserWarning, match=message):
        graph.cut(writing_through_a_view(base), **part)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("part", "writes"),
    [
        ({"module": "net.1"}, False),
        ({"module": "net"}, True),
        ({"inputs": "linear", "outputs": "gelu"}, True),
    ],
)
def test_a_write_inside_a_cut_or_before_its_input_is_no_loss(part, writes):
    found = calls(graph.cut(writing_through_a_view("linear"), **part))
    assert ("write = mul_.Tensor(v, 2)" in found) == writes


def test_a_cut_reads_sizes_from_its_own_inputs():
    part = sound(graph.cut(HEAD / "dynamic.pt2", inputs="linear", outputs="add"))
    assert user_inputs(part) == ["linear"]
    assert calls(part)[0] == "sym_size_int_1 = sym_size.int(linear, 0)"
    part = sound(graph.cut(HEAD / "dynamic.pt2", inputs="reshape", outputs="add"))
    assert user_inputs(part) == ["reshape", "sym_size_int_1"]
    (rows, count), _ = part.sample_inputs()
    assert rows.shape[0] == 2 * count


def test_a_size_that_data_decided_becomes_an_ordinary_one():
    part = sound(graph.cut(HEAD / "unbacked.pt2", inputs="nonzero", outputs="sum_1"))
    assert list(part.program().range_constraints) == ["s0"]


def test_a_cut_keeps_the_guards_that_it_can_check(two_sizes):
    archive = with_guards(
        two_sizes, "L['x'].size()[0] != 7", *two_sizes.program().guards_code
    )
    with pytest.warns(UserWarning, match=re.escape("L['y'].size()[0] ==")):
        part = graph.cut(archive, inputs="linear", outputs="add")
    assert sound(part).program().guards_code == ["L['linear'].size()[0] != 7"]


def test_a_pin_solves_a_derived_size_and_resizes_the_samples():
    original = pt2kit.open(HEAD / "derived_dim.pt2")
    pinned = sound(graph.pin(original, {"y:0": 12}))
    program = pinned.program()
    assert not program.guards_code and not list(s.walk(program, s.SymExpr))
    x, y = pinned.sample_inputs()[0]
    old = original.sample_inputs()[0][0].numpy()
    assert (x.shape[0], y.shape[0]) == (11, 12)
    assert (x.numpy()[len(old)] == old[0]).all()


def test_a_pin_moves_the_sample_of_a_tied_size(two_sizes):
    pinned = sound(graph.pin(two_sizes, {"s77": 40}))
    assert pinned.program().guards_code == ["L['y'].size()[0] == 40 + 1"]
    assert [x.shape[0] for x in pinned.sample_inputs()[0]] == [40, 41]
    with pytest.raises(pt2kit.Error, match="it breaks the guard"):
        graph.pin(two_sizes, {"s77": 40, "s0": 40})
    with pytest.raises(pt2kit.Error, match="no input could then pass the guard"):
        graph.pin(two_sizes, {"s0": 100})


def test_a_pin_settles_assertions():
    editor = graph.Editor(HEAD / "dynamic.pt2")
    holds = s.SymBool(as_expr=s.SymExpr(expr_str="Ne(s77, 9)"))
    test = editor.insert(
        "_operator.ne", [editor.value("sym_size_int_1"), 9], result=holds
    )
    editor.insert("aten._assert_scalar", [test, "not nine"])
    archive = sound(editor.to_archive())
    assert calls(graph.pin(archive, {"s77": 1})) == calls(
        graph.pin(HEAD / "dynamic.pt2", {"s77": 1})
    )
    with pytest.raises(pt2kit.Error, match="fails the assertion 'not nine'"):
        graph.pin(archive, {"s77": 9})


def test_prune_keeps_every_effect():
    editor = graph.Editor(HEAD / "mlp.pt2")
    x, weight = editor.value("x"), editor.add_weight(
        "spare", np.ones((3, 4), np.float32)
    )
    editor.insert(
        "aten.neg", [editor.insert("aten.mul.Tensor", [x, weight], result=x)], result=x
    )
    editor.insert("aten.dropout", [x, 0.5, False], result=x, name="off")
    editor.insert("aten.dropout", [x, 0.5, True], result=x, name="draws")
    editor.insert("aten.relu_", [x], result=x, name="writes")
    editor.insert("mine.log.default", kwargs={"x": x}, result=x, name="unknown")
    pruned = sound(graph.prune(editor.to_archive()))
    assert [x.split()[0] for x in calls(pruned)[3:]] == ["draws", "writes", "unknown"]
    assert "spare" not in pruned.tensors()


@pytest.mark.parametrize("release", ["2.4", "2.13"])
def test_assertions_go_with_what_fed_them(release):
    bare = sound(graph.strip_assertions(FIXTURES / f"torch-{release}/unbacked.pt2"))
    names = {graph.operator_of(x).name for x in graph.walk_nodes(bare.program())}
    assert names == {"gt", "nonzero", "sym_size", "sum", "mul"}


def test_a_delegate_is_kept_whole():
    archive = pt2kit.open(EDGE / "delegate_several.pt2")
    assert graph.prune(archive).program() == archive.program()


@pytest.mark.corpus
def test_archives_of_every_format_stay_valid():
    for path in quick_corpus():
        archive = pt2kit.open(path)
        known = {finding.code for finding in graph.validate(path)}
        program = archive.program()
        last = graph.value_names(program.graph_module.graph.outputs)[-1:]
        results = [
            graph.prune(graph.strip_assertions(archive)),
            graph.cut(archive, outputs=last),
        ]
        if path.stem in ("dynamic", "derived_dim"):
            results.append(graph.pin(archive, {f"{user_inputs(archive)[0]}:0": 5}))
        for result in results:
            assert {x.code for x in graph.validate(saved(result))} <= known, path


def test_a_cut_does_not_lose_an_autocast():
    editor = graph.Editor(HEAD / "mlp.pt2")
    enter = "torch.amp.autocast_mode._enter_autocast"
    editor.insert(enter, ["cpu"], before=editor.nodes[1])
    sound(graph.cut(editor.to_archive(), outputs="linear"))
    with pytest.raises(pt2kit.Error, match="runs under an autocast"):
        graph.cut(editor.to_archive(), "net.2")


def test_a_size_that_the_inputs_do_not_decide_is_refused():
    editor = graph.Editor(HEAD / "dynamic.pt2")

    def rows(text, source, name):
        size = s.SymInt(as_expr=s.SymExpr(expr_str=text))
        result = graph.tensor_metadata("float32", [size, 4])
        return editor.insert("aten.clone", [source], result=result, name=name)

    half = rows("(s77 + 1)//2", editor.value("x"), "half")
    rows("(s77 + 3)//4", half, "quarter")
    rows("s77//3", half, "third")
    part = sound(
        graph.cut(editor.to_archive(), inputs="half", outputs="quarter")
    ).program()
    assert part.range_constraints == {"s0": s.RangeConstraint(min_val=1, max_val=32)}
    quarter = part.graph_module.graph.tensor_values["quarter"]
    assert graph.evaluate_shape(quarter, graph.bind_sizes(part, {"half": (7, 4)})) == (
        4,
        4,
    )
    with pytest.raises(pt2kit.Error, match="'s77'; pin those first"):
        graph.cut(editor.to_archive(), inputs="half", outputs="third")


def test_a_cut_that_its_own_release_cannot_load_says_so():
    with pytest.warns(
        UserWarning, match=r"(?s)later release.*symbolic int as an input"
    ):
        part = graph.cut(
            FIXTURES / "torch-2.4/dynamic.pt2", inputs="view", outputs="add"
        )
    assert graph.validate(saved(part, "2.7")) == []


@pytest.mark.parametrize("release", ["2.5", "2.6", "2.13"])
def test_prune_keeps_a_tied_weight_once(release):
    pruned = sound(graph.prune(FIXTURES / f"torch-{release}/tied.pt2"))
    stored = [x.target for x in graph.program_inputs(pruned.program()) if x.target]
    assert list(set(stored)) == list(pruned.tensors()) == ["head.weight"]
