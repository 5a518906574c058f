"""Neither the selection nor the picture is ever lost."""

import pytest

from pt2kit import graph
from tests.editing.support import HEAD
from tests.view import programs
from tests.view.support import built

pytestmark = pytest.mark.slow

SOLID = ".box:not(.open, .port) > .frame"
COVERED = """() => [...document.querySelectorAll(".operator > .frame")].filter((frame) => {
  const { x, y, width, height } = frame.getBoundingClientRect();
  const above = document.elementFromPoint(x + width / 2, y + height / 2).closest(".signpost");
  return above?.textContent === "add";
}).length"""


def test_every_level_opens_and_fit_shows_the_whole_with_the_selection(show):
    reader = show(programs.llama_page())
    name = reader.search("scaled layers.57.attention")
    place = reader.place()
    for notice in ("groups inside can still be opened.", "Every group is open."):
        reader.toolbar("unfold")
        assert reader.notice().endswith(notice)
        assert reader.place() == pytest.approx(place, abs=1)
    assert reader.page.locator(".box").count() < 1_000  # only what is near is drawn
    reader.toolbar("fit")
    assert reader.in_sight("#world") and reader.in_sight(".marker circle")
    assert name in reader.page.text_content(".marker")
    assert reader.in_sight(".signpost") > 15
    reader.page.click('.signpost:has(text:text-is("ids"))')
    assert reader.selection() == "ids" and reader.in_sight()
    assert reader.search("silu layers.79") == "silu_79" and reader.in_sight()
    assert reader.page.locator(".folded").count() == 0


def test_from_afar_a_group_is_labelled_before_the_node_above_it(show):
    nodes = [((f"part{n // 20}x",) if n % 20 else (), [n]) for n in range(160)]
    reader = show(graph.view(built(nodes)))
    reader.toolbar("unfold")
    reader.toolbar("fit")
    labels = reader.page.locator(".signpost text").all_text_contents()
    assert set(labels) == {"v0", "v160", *(f"part{n}x" for n in range(8))}


def test_from_afar_the_label_of_a_node_hides_no_other_node(show):
    reader = show(graph.view(built([((), [max(0, n - 3)]) for n in range(150)])))
    reader.toolbar("fit")
    assert reader.in_sight(".signpost") > 5
    assert reader.in_sight(".operator > .frame") == 150
    assert reader.page.evaluate(COVERED) == 0


def test_the_selection_stays_in_sight(show):
    reader = show(programs.partly_delegated_page())
    reader.search("mul layers.41")
    reader.page.mouse.move(400, 400)
    reader.page.mouse.wheel(-300, 300)  # to a corner
    reader.settle()
    for key in "++++++------------+++++":
        reader.press(key)
        assert reader.in_sight()
    for width, height in ((700, 420), (1600, 1000), (900, 300), (1280, 800)):
        reader.page.set_viewport_size({"width": width, "height": height})
        reader.settle()
        assert reader.in_sight()
    for button in ("unfold", "unfold", "fold", "unfold"):
        reader.toolbar(button)
        assert reader.page.locator(".box.selected").count() == 1
        assert reader.in_sight(".box.selected > text")


def test_a_selection_that_was_panned_away_from_is_pointed_to(show):
    reader = show(programs.partly_delegated_page())
    name = reader.search("mul layers.41")
    reader.page.mouse.move(400, 400)
    reader.page.mouse.wheel(0, 3_000)
    reader.settle()
    assert reader.page.text_content(".marker text") == f"↑ {name}"
    assert not reader.in_sight()
    reader.page.click(".marker")
    assert reader.in_sight() and reader.page.locator(".marker").count() == 0


def test_panning_leaves_a_box_in_sight_and_can_still_cross_a_gap(show):
    # A wide row over a long chain: the corners below are empty.
    nodes = [((), [0])] * 30 + [((), [n]) for n in range(30, 70)]
    reader = show(graph.view(built(nodes)))
    reader.page.mouse.move(400, 400)
    for across, down in ((9e3, 0), (0, 900), (-9e4, 0), (0, 9e4), (9e4, 0), (0, -9e4)):
        reader.page.mouse.wheel(across, down)
        reader.settle()
        assert reader.in_sight(SOLID)
    reader.page.mouse.wheel(-9e4, 0)
    for _ in range(12):
        reader.page.mouse.wheel(0, 400)
    reader.settle()
    assert reader.in_sight(".box.output")


def test_dragging_pans_and_selects_nothing(show):
    reader = show(graph.view(HEAD / "mlp.pt2"))
    gelu, mouse = reader.titled("gelu"), reader.page.mouse
    before = gelu.bounding_box()
    mouse.move(before["x"] + 20, before["y"] + 10)
    mouse.down()
    mouse.move(before["x"] + 120, before["y"] + 10, steps=4)
    mouse.up()
    assert gelu.bounding_box()["x"] == pytest.approx(before["x"] + 100, abs=1)
    assert reader.page.locator(".selected").count() == 0
    reader.toolbar("zoom-in")
    assert gelu.bounding_box()["width"] > 1.2 * before["width"]
