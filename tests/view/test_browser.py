"""The page as a reader meets it, in headless Chromium."""

import lzma
import os
import shutil

import pytest

from pt2kit import graph
from tests.editing.support import EDGE, HEAD
from tests.paths import ROOT
from tests.view.support import NASTY, built, nasty_program

pytestmark = pytest.mark.slow

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# Boxes of one group that overlap, and text that runs out of its box.
FAULTS = """() => {
  const faults = [];
  const frame = (box) => box.querySelector(":scope > .frame").getBoundingClientRect();
  for (const box of document.querySelectorAll(".box")) {
    const a = frame(box);
    for (let other = box.nextElementSibling; other; other = other.nextElementSibling) {
      const b = other.matches(".box") && frame(other);
      if (b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)
        faults.push(`overlap: ${box.textContent}`);
    }
    for (const inner of box.querySelectorAll(":scope > text, :scope > .box > .frame")) {
      const b = inner.getBoundingClientRect();
      if (b.left < a.left || b.right > a.right || b.bottom > a.bottom)
        faults.push(`outside: ${inner.textContent}`);
    }
  }
  return faults;
}"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    found = os.environ.get("CHROMIUM") or next(
        filter(None, map(shutil.which, BROWSERS)), None
    )
    assert found, "install Chromium, or set CHROMIUM to its path"
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=found, args=FLAGS)
        yield launched
        launched.close()


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page. An error in it, or a request for another file, fails the test."""
    page = browser.new_page(
        viewport={"width": 1280, "height": 800}, reduced_motion="reduce", offline=True
    )
    path, problems = tmp_path / "page.html", []
    page.set_default_timeout(10_000)
    page.on("pageerror", problems.append)
    page.on("console", lambda message: problems.append(message.text))
    page.on("request", lambda r: r.url == path.as_uri() or problems.append(r.url))

    def opened(html):
        path.write_text(html, "utf-8")
        page.goto(path.as_uri())
        return page

    yield opened
    page.close()
    assert problems == []


def titled(page, title):
    return page.locator(f'.box:has(> text > .title:text-is("{title}"))')


def search(page, query):
    page.keyboard.press("/")
    page.keyboard.type(query)
    page.keyboard.press("Enter")


def is_on_screen(page, selector):
    inner, outer = (page.locator(each).bounding_box() for each in (selector, "#canvas"))
    return all(
        outer[at] <= inner[at] and inner[at] + inner[size] <= outer[at] + outer[size]
        for at, size in (("x", "width"), ("y", "height"))
    )


def test_eighty_layers_open_as_an_outline_and_search_goes_into_them(show):
    program = lzma.decompress(
        (ROOT / "benchmarks/programs/llama80.pt2.xz").read_bytes()
    )
    page = show(graph.view(program))
    assert page.locator(".box").count() == 12
    assert "80 × Layer" in titled(page, "layers.0 … 79").text_content()
    search(page, "scaled layers.57.attention")
    assert page.locator(".box").count() < 200
    assert is_on_screen(page, ".box.selected")
    panel = page.inner_text("#panel")
    for shown in (
        "layers.57",
        "is_causal\nTrue",
        "f32[1, 4, s27, 16]",
        "make_graphs.py:41",
    ):
        assert shown in panel
    assert "y = nn.functional.scaled_dot_product_attention(" in panel
    assert page.evaluate(FAULTS) == []
    page.reload()
    assert "scaled_dot_product_attention_57" in page.inner_text("#panel")


def test_groups_open_and_fold_in_place(show):
    nodes = [((f"layers.{n // 3}",), [n, n - n % 3]) for n in range(60)]
    page = show(graph.view(built(nodes)))
    stack = titled(page, "layers.0 … 19")
    top = stack.bounding_box()["y"]
    stack.locator("> .toggle").click()
    assert stack.bounding_box()["y"] == pytest.approx(top, abs=2)
    titled(page, "layers.1").dblclick()
    assert titled(page, "add").count() == 3
    page.keyboard.press("Enter")
    assert titled(page, "add").count() == 0
    page.click("#unfold")
    assert titled(page, "add").count() == 60
    assert page.evaluate(FAULTS) == []
    page.click("#fold")
    search(page, "no such thing")
    assert page.locator(".box").count() == 3
    page.fill("#search", "aten.add")
    assert page.locator(".badge").text_content() == "60"


def test_keys_and_links_walk_the_graph(show):
    page = show(graph.view(HEAD / "mlp.pt2"))
    titled(page, "gelu").click()
    page.keyboard.press("ArrowDown")
    assert "linear_1" in page.inner_text("#panel .kind")
    page.click('#panel .link:text-is("gelu")')
    assert page.inner_text("#panel h1") == "gelu"
    assert page.locator(".arrow.selected").count() == 2


def test_dragging_pans_and_selects_nothing(show):
    page = show(graph.view(HEAD / "mlp.pt2"))
    before = titled(page, "gelu").bounding_box()
    page.mouse.move(before["x"] + 20, before["y"] + 10)
    page.mouse.down()
    page.mouse.move(before["x"] + 120, before["y"] + 10, steps=4)
    page.mouse.up()
    assert titled(page, "gelu").bounding_box()["x"] == pytest.approx(
        before["x"] + 100, abs=1
    )
    assert page.locator(".selected").count() == 0
    page.click("#zoom-in")
    assert titled(page, "gelu").bounding_box()["width"] > 1.2 * before["width"]


def test_subgraphs_are_drawn_inside_their_node(show):
    page = show(graph.view(HEAD / "cond.pt2"))
    branches = titled(page, "cond").locator(".subgraph.open")
    assert branches.count() == 2
    assert all(branch.locator(".operator").count() for branch in branches.all())
    assert page.evaluate(FAULTS) == []


def test_each_backend_has_its_own_colour(show):
    page = show(graph.view(EDGE / "delegate_nested.pt2"))
    colours = page.locator(".delegate").evaluate_all("""(boxes) => boxes.map((box) => [
          box.querySelector(":scope > text .title").textContent,
          getComputedStyle(box.querySelector(":scope > .frame")).stroke,
        ])""")
    assert len({colour for _, colour in colours}) == len(dict(colours)) > 1
    assert page.evaluate(FAULTS) == []


def test_markup_in_names_is_shown_and_never_run(show):
    page = show(graph.view(nasty_program(), NASTY))
    search(page, "onerror")
    page.click("summary")
    page.focus("#search")
    assert '<img src=x onerror="alert(1)">' in page.inner_text("#panel")
    assert page.locator("img, i, #panel b").count() == 0
    assert page.title().startswith("</script>")
