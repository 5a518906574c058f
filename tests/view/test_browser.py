"""What a page shows, in headless Chromium."""

import pytest

from pt2kit import graph
from tests.editing.support import EDGE
from tests.paths import FIXTURES
from tests.view import programs
from tests.view.support import NASTY, built, nasty_program, no_budget

pytestmark = pytest.mark.slow

# Words of the side panel, and of the list of matches, that start and end on different lines.
BROKEN_WORDS = """() => {
  const broken = [];
  const texts = document.createTreeWalker(document.querySelector("aside"), NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    for (const word of texts.currentNode.data.matchAll(/\\w+/g)) {
      const range = new Range();
      range.setStart(texts.currentNode, word.index);
      range.setEnd(texts.currentNode, word.index + word[0].length);
      const lines = [...range.getClientRects()];
      if (lines.length > 1 || lines[0]?.right > innerWidth) broken.push(word[0]);
    }
  }
  return broken;
}"""


def test_eighty_layers_open_as_an_outline_and_search_goes_into_them(show):
    reader = show(programs.llama_page())
    assert reader.page.locator(".box").count() == 12
    assert "80 × Layer" in reader.titled("layers.0 … 79").text_content()
    reader.search("scaled layers.57.attention")
    assert reader.page.locator(".box").count() < 200
    assert reader.in_sight()
    for shown in (
        "layers.57",
        "is_causal\nTrue",
        "f32[1, 4, s27, 16]",
        "make_graphs.py:41",
        "y = nn.functional.scaled_dot_product_attention(",
    ):
        assert shown in reader.panel()
    assert reader.faults() == []
    assert reader.page.evaluate(BROKEN_WORDS) == []
    reader.page.reload()
    assert reader.selection() == "scaled_dot_product_attention_57"


def test_groups_open_and_fold_in_place(show):
    nodes = [((f"layers.{n // 3}",), [n, n - n % 3]) for n in range(60)]
    reader = show(graph.view(built(nodes)))
    stack = reader.titled("layers.0 … 19")
    top = stack.bounding_box()["y"]
    stack.locator("> .toggle").click()
    assert stack.bounding_box()["y"] == pytest.approx(top, abs=2)
    reader.titled("layers.1").dblclick()
    assert reader.titled("add").count() == 3
    reader.press("Enter")
    assert reader.titled("add").count() == 0
    reader.toolbar("unfold")
    assert reader.titled("add").count() == 60
    assert reader.faults() == []
    reader.toolbar("fold")
    assert reader.count("no such thing") == 0
    assert reader.page.locator(".box").count() == 3
    assert reader.count("aten.add") == 60
    assert reader.page.locator(".badge").text_content() == "60"


@pytest.mark.parametrize("release", ["torch-2.1", "torch-2.13", "executorch-1.4"])
def test_the_branches_of_cond_are_true_and_false_and_lead_outside(show, release):
    reader = show(graph.view(FIXTURES / release / "cond.pt2"))
    for branch, operator in (("true", "sin"), ("false", "cos")):
        title = reader.titled(branch).locator(".operator .title")
        assert title.text_content() == operator
    assert reader.faults() == []
    reader.titled("false").locator(".input").click()
    reader.page.click('#panel section:has-text("from outside") .link')
    assert reader.page.text_content("#panel .crumbs") == ""
    assert reader.page.text_content("#panel .kind") == "input"
    # To `sum`, and on to the input of each branch.
    assert reader.page.locator(".arrow.selected").count() == 3


def test_each_backend_has_its_own_colour(show):
    reader = show(graph.view(EDGE / "delegate_nested.pt2"))
    delegates = reader.page.locator(".delegate")
    colours = delegates.evaluate_all("""(boxes) => boxes.map((box) => [
          box.querySelector(":scope > text .title").textContent,
          getComputedStyle(box.querySelector(":scope > .frame")).stroke,
        ])""")
    assert len({colour for _, colour in colours}) == len(dict(colours)) > 1
    assert reader.faults() == []


def test_the_overview_says_what_is_delegated_and_counts_unread_weights(show):
    reader = show(programs.partly_delegated_page())
    sections = reader.sections()
    details = dict(sections["Details"])
    assert details["delegated"] == "2,700, in 90 delegates"
    assert details["on the CPU"] == "410"
    assert details["weights"] == "1 tensor, 1.0 kB stored"
    assert sections["1 weight that no node reads"] == [["◆ spare"]]
    assert sections["Delegated to Npu"] == [
        ["aten.add.Tensor", "1,000"],
        ["aten.mul.Tensor", "500"],
    ]
    assert sections["Left on the CPU"] == [["aten.add.Tensor", "410"]]
    stack = reader.titled("layers.0 … 99").text_content()
    assert "2,700 delegated, 410 on the CPU" in stack
    reader.page.click('#panel section:has-text("Left on the CPU") .link')
    assert reader.page.text_content("#results .total span") == "410 matches"
    assert reader.press("n n n") == "v4"  # past the delegate that gives v3
    reader.press("Shift+↑")
    assert reader.sections()["Left on the CPU"] == [["add", "4"]]
    assert reader.sections()["Delegated to Npu"] == [["add", "20"], ["mul", "10"]]


def test_a_tangle_past_the_budget_of_graphviz_is_drawn_with_its_arrows(show):
    with no_budget():
        reader = show(graph.view(built(programs.tangle(200))))
    assert reader.search("v150") == "v150"
    assert reader.faults() == []
    assert reader.page.locator(".section.open .arrow").count() > 60


def test_long_names_wrap_between_words(show):
    program = built([(("a_module_with_a_long_name.and_another_one_inside_it",), [0])])
    program.graph_module.graph.nodes[0].metadata |= {
        "delegation_tag_of_the_partitioner": "ResNetForImageClassificationWithAVeryLongNameIndeed",
        "source_fn_stack": "l__self___encoder_layers_0_self_attention_out_projection",
    }
    reader = show(graph.view(program))
    reader.search("add")
    assert "WithAVeryLongNameIndeed" in reader.panel()
    assert reader.page.evaluate(BROKEN_WORDS) == []


def test_markup_in_names_is_shown_and_never_run(show):
    reader = show(graph.view(nasty_program(), NASTY))
    reader.search("onerror")
    reader.page.click("summary")
    assert '<img src=x onerror="alert(1)">' in reader.panel()
    assert reader.page.locator("img, i, #panel b").count() == 0
    assert reader.page.title().startswith("</script>")
