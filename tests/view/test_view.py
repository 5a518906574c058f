import io
import json
import re
import zipfile
from itertools import pairwise
from xml.etree import ElementTree

import pygraphviz
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pt2kit
import pt2schema as s
from pt2kit import graph
from pt2kit.archive import is_delegate
from pt2kit.syntax.stack_trace import own_frame, parse_stack_trace
from pt2kit.tools.view import labels, layout
from pt2kit.tools.view.folding import MOST_BOXES
from tests.command import run
from tests.editing.support import EDGE, EVERY_FIXTURE, HEAD, programs_within
from tests.graph.tampering import Tampered
from tests.paths import case_id
from tests.view.programs import tangle
from tests.view.support import (
    NASTY,
    built,
    child,
    nasty_program,
    no_budget,
    outline,
    page_data,
)

SOME = [p for p in EVERY_FIXTURE if p.parent in (HEAD, EDGE) or p.stem == "cond"]


def root_of(source):
    return page_data(graph.view(source))["boxes"][0]


def check_layouts(data):
    """Arrows point down, and no two boxes of a row overlap."""
    for placement in data["layouts"]:
        rows = placement["rows"]
        assert all(rows[route[0]] < rows[route[-1]] for route in placement["routes"])
        slots = sorted(
            zip(rows, placement["centres"], placement["widths"], strict=True)
        )
        for (row, x, width), (next_row, next_x, next_width) in pairwise(slots):
            assert row < next_row or x + width / 2 <= next_x - next_width / 2


@pytest.mark.parametrize("path", SOME, ids=case_id)
def test_both_formats_show_every_node_of_every_subgraph_and_delegate(path):
    archives = programs_within(pt2kit.open(path))
    nodes = [node for each in archives for node in graph.walk_nodes(each.program())]
    plain = [n for n in nodes if not is_delegate(n) and not graph.subgraphs(n)]
    data = page_data(graph.view(path))
    shown = [box["name"] for box in data["boxes"] if box["kind"] == "operator"]
    assert sorted(shown) == sorted(graph.node_name(node) or "" for node in plain)
    check_layouts(data)
    drawing = pygraphviz.AGraph(string=graph.view(path, format="dot"))
    tips = [node.attr["tooltip"] for node in drawing.nodes()]
    assert all(any(node.target in tip for tip in tips) for node in nodes)


def layers(count):
    """Each has two nodes, and reads the first value as attention reads its mask."""
    return built(
        [((f"layers.{n // 2}",), [n, 0] if n % 2 else [n]) for n in range(2 * count)]
    )


def test_layers_fold_into_one_box_and_share_their_layouts():
    data = page_data(graph.view(layers(80)))
    root = data["boxes"][0]
    assert outline(root) == ["v0", "layers.0 … 79", "v160"]
    stack = child(root, "layers.0 … 79")
    assert stack["lines"] == ["80 × Layer · 160 ops"]
    assert outline(stack) == [f"layers.{n}" for n in range(80)]
    assert child(stack, "layers.40")["lines"] == ["Layer · 2 ops", "↳ v0"]
    assert len(data["layouts"]) < 10


def test_a_module_that_is_called_around_another_is_drawn_twice():
    calls = ["a", "a", "b", "b", "a", "a"]
    root = root_of(built([((path,), [n]) for n, path in enumerate(calls)]))
    assert outline(root) == ["v0", "a", "b", "a", "v6"]


def test_interleaved_and_unlabelled_nodes_do_not_split_a_module():
    nodes = [(("a",), [0]), (("b",), [0]), ((), [1]), (("b",), [2]), (("a",), [3])]
    root = root_of(built(nodes))
    assert sorted(outline(root)) == ["a", "b", "v0", "v5"]
    assert len(outline(child(root, "a"))) == 3


