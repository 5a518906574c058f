"""Going through a graph by keys, links, arrows and the browser's history."""

import pytest

from pt2kit import graph
from tests.editing.support import EDGE, HEAD
from tests.view import programs
from tests.view.support import built

pytestmark = pytest.mark.slow

# The middle of the longest arrow that carries a value.
ON_ARROW = """(name) => {
  const shafts = [...document.querySelectorAll(".arrow")]
    .filter((arrow) => arrow.textContent.startsWith(`${name}:`))
    .map((arrow) => arrow.querySelector(".shaft"))
    .sort((a, b) => b.getTotalLength() - a.getTotalLength());
  const middle = shafts[0].getPointAtLength(shafts[0].getTotalLength() / 2);
  const { x, y } = middle.matrixTransform(shafts[0].getScreenCTM());
  return [x, y];
}"""


def choices(reader, key):
    """All that a step offers, by ← and →, for as long as the notice names more."""
    reader.press(key)
    while "←" in reader.notice():
        reader.press("←")
    found = [reader.selection()]
    while "→" in reader.notice():
        found.append(reader.press("→"))
    return found


def test_the_keys_reach_every_producer_and_user(show):
    nodes = programs.residual_nodes()
    reader = show(graph.view(built(nodes)))
    reader.toolbar("unfold", 3)
    for number in (2, 5, 8):
        users = [f"v{n + 1}" for n, (_, reads) in enumerate(nodes) if number in reads]
        reader.search(f"v{number}")
        assert sorted(choices(reader, "↓")) == users
    for number in (5, 9):
        reader.search(f"v{number} add")
        producers = sorted(f"v{n}" for n in nodes[number - 1][1])
        assert sorted(choices(reader, "↑")) == producers
        assert reader.in_sight()


def test_the_opposite_key_undoes_a_step_and_a_dead_end_is_announced(show):
    reader = show(graph.view(built(programs.residual_nodes())))
    reader.toolbar("unfold", 3)
    reader.search("v2")
    assert reader.press("↓") == "v3"
    aside = "→" if "→" in reader.notice() else "←"
    assert reader.press(aside) == "v5"
    assert reader.press("↑") == "v2"
    assert reader.press("↑ ↑ ↑") == "v0"
    assert reader.notice() == "v0 has no producer."


def test_left_and_right_follow_the_picture(show):
    # Two chains, whose nodes alternate in the file, and the second pair the other way.
    reads = [[0], [0], [2], [1], [3, 4]]
    reader = show(graph.view(built([((), each) for each in reads])))
    for pair in (("v1", "v2"), ("v3", "v4")):
        places = {reader.search(name): reader.place()["x"] for name in pair}
        left, right = sorted(places, key=places.get)
        reader.search(left)
        assert reader.press("←") == left
        assert reader.press("→") == right
        assert reader.press("→") == right
        assert reader.press("←") == left


def test_down_enters_a_group_that_was_just_opened(show):
    nodes = [((f"layers.{n // 3}",), [n]) for n in range(60)]
    reader = show(graph.view(built(nodes)))
    assert reader.press("↓ ↓") == "layers.0 … 19"
    assert reader.press("Enter ↓") == "layers.0"
    assert reader.press("Enter ↓") == "v1"
    assert reader.press("↑") == "layers.0"
    assert reader.press("↓ ↓ ↓ ↓") == "layers.1"
    assert reader.press("Shift+↓") == "v4"
    assert reader.press("↓ Shift+↑") == "layers.1"


def test_a_group_is_entered_by_its_skip_connection_too(show):
    reader = show(graph.view(built(programs.residual_nodes())))
    reader.toolbar("fold")
    reader.search("net.first")
    reader.press("Enter")
    assert sorted(choices(reader, "↓")) == ["net.first.main", "v5"]


def test_the_keys_enter_and_leave_each_branch_of_cond(show):
    reader = show(graph.view(HEAD / "cond.pt2"))
    assert reader.search("gt") == "gt"
    assert reader.press("↓") == "cond"
    assert choices(reader, "↓") == ["true_graph_0", "false_graph_0"]
    assert reader.press("↓ ↓") == "cos"
    assert reader.press("←") == "sin"
    assert reader.press("↓ ↓") == "getitem"
    assert choices(reader, "↑") == ["sin", "cos"]
    reader.press("↑ ↑ ↑")
    assert (reader.selection(), reader.page.text_content("#panel .crumbs")) == ("x", "")
    assert sorted(choices(reader, "↓")) == ["sum_1", "x", "x"]
    assert reader.notice().endswith("← for the input x of true.")


def test_the_keys_pass_through_delegates_that_nest(show):
    reader = show(graph.view(EDGE / "delegate_nested.pt2"))
    reader.search("sin")
    assert reader.press("↓ ↓") == "aten_mul_tensor"  # by the inner delegate's output
    assert reader.press("↓ ↓") == "aten_sub_tensor"
    reader.search("sin")
    assert reader.press("↑ ↑ ↑") == "x"
    assert reader.page.text_content("#panel .crumbs") == ""


def test_enter_opens_the_selection_after_a_click_on_any_button(show):
    reader = show(graph.view(built(programs.residual_nodes())))
    reader.search("net.first")
    buttons = ("#zoom-in", "#fit", "#results .found", "#panel .count .link", "#unfold")
    for button in buttons:
        reader.page.click(button)
        was_open = reader.page.locator(".selected.open").count()
        reader.press("Enter")
        assert reader.page.locator(".selected.open").count() != was_open, button
    width = reader.place()["width"]
    reader.page.focus("#zoom-in")  # as the Tab key does
    reader.press("Enter")
    assert reader.place()["width"] > width


def test_a_click_follows_an_arrow_in_both_directions(show):
    reader = show(graph.view(built(programs.residual_nodes())))
    reader.toolbar("unfold", 3)
    reader.search("v4")
    for end in ("v5", "v2"):  # the skip connection, which lies inside two open groups
        x, y = reader.page.evaluate(ON_ARROW, "v2")
        reader.page.mouse.click(x + 3, y)
        assert reader.selection() == end


def test_back_and_forward_go_through_the_selections(show):
    reader = show(graph.view(built(programs.residual_nodes())))
    reader.search("v4")
    reader.press("↓")
    reader.page.click('#panel .link:text-is("v2")')
    assert reader.selection() == "v2"
    reader.toolbar("fold")
    for name in ("v2", "v5", "v4"):
        reader.page.go_back()
        assert reader.selection() == name
        assert reader.in_sight()
    reader.page.go_back()
    assert reader.selection() == "program"
    reader.page.go_forward()
    assert reader.selection() == "v4"