def test_a_long_graph_without_modules_is_cut_into_sections():
    data = page_data(graph.view(built([((), [n, n // 2]) for n in range(700)])))
    assert max(len(outline(box)) for box in data["boxes"]) <= MOST_BOXES
    assert outline(data["boxes"][0])[1] == "v1 … v40"
    check_layouts(data)


@st.composite
def random_programs(draw):
    paths = st.sampled_from([(), ("a",), ("b",), ("a", "a.c"), ("a", "a.d"), ("0",)])
    count = draw(st.integers(0, 25))
    reads = [st.lists(st.integers(0, n), max_size=3) for n in range(count)]
    return [(draw(paths), draw(each)) for each in reads]


@settings(max_examples=30)
@given(random_programs())
def test_folding_closes_no_cycle_and_loses_no_edge(nodes):
    program = built(nodes)
    data = page_data(graph.view(program))
    check_layouts(data)
    for placement in data["layouts"]:
        assert all(route[0] < route[-1] for route in placement["routes"])
    assert data["boxes"][0].get("operators", 0) == len(nodes)
    drawing = pygraphviz.AGraph(string=graph.view(program, format="dot"))
    assert drawing.number_of_edges() == 1 + sum(len(set(reads)) for _, reads in nodes)


@settings(max_examples=20)
@given(random_programs())
def test_the_plain_layout_is_sound_too(nodes):
    with no_budget():
        data = page_data(graph.view(built(nodes)))
    check_layouts(data)
    for each in data["layouts"]:
        for route in each["routes"]:
            assert all(
                each["rows"][b] == each["rows"][a] + 1 for a, b in pairwise(route)
            )


def test_graphviz_gets_only_a_part_of_a_large_tangle(monkeypatch):
    placed, place = [], layout.place
    monkeypatch.setattr(layout, "place", lambda *a: placed.append(a) or place(*a))
    data = page_data(graph.view(built(tangle(5_000))))
    check_layouts(data)
    assert len(data["layouts"]) > 70 > 10 > len(placed) > 0


def test_graphviz_gets_all_of_an_ordinary_model(monkeypatch):
    monkeypatch.delattr("pt2kit.tools.view.tracks.place")
    check_layouts(page_data(graph.view(layers(80))))


def overview(source):
    """The facts, the tables of operators and the unread weights of a page's program."""
    data = page_data(graph.view(source))
    root, texts = data["boxes"][0], data["texts"]
    words = [texts[n] for n in root["facts"]]
    tables = {
        texts[title]: [(str(row[3]), texts[row[1]]) for row in rows]
        for title, _, *rows in root["tables"]
    }
    unread = [texts[n] for n in root.get("unread", ())]
    return dict(zip(words[::2], words[1::2], strict=True)), tables, unread


@pytest.mark.parametrize(
    "path",
    [HEAD / "conv_bn.pt2", EDGE / "delegate_nested.pt2", EDGE / "delegate_several.pt2"],
    ids=case_id,
)
def test_the_overview_agrees_with_inspect(path):
    facts, tables, _ = overview(path)
    blocks = [block.splitlines() for block in run("inspect", path).stdout.split("\n\n")]
    printed = {title: [tuple(row.split()) for row in rows] for title, *rows in blocks}
    titles = ("Operators", "Delegated to", "Left on")
    assert tables == {t: rows for t, rows in printed.items() if t.startswith(titles)}
    weights = [title for title in printed if title.startswith("Weights: ")]
    assert weights == [f"Weights: {facts['weights']}"] * (facts["weights"] != "none")


def test_the_overview_counts_and_names_weights_that_no_node_reads():
    facts, _, unread = overview(HEAD / "conv_bn.pt2")
    assert facts["weights"].startswith("7 tensors")
    assert unread == ["net.1.num_batches_tracked"]
    facts, _, unread = overview(pt2kit.open(HEAD / "conv_bn.pt2").program())
    assert facts["weights"] == "7 named, and none stored"
    assert unread == ["net.1.num_batches_tracked"]


def test_a_program_whose_weights_are_damaged_is_still_drawn():
    damaged = io.BytesIO()
    with zipfile.ZipFile(HEAD / "mlp.pt2") as old, zipfile.ZipFile(damaged, "w") as new:
        for name in old.namelist():
            is_table = name.endswith("weights_config.json")
            new.writestr(name, b"{" if is_table else old.read(name))
    facts, tables, _ = overview(damaged.getvalue())
    assert facts["weights"].startswith("cannot be read: ")
    assert tables["Operators"]


def test_a_delegate_whose_weights_are_damaged_is_still_drawn():
    program = pt2kit.open(EDGE / "delegate_xnnpack.pt2").program()
    lowered = next(filter(is_delegate, program.graph_module.graph.nodes)).inputs[0]
    module = json.loads(lowered.arg.value) | {"original_state_dict": "UEsDBAAA"}
    lowered.arg = s.Argument(as_string=json.dumps(module))
    data = page_data(graph.view(program))
    assert any(text.startswith("cannot be made: ") for text in data["texts"])
    assert "linear" in [box["title"] for box in data["boxes"]]


@pytest.mark.parametrize(
    "path",
    [p for p in EVERY_FIXTURE if p.stem in ("cond", "map_rows", "no_grad")]
    + sorted(EDGE.glob("delegate_*.pt2")),
    ids=case_id,
)
def test_each_end_of_a_subgraph_is_tied_to_a_value_of_its_caller(path):
    def check(box, caller):
        for each in box["inside"]:
            if caller and each["kind"] in ("input", "output"):
                side = "reads" if each["kind"] == "input" else "defines"
                assert each["outer"][0] in caller[side]
            is_call = each.get("ownValues") and "args" in each
            check(each, each if is_call else caller)

    check(root_of(path), None)


def test_an_input_of_a_nested_branch_shows_the_name_that_its_value_started_with():
    program = pt2kit.open(HEAD / "cond.pt2").program()
    call = program.graph_module.graph.nodes[-1]
    renaming = {s.TensorArgument: lambda old: s.TensorArgument(name=f"{old.name}_1")}
    inner = s.transform(call, renaming)
    branch = call.inputs[1].arg.as_graph.graph
    branch.inputs, branch.nodes = s.transform(branch.inputs, renaming), [inner]
    true = child(child(root_of(program), "cond"), "true")
    nested_true = child(child(true, "cond"), "true")
    assert child(nested_true, "x_1")["lines"][-1] == "← x"


def test_a_gradient_does_not_look_like_a_mutation():
    program = pt2kit.open(HEAD / "mlp.pt2").program()
    specs = program.graph_module.signature.output_specs
    result = specs[0].user_output.arg.as_tensor
    specs[0].gradient_to_parameter = s.GradientToParameterSpec(
        arg=result, parameter_name="net.0.bias"
    )
    assert outline(root_of(program))[-1] == "gradient of net.0.bias ← linear_1"


def test_the_subgraphs_of_while_loop_have_names_and_only_its_body_gives_results():
    program = pt2kit.open(HEAD / "cond.pt2").program()
    node = program.graph_module.graph.nodes[-1]
    node.target = "torch.ops.higher_order.while_loop"
    del node.inputs[0]
    loop = child(root_of(program), "while_loop")
    assert outline(loop) == ["condition", "body"]
    assert ["outer" in each["inside"][-1] for each in loop["inside"]] == [False, True]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("scaled_dot_product_flash_attention", "scaled_dot_…attention"),
        ("ResNetForImageClassification", "ResNetFor…Classification"),
        ("f32[1024, 2048, 4096, 8192, 16384]", "f32[1024, …8192, 16384]"),
        ("x" * 30, "x" * 12 + "…" + "x" * 11),
    ],
)
def test_a_long_label_is_cut_between_words(text, shown):
    assert labels.shortened(text, 24) == shown


def test_delegates_nest_and_each_backend_has_a_colour():
    path = EDGE / "delegate_nested.pt2"
    archives = programs_within(pt2kit.open(path))
    backends = [d.backend_id for each in archives for d in each.delegates()]
    boxes = page_data(graph.view(path))["boxes"]
    assert sorted(b["backend"] for b in boxes if b["backend"]) == sorted(backends)
    clusters = re.findall(
        r'label="(\w+)\\ndelegate.* fillcolor="(.*)"\n', graph.view(path, format="dot")
    )
    assert len({colour for _, colour in clusters}) == len(set(backends)) > 1


def test_names_stay_text_in_the_page():
    page = graph.view(nasty_program(), NASTY)
    assert "<img" not in page and "<!--" not in page and "<b>" not in page
    assert page.count("</script>") == 2
    assert "\u202e" not in page and "\0" not in page
    assert "<b>bold</b>" in outline(page_data(page)["boxes"][0])


def test_names_stay_text_in_dot():
    drawing = pygraphviz.AGraph(string=graph.view(nasty_program(), NASTY, format="dot"))
    plain = pygraphviz.AGraph(string=graph.view(HEAD / "attention.pt2", format="dot"))
    assert len(drawing.nodes()) == len(plain.nodes())
    picture = ElementTree.fromstring(drawing.draw(format="svg", prog="dot"))
    texts = list(picture.itertext())
    assert any('alert(1)"><!-- &amp; \\N $data \\u202e\\x00' in text for text in texts)


def test_the_page_names_no_other_file_and_is_the_same_each_time():
    page = graph.view(HEAD / "cond.pt2")
    assert not re.search(r"https?:|\bsrc=|\bhref=|@import|url\(", page)
    assert "default-src 'none'" in page
    assert page == graph.view(HEAD / "cond.pt2")


def test_a_damaged_graph_is_still_drawn():
    case = Tampered("mlp")
    del case.nodes[0]
    case.nodes.reverse()
    case.nodes[0]["metadata"]["nn_module_stack"] = "no commas"
    case.graph["tensor_values"] = {}
    assert root_of(case.json())["operators"] == len(case.nodes)


def nested(depth):
    inner = built([((), [0])])
    for level in range(depth):
        paths = tuple(f"m{level}.x{n}" for n in range(20))
        outer = built([(paths, [0]), (paths, [1])])
        body = s.GraphArgument(name="body", graph=inner.graph_module.graph)
        argument = s.NamedArgument(name="", arg=s.Argument(as_graph=body))
        outer.graph_module.graph.nodes[0].inputs.append(argument)
        inner = outer
    return inner


def test_nesting_has_a_limit():
    assert graph.view(nested(9), format="dot").count("subgraph cluster") == 9 * 21
    with pytest.raises(pt2kit.Error, match="limit of 200 levels"):
        graph.view(nested(10), format="dot")


def test_every_program_is_shown_unless_one_is_named():
    other = graph.rename_program(pt2kit.open(HEAD / "tied.pt2"), None, "decoder")
    both = graph.merge_programs(pt2kit.open(HEAD / "mlp.pt2"), other)
    assert outline(root_of(both)) == ["decoder", "model"]
    assert "embedding" in outline(page_data(graph.view(both, "decoder"))["boxes"][0])


def test_the_source_line_is_the_innermost_outside_torch():
    stack = parse_stack_trace(
        'File "/p/m.py", line 3, in forward\n    y = self.fc(x)\n        ^^^^\n'
        '  File "C:\\v\\torch\\nn\\linear.py", line 9, in forward\n    return F.linear(x)'
    )
    assert len(stack) == 2
    assert stack[own_frame(stack)] == ("/p/m.py", "3", "forward", "y = self.fc(x)")


def test_depth_folds_dot():
    counts = [
        len(pygraphviz.AGraph(string=graph.view(layers(5), format="dot", depth=depth)))
        for depth in (0, 1, 2, None)
    ]
    assert counts == [3, 7, 12, 12]


def test_where_the_command_writes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mlp = HEAD / "mlp.pt2"
    for _ in range(2):
        assert run("view", mlp).stderr == "wrote mlp.html\n"
    assert (tmp_path / "mlp.html").read_text("utf-8") == graph.view(mlp)
    assert run("view", mlp, "-o", "-").stdout == graph.view(mlp)
    run("view", mlp, "-o", "g.gv")
    assert (
        run("view", mlp, "--format", "dot").stdout_bytes
        == (tmp_path / "g.gv").read_bytes()
    )


def test_the_command_overwrites_nothing_by_surprise(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mlp.html").write_text("mine")
    (tmp_path / "mlp.pt2").write_bytes((HEAD / "mlp.pt2").read_bytes())
    assert "name the page with -o" in run("view", "mlp.pt2", exits=1).stderr
    assert "the input" in run("view", "mlp.pt2", "-o", "./mlp.pt2", exits=1).stderr
    assert (tmp_path / "mlp.html").read_text() == "mine"
    run("view", "mlp.pt2", "--depth", "1", exits=2)
